#include "sandbox/containment.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/securebits.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdint>
#include <cstring>
#include <utility>

#include "sandbox/mounts.h"
#include "sandbox/proof.h"
#include "sandbox/remedy.h"
#include "sandbox/required_calls.h"

namespace stuntrig::sandbox {
namespace {

constexpr int kNamespaces =
    CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC;
// No flag of unshare has this bit.
constexpr int kInvalidFlag = 1;

// Programs see the ids that they would see outside.
void enterNamespaces() {
  const std::string user = std::to_string(geteuid());
  const std::string group = std::to_string(getegid());
  check(unshare(kNamespaces), "unshare");
  writeSetting("/proc/self/setgroups", "deny");
  writeSetting("/proc/self/uid_map", user + " " + user + " 1");
  writeSetting("/proc/self/gid_map", group + " " + group + " 1");
}

void becomeInit() {
  check(prctl(PR_SET_PDEATHSIG, SIGKILL), "prctl");
  const Fd parent(check(syscall(SYS_pidfd_open, getpid(), 0), "pidfd_open"));
  if (const pid_t child = check(fork(), "fork"); child != 0) {
    int status = 0;
    check(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)), "waitpid");
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
  }
  check(prctl(PR_SET_PDEATHSIG, SIGKILL), "prctl");
  // The parent may have died before that took effect.
  pollfd ended{parent.get(), POLLIN, 0};
  if (poll(&ended, 1, 0) != 0) _exit(1);
  // Process groups cross PID namespaces: without this, kill(0, ...) reaches the caller's group.
  check(setsid(), "setsid");
}

void raiseLoopback() {
  const Fd any(check(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket"));
  ifreq request{};
  std::strcpy(request.ifr_name, "lo");
  request.ifr_flags = IFF_UP;
  check(ioctl(any.get(), SIOCSIFFLAGS, &request), "raise the loopback interface");
}

// A limit of 1, unlike 0, also keeps a dump from a handler outside, such as systemd-coredump.
void refuseCoreDumps() {
  const rlimit limit{1, 1};
  setrlimit(RLIMIT_CORE, &limit);
}

}  // namespace

Containment::Containment(std::vector<std::string> readable) {
  refuseCoreDumps();
  const Caller caller;
  requireCalls({{"unshare", SYS_unshare, {kNamespaces | kInvalidFlag}},
                {"mount", SYS_mount, {}},
                {"umount2", SYS_umount2, {0, -1}},
                {"mount_setattr", SYS_mount_setattr, {-1, 0, -1}},
                {"clone3", SYS_clone3, {}},
                {"pidfd_open", SYS_pidfd_open, {}},
                {"pidfd_send_signal", SYS_pidfd_send_signal, {-1}}});
  const Namespaces outside = currentNamespaces();
  readable.push_back(ownFolder());
  try {
    const CoverCopies covers = liftCovers(caller.covers);
    enterNamespaces();
    becomeInit();
    privateDevices_ = mountPrivateFolders(std::move(readable));
    writableProc_ = mountProc(covers);
    raiseLoopback();
  } catch (const std::system_error& error) {
    throw Unavailable(explainRefusal(error, caller));
  }
  proveContained(outside, privateDevices_);
}

Fd Containment::openToWriteInProc(const std::string& path) const {
  return Fd(openat(writableProc_.get(), path.c_str(), O_WRONLY | O_CLOEXEC));
}

bool Containment::setNextPid(pid_t pid) const {
  const std::string last = std::to_string(pid - 1);
  return write(openToWriteInProc("sys/kernel/ns_last_pid").get(), last.data(), last.size()) > 0;
}

pid_t Containment::forkAt(pid_t pid) const {
  if (pid == 0) return check(fork(), "fork");
  // The kernel's clone_args, whose header clashes with the C library's.
  struct {
    uint64_t flags, pidfd, childTid, parentTid, exitSignal, stack, stackSize, tls;
    uint64_t setTid, setTidSize;
  } args{};
  args.exitSignal = SIGCHLD;
  args.setTid = reinterpret_cast<uintptr_t>(&pid);
  args.setTidSize = 1;
  const std::string what = "clone3 on pid " + std::to_string(pid);
  return static_cast<pid_t>(check(syscall(SYS_clone3, &args, sizeof args), what));
}

void dropPrivileges() {
  // Otherwise uid 0 gets every capability back at exec.
  check(prctl(PR_SET_SECUREBITS, SECBIT_NOROOT | SECBIT_NOROOT_LOCKED), "set securebits");
  check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "set no_new_privs");
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3]{};
  check(syscall(SYS_capset, &header, none), "capset");
}

void closeFrom(int first) {
  requireCalls({{"close_range", SYS_close_range, {1, 0}}});
  check(syscall(SYS_close_range, first, ~0U, 0), "close_range");
}

}  // namespace stuntrig::sandbox
