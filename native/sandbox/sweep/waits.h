// The calls that are waiting with a timeout. Each really waits in the kernel, so that data and
// signals wake it as usual. Once the clock has passed its deadline it is interrupted, and given the
// result of a timeout.
#pragma once

#include <map>

#include "sandbox/sweep/clock.h"

namespace stuntrig::sandbox {

class Waits {
 public:
  explicit Waits(const Clock& clock) : clock_(clock) {}

  // True if the call waits with a timeout. Its return must then be passed on too.
  bool onCall(Tracee thread, const Syscall& call);
  // True if it was a sleep that ran out.
  bool onReturn(Tracee thread);
  void forget(pid_t tid);

  std::optional<int64_t> nextDeadlineNs() const;
  void interruptOverdue();

  struct Wait {
    Syscall call;
    int64_t durationNs = 0;
    int64_t deadlineNs = 0;
    long timeoutResult = 0;
    bool isOverdue = false;
  };

 private:
  const Clock& clock_;
  std::map<pid_t, Wait> waiting_;
  // Those that a signal broke off, and that the kernel may resume through restart_syscall.
  std::map<pid_t, Wait> resumable_;
};

}  // namespace stuntrig::sandbox
