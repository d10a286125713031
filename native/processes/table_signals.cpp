// Signalling. The kernel decides everything but who belongs to another user: the sandbox maps one
// uid, so EPERM is injected.
#include <csignal>

#include "processes/pidfd.h"
#include "processes/protocol.h"
#include "processes/table.h"

namespace stuntrig::processes {
namespace {

// The C library keeps the two numbers below SIGRTMIN from being blocked.
bool cannotBeCaught(int signal) {
  return signal == SIGKILL || signal == SIGSTOP || (signal > SIGSYS && signal < SIGRTMIN);
}

}  // namespace

int Table::refusal(pid_t pid, int signal) {
  const Entry& target = entry(listed_.at(pid));
  if (target.id == kCallerId && cannotBeCaught(signal)) return kWouldEndCaller;
  if (!(target.traits & kForeign) || signal < 0 || signal >= NSIG) return 0;
  return signal == SIGCONT && getsid(pid) == getsid(decoy(kCallerId).pid()) ? 0 : -EPERM;
}

std::vector<pid_t> Table::addressees(pid_t pid) {
  const pid_t caller = decoy(kCallerId).pid();
  const auto isAddressed = [&](pid_t each) {
    if (pid > 0) return each == pid;
    if (pid == -1) return each != 1 && each != caller;
    return getpgid(each) == (pid == 0 ? getpgid(caller) : -int64_t{pid});
  };
  std::vector<pid_t> found;
  for (const auto& [each, id] : listed_) {
    if (isAddressed(each)) found.push_back(each);
  }
  return found;
}

int Table::kill(pid_t pid, int signal) {
  const std::vector<pid_t> all = addressees(pid);
  std::vector<pid_t> permitted;
  for (const pid_t each : all) {
    const int refused = refusal(each, signal);
    if (refused == kWouldEndCaller) return refused;
    if (refused == 0) permitted.push_back(each);
  }
  int result = 0;
  if (permitted.size() == all.size()) {
    result = decoy(kCallerId).sendSignal(pid, signal);
  } else {
    for (const pid_t each : permitted) decoy(kCallerId).sendSignal(each, signal);
    // A broadcast does not report EPERM.
    if (permitted.empty() && pid != -1) result = -EPERM;
  }
  settle();
  return result;
}

int Table::signalPidfd(Handle handle, int signal) {
  const auto reference = references_.find(handle);
  if (!reference || reference->id == 0) return -EBADF;
  const sandbox::Decoy* target = entry(reference->id).decoy;
  if (!target || !target->isReaped()) {
    if (const int refused = refusal(target ? target->pid() : 1, signal)) return refused;
  }
  const int result = processes::signalPidfd(reference->descriptor.get(), signal);
  settle();
  return result;
}

}  // namespace stuntrig::processes
