#include "sandbox/sweep/calls.h"

#include <fcntl.h>

#include <csignal>
#include <filesystem>

#include "sandbox/sweep/syscalls.h"
#include "sandbox/system.h"

namespace stuntrig::sandbox {
namespace {

FileCall fileCall(const char* verb, Tracee thread, int folder, uint64_t address) {
  FileCall call{verb, "", thread.readPath(address)};
  if (call.path.c_str()[0] != '/') {
    call.base = procPath(thread.tid(), folder == AT_FDCWD ? "cwd" : "fd/" + std::to_string(folder));
  }
  return call;
}

// What a link in /proc points to, or did before that was removed.
std::string targetOf(const std::string& link) {
  const std::string target = readLink(link);
  return target.substr(0, target.rfind(" (deleted)"));
}

ProcessCall throughPidfd(Tracee thread, int pidfd, int signal) {
  ProcessCall call{"pidfd_send_signal", 0, signal, {}};
  const std::string number = std::to_string(pidfd);
  const std::string pid = procField(readFile(procPath(thread.tid(), "fdinfo/" + number)), "Pid");
  call.isThroughStalePidfd = pid == "-1";
  if (!pid.empty()) {
    call.target = parsePid(pid).value_or(0);
  } else if (auto folder = asProcFileCall({"", procPath(thread.tid(), "fd/" + number), ""})) {
    // An open /proc/PID serves as a pidfd too.
    call.target = folder->target;
  }
  return call;
}

}  // namespace

std::optional<FileCall> asFileCall(Tracee thread, const Syscall& call) {
  switch (call.number) {
    case nr::kOpen:
    case nr::kCreat:
      return fileCall("open", thread, AT_FDCWD, call.args[0]);
    case SYS_openat:
    case nr::kOpenat2:
      return fileCall("open", thread, call.intArg(0), call.args[1]);
    case nr::kReadlink:
      return fileCall("readlink", thread, AT_FDCWD, call.args[0]);
    case SYS_readlinkat:
      return fileCall("readlink", thread, call.intArg(0), call.args[1]);
    default:
      return std::nullopt;
  }
}

std::optional<ProcessCall> asProcFileCall(const FileCall& call) {
  const std::string whole = call.base.empty() ? call.path : targetOf(call.base) + "/" + call.path;
  if (whole.find("/proc/") == whole.npos) return std::nullopt;
  const std::vector<std::string> parts =
      split(std::filesystem::path(whole).lexically_normal().string(), '/');
  const std::optional<pid_t> pid = parts.size() > 2 ? parsePid(parts[2]) : std::nullopt;
  if (!pid || parts[1] != "proc") return std::nullopt;
  std::string entry;
  for (size_t at = 3; at < parts.size(); at++) entry += "/" + parts[at];
  return ProcessCall{call.verb, *pid, {}, entry};
}

std::optional<ProcessCall> asSignalCall(Tracee thread, const Syscall& call) {
  const auto sends = [&](const char* verb, size_t signalAt) {
    return ProcessCall{verb, call.intArg(0), call.intArg(signalAt), {}};
  };
  switch (call.number) {
    case SYS_kill:
      return sends("kill", 1);
    case SYS_tkill:
      return sends("tkill", 1);
    case SYS_tgkill:
      return sends("tgkill", 2);
    case SYS_rt_sigqueueinfo:
      return sends("sigqueue", 1);
    case SYS_rt_tgsigqueueinfo:
      return sends("sigqueue", 2);
    case SYS_pidfd_open:
      return ProcessCall{"pidfd_open", call.intArg(0), {}, {}};
    case SYS_pidfd_send_signal:
      return throughPidfd(thread, call.intArg(0), call.intArg(1));
    default:
      return std::nullopt;
  }
}

std::string signalName(int signal) {
  // The numbers are the same on x86-64 and arm64.
  static const std::vector<std::string> kNames = split(
      "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP "
      "TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS",
      ' ');
  if (signal <= 0) return std::to_string(signal);
  const auto index = static_cast<size_t>(signal - 1);
  return "SIG" + (index < kNames.size() ? kNames[index] : std::to_string(signal));
}

}  // namespace stuntrig::sandbox
