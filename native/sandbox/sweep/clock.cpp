#include "sandbox/sweep/clock.h"

#include <sys/time.h>

#include <algorithm>
#include <cerrno>

#include "sandbox/sweep/syscalls.h"

namespace stuntrig::sandbox {

int64_t realNowNs(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * kNsPerSecond + now.tv_nsec;
}

timespec toTimespec(int64_t ns) { return {ns / kNsPerSecond, ns % kNsPerSecond}; }

timeval toTimeval(int64_t ns) { return {ns / kNsPerSecond, ns % kNsPerSecond / 1000}; }

bool countsElapsedTime(clockid_t clock) {
  return clock >= 0 && clock <= CLOCK_TAI && clock != CLOCK_PROCESS_CPUTIME_ID &&
         clock != CLOCK_THREAD_CPUTIME_ID;
}

void Clock::skipTo(int64_t deadlineNs) { skippedNs_ += std::max<int64_t>(0, deadlineNs - nowNs()); }

void Clock::onCall(Tracee thread, const Syscall& call) {
  const bool setsTimer = (call.number == nr::kAlarm && call.intArg(0) != 0) ||
                         call.number == SYS_setitimer || call.number == SYS_timer_settime ||
                         call.number == SYS_timerfd_settime;
  if (setsTimer) timerOwners_.insert(thread.pid());
  if (skippedNs_ > 0) answer(thread, call);
}

void Clock::answer(Tracee thread, const Syscall& call) const {
  const auto give = [&](uint64_t address, const auto& value, long result) {
    thread.skipCall(address == 0 || thread.write(address, value) ? result : -EFAULT);
  };
  if (call.number == SYS_clock_gettime && countsElapsedTime(call.intArg(0))) {
    give(call.args[1], toTimespec(nowNs(call.intArg(0))), 0);
  } else if (call.number == SYS_gettimeofday) {
    const struct timezone utc {};
    if (call.args[1] != 0) thread.write(call.args[1], utc);
    give(call.args[0], toTimeval(nowNs(CLOCK_REALTIME)), 0);
  } else if (call.number == nr::kTime) {
    const time_t seconds = nowNs(CLOCK_REALTIME) / kNsPerSecond;
    give(call.args[0], seconds, seconds);
  }
}

}  // namespace stuntrig::sandbox
