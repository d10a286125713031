#include "sandbox/remedy.h"

#include <linux/capability.h>
#include <sys/utsname.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "sandbox/covers.h"
#include "sandbox/system.h"

namespace stuntrig::sandbox {
namespace {

constexpr std::pair<int, int> kOldestKernel{5, 12};

constexpr const char* kSwitchedOff =
    "User namespaces are switched off. Allow them: `sudo sysctl -w "
    "kernel.unprivileged_userns_clone=1`.";

std::string firstLine(const std::string& path) {
  const std::string text = readFile(path);
  return text.substr(0, text.find('\n'));
}

bool isSet(const std::string& setting, const std::string& value) {
  return firstLine("/proc/sys/" + setting) == value;
}

// A setting of Debian's and Ubuntu's kernels.
bool areUserNamespacesOff(const Caller& caller) {
  return isSet("kernel/unprivileged_userns_clone", "0") && !caller.has(CAP_SYS_ADMIN);
}

std::string diagnoseLimit() {
  for (const std::string kind : {"user", "pid", "mnt", "net", "ipc"}) {
    const std::string limit = "max_" + kind + "_namespaces";
    if (!isSet("user/" + limit, "0")) continue;
    return "The limit user." + limit + " is 0. Raise it: `sudo sysctl -w user." + limit +
           "=15000`.";
  }
  return "A limit on namespaces is used up, or is 0 outside this container. On the host, list them "
         "with `sysctl user`, and raise the low one, as in `sudo sysctl -w "
         "user.max_user_namespaces=15000`.";
}

std::string diagnoseCovers(const Caller& caller) {
  std::string paths;
  bool hasNvidia = false;
  for (const std::string& path : caller.covers) {
    paths += (paths.empty() ? "" : ", ") + path;
    hasNvidia = hasNvidia || isWithin(path, "/proc/driver");
  }
  const std::string cause =
      "Something is mounted over " + paths + ", so the kernel allows no new /proc. ";
  if (caller.has(CAP_SYS_ADMIN)) {
    return cause +
           "The sandbox cannot get past a mount that was made outside this user namespace. Run it "
           "outside that namespace, as root with CAP_SYS_ADMIN.";
  }
  return cause +
         "The sandbox gets past such mounts if it runs as root with CAP_SYS_ADMIN: in Docker, "
         "`--user root --cap-add SYS_ADMIN --security-opt apparmor=unconfined`. " +
         (hasNvidia ? "NVIDIA's runtime mounts over /proc/driver/nvidia whatever the security "
                      "options, so the other way is a container that has no GPU."
                    : "Or start the container without them: `--security-opt "
                      "systempaths=unconfined` in Docker, `--security-opt unmask=ALL` in Podman.");
}

// Empty if no security module is seen to confine this process.
std::string diagnoseSecurityModule() {
  const std::string profile = firstLine("/proc/self/attr/current");
  if (profile.find("(enforce)") != profile.npos) {
    return "The AppArmor profile " + profile +
           " confines this process. In Docker, add `--security-opt apparmor=unconfined`.";
  }
  if (profile.find(":container_t:") != profile.npos) {
    return "SELinux confines this container. In Docker or Podman, add `--security-opt "
           "label=disable`.";
  }
  return "";
}

// The kernel lists only the mounts within the process's root folder.
bool isRootFolderMounted() {
  for (const std::string& line : split(readFile("/proc/self/mountinfo"), '\n')) {
    if (split(line, ' ').at(4) == "/") return true;
  }
  return false;
}

std::string diagnoseDenial(const std::string& step, int error, const Caller& caller) {
  const bool isUnshare = step == "unshare";
  if (step == "mount /proc" && error == EPERM && !caller.covers.empty()) {
    return diagnoseCovers(caller);
  }
  if (isUnshare && areUserNamespacesOff(caller)) return kSwitchedOff;
  if (isUnshare && error == EPERM && readFile("/proc/self/uid_map").empty() &&
      access("/proc/self/uid_map", F_OK) == 0) {
    return "This process is in a user namespace that maps no user. Under `unshare --user`, add "
           "--map-root-user.";
  }
  if (step == "write /proc/self/uid_map" && caller.user == 0 && !caller.has(CAP_SETFCAP)) {
    return "Root needs CAP_SETFCAP to be root in a new user namespace. In Docker, add `--cap-add "
           "SETFCAP`, or run as another user.";
  }
  // The restriction lets the namespace be made, and moves its maker to this profile.
  const std::string profile = firstLine("/proc/self/attr/current");
  const bool isRestricted =
      profile.find("unprivileged_userns") != profile.npos ||
      (isSet("kernel/apparmor_restrict_unprivileged_userns", "1") && !caller.has(CAP_SYS_ADMIN) &&
       profile.find("(enforce)") == profile.npos);
  // The kernel refuses a chroot with EPERM, and security modules refuse with EACCES.
  if (isUnshare && error == EPERM && !(isRestricted && isRootFolderMounted())) {
    return "The kernel allows no user namespace in a chroot, which this seems to be. Run outside "
           "it, or enter the folder with `pivot_root`, as containers do.";
  }
  if (isRestricted) {
    return "AppArmor restricts user namespaces, as it does by default from Ubuntu 24.04. Allow "
           "them, on the host if this is a container: `sudo sysctl -w "
           "kernel.apparmor_restrict_unprivileged_userns=0`.";
  }
  if (const std::string module = diagnoseSecurityModule(); !module.empty()) return module;
  return "No known cause was found. A security module may have refused it, and `sudo dmesg` would "
         "show that. `unshare -Urpfn --mount-proc true` must succeed.";
}

std::string diagnose(const std::string& step, int error, const Caller& caller) {
  const bool isInOwnProc = step.find(" /proc/self/") != step.npos;
  if (error == EPERM || error == EACCES) return diagnoseDenial(step, error, caller);
  if (error == ENOSPC && step == "unshare") return diagnoseLimit();
  if (error == EINVAL && step == "unshare") {
    return "The kernel is built without user, PID, network or IPC namespaces, or an emulator such "
           "as QEMU runs this program. Use a distribution's kernel, and an image for this "
           "machine's own processor.";
  }
  if (error == EAGAIN) {
    return "The limit on processes is used up. Raise `ulimit -u`, or Docker's --pids-limit.";
  }
  if (error == EMFILE) return "The limit on open files is used up. Raise `ulimit -n`.";
  if (error == ENOENT && isInOwnProc) {
    return "/proc is missing, or shows another PID namespace. Mount it: `mount -t proc proc "
           "/proc`.";
  }
  if (error == EROFS && isInOwnProc) {
    return "/proc is read-only. Make it writable: `mount -o remount,bind,rw /proc`.";
  }
  return "";
}

}  // namespace

Caller::Caller() : user(geteuid()), covers(listCovers()) {
  const std::string effective = procField(readFile("/proc/self/status"), "CapEff");
  capabilities = std::strtoull(effective.c_str(), nullptr, 16);
}

std::string explainRefusal(const std::system_error& error, const Caller& caller) {
  const std::string what = error.what();
  const std::string remedy =
      diagnose(what.substr(0, what.find(": ")), error.code().value(), caller);
  return "The sandbox's namespaces cannot be set up here (" + what + ")." +
         (remedy.empty() ? "" : " " + remedy);
}

std::string explainBlockedCall(const std::string& name, bool isFiltered) {
  const std::string start = "The sandbox cannot make the system call " + name + ". ";
  utsname kernel{};
  uname(&kernel);
  std::pair<int, int> version;
  std::sscanf(kernel.release, "%d.%d", &version.first, &version.second);
  if (name == "unshare" && areUserNamespacesOff(Caller())) return start + kSwitchedOff;
  if (version < kOldestKernel) {
    return start + "It needs Linux 5.12 or later, and this is " + kernel.release +
           ". A container has its host's kernel, so use a newer host or a virtual machine.";
  }
  if (!isFiltered) {
    return start +
           "This kernel lacks it, or an emulator such as QEMU or gVisor does. Use a "
           "distribution's kernel, with no emulator.";
  }
  return start +
         "A seccomp filter refuses it. In Docker, add `--security-opt seccomp=unconfined "
         "--security-opt apparmor=unconfined --security-opt systempaths=unconfined`. In a systemd "
         "service, remove SystemCallFilter= and RestrictNamespaces=.";
}

std::string explainTraceRefusal(int error) {
  const std::string start =
      std::string("The sweep cannot trace its own child (ptrace: ") + std::strerror(error) + "). ";
  if (isSet("kernel/yama/ptrace_scope", "3")) {
    return start +
           "kernel.yama.ptrace_scope is 3, which cannot be lowered while the machine runs. Set it "
           "to 2 or less in /etc/sysctl.d, and reboot.";
  }
  if (const std::string module = diagnoseSecurityModule(); error == EACCES && !module.empty()) {
    return start + module;
  }
  // A tracer outside the sandbox has no pid here, so /proc cannot confirm it.
  return start +
         "A process can have one tracer only, so a debugger or `strace -f` is probably following "
         "the sweep. Run it without one.";
}

}  // namespace stuntrig::sandbox
