// Signalling. The kernel decides everything but two things. The sandbox maps one uid, so EPERM is
// injected; and the caller is the test, which has to outlive even KILL.
#include <csignal>

#include "processes/pidfd.h"
#include "processes/protocol.h"
#include "processes/table.h"

namespace stuntrig::processes {

// The C library keeps the two numbers below SIGRTMIN from being blocked.
bool Table::wouldEndCaller(pid_t pid, int signal) {
  return pid == decoy(kCallerId).pid() &&
         (signal == SIGKILL || signal == SIGSTOP || (signal > SIGSYS && signal < SIGRTMIN));
}

int Table::refusal(pid_t pid, int signal) {
  const Entry& target = entry(listed_.at(pid));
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
    if (wouldEndCaller(each, signal)) {
      withheld_ = signal;
    } else if (refusal(each, signal) == 0) {
      permitted.push_back(each);
    }
  }
  int result = 0;
  if (permitted.size() == all.size()) {
    result = decoy(kCallerId).sendSignal(pid, signal);
  } else {
    for (const pid_t each : permitted) decoy(kCallerId).sendSignal(each, signal);
    // A broadcast does not report EPERM.
    if (permitted.empty() && withheld_ == 0 && pid != -1) result = -EPERM;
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
  if (target && wouldEndCaller(target->pid(), signal)) withheld_ = signal;
  const int result = processes::signalPidfd(reference->descriptor.get(), withheld_ ? 0 : signal);
  settle();
  return result;
}

}  // namespace stuntrig::processes
