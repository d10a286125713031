// The time as traced programs see it: the real time, plus all that has been skipped.
#pragma once

#include <cstdint>
#include <ctime>
#include <set>

#include "sandbox/sweep/tracee.h"
#include "sandbox/system.h"

namespace stuntrig::sandbox {

int64_t realNowNs(clockid_t clock = CLOCK_MONOTONIC);
timespec toTimespec(int64_t ns);
timeval toTimeval(int64_t ns);
// False for the clocks that count processor time.
bool countsElapsedTime(clockid_t clock);

class Clock {
 public:
  int64_t nowNs(clockid_t clock = CLOCK_MONOTONIC) const { return realNowNs(clock) + skippedNs_; }
  int64_t skippedNs() const { return skippedNs_; }

  // An alarm or another of the kernel's timers would not follow, and so would be overtaken.
  bool maySkip() const { return timerOwners_.empty(); }
  void skipTo(int64_t deadlineNs);

  // Answers a call that reads the time, and notes one that sets a timer.
  void onCall(Tracee thread, const Syscall& call);
  void onExit(pid_t tid) { timerOwners_.erase(tid); }

 private:
  void answer(Tracee thread, const Syscall& call) const;

  int64_t skippedNs_ = 0;
  std::set<pid_t> timerOwners_;
};

}  // namespace stuntrig::sandbox
