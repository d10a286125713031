#include "sandbox/sweep/waits.h"

#include <linux/futex.h>
#include <sys/ptrace.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "sandbox/sweep/syscalls.h"

namespace stuntrig::sandbox {
namespace {

using Wait = Waits::Wait;

// The kernel's own codes for a call that it may restart, which only a tracer sees.
constexpr long kFirstRestartCode = 512;
constexpr long kRestartBlock = 516;
// Anything longer means "for ever", as in `sleep infinity`.
constexpr int64_t kLongestSeconds = 20 * 24 * 3600;
// Interpreters hand their global lock over with shorter futex timeouts.
constexpr int64_t kShortestFutexSleepNs = 10 * kNsPerMs;

// A duration, or 0 if the call has none that it could wait out.
int64_t fromTimespec(std::optional<timespec> time, int64_t sinceNs = 0) {
  if (!time || time->tv_sec < 0 || time->tv_nsec < 0 || time->tv_nsec >= kNsPerSecond) return 0;
  if (time->tv_sec - sinceNs / kNsPerSecond > kLongestSeconds) return 0;
  // A deadline that has passed here may still be ahead of the kernel's clock.
  return std::max<int64_t>(time->tv_sec * kNsPerSecond + time->tv_nsec - sinceNs, sinceNs > 0);
}

int64_t durationOf(Tracee thread, const Syscall& call, const Clock& clock) {
  const auto time = [&](size_t index) { return thread.read<timespec>(call.args[index]); };
  const auto milliseconds = [&](size_t index) {
    return call.intArg(index) / 1000 > kLongestSeconds ? 0 : call.intArg(index) * kNsPerMs;
  };
  switch (call.number) {
    case SYS_nanosleep:
      return fromTimespec(time(0));
    case SYS_clock_nanosleep:
      if (!countsElapsedTime(call.intArg(0))) return 0;
      return fromTimespec(time(2), call.args[1] & TIMER_ABSTIME ? clock.nowNs(call.intArg(0)) : 0);
    case SYS_futex: {
      if ((call.intArg(1) & FUTEX_CMD_MASK) == FUTEX_WAIT) return fromTimespec(time(3));
      const bool isRealTime = call.intArg(1) & FUTEX_CLOCK_REALTIME;
      return fromTimespec(time(3), clock.nowNs(isRealTime ? CLOCK_REALTIME : CLOCK_MONOTONIC));
    }
    case SYS_ppoll:
    case SYS_rt_sigtimedwait:
      return fromTimespec(time(2));
    case nr::kEpollPwait2:
      return fromTimespec(time(3));
    case SYS_pselect6:
      return fromTimespec(time(4));
    case nr::kSelect: {
      const auto [seconds, micros] = thread.read<timeval>(call.args[4]).value_or(timeval{});
      return fromTimespec(timespec{seconds, std::clamp<long>(micros, -1, 999'999) * 1000});
    }
    case nr::kPoll:
      return milliseconds(2);
    case nr::kEpollWait:
    case SYS_epoll_pwait:
      return milliseconds(3);
    default:
      return 0;
  }
}

bool isInterruption(long result) {
  return result == -EINTR || (-result >= kFirstRestartCode && -result <= kRestartBlock);
}

// An interrupted select leaves its sets as they were, where one that timed out empties them.
void clearDescriptorSets(Tracee thread, const Syscall& call) {
  if (call.number != nr::kSelect && call.number != SYS_pselect6) return;
  const std::vector<uint64_t> empty((static_cast<size_t>(call.intArg(0)) + 63) / 64);
  for (size_t set = 1; set <= 3; set++) {
    if (call.args[set] != 0) thread.write(call.args[set], empty.data(), empty.size() * 8);
  }
}

// The kernel has written what remains by its own clock.
void correctRemainder(Tracee thread, const Syscall& call, int64_t ns, bool wasInterrupted) {
  const auto write = [&](size_t index) { thread.write(call.args[index], toTimespec(ns)); };
  if (call.number == nr::kSelect) thread.write(call.args[4], toTimeval(ns));
  if (call.number == SYS_pselect6) write(4);
  if (call.number == SYS_ppoll) write(2);
  if (!wasInterrupted) return;
  if (call.number == SYS_nanosleep) write(1);
  if (call.number == SYS_clock_nanosleep && !(call.args[1] & TIMER_ABSTIME)) write(3);
}

// Runtimes keep helper threads that wake from a futex by themselves, which is no sleep of the
// program.
bool isSleep(Tracee thread, const Wait& wait) {
  return wait.call.number != SYS_futex ||
         (wait.durationNs >= kShortestFutexSleepNs && thread.pid() == thread.tid());
}

}  // namespace

bool Waits::onCall(Tracee thread, const Syscall& call) {
  if (call.number == SYS_restart_syscall) {
    return waiting_.insert(resumable_.extract(thread.tid())).inserted;
  }
  Wait wait{call, durationOf(thread, call, clock_)};
  if (wait.durationNs <= 0) return false;
  wait.deadlineNs = clock_.nowNs() + wait.durationNs;
  if (call.number == SYS_futex) wait.timeoutResult = -ETIMEDOUT;
  if (call.number == SYS_rt_sigtimedwait) wait.timeoutResult = -EAGAIN;
  resumable_.erase(thread.tid());
  waiting_[thread.tid()] = wait;
  return true;
}

bool Waits::onReturn(Tracee thread) {
  const auto entry = waiting_.extract(thread.tid());
  if (!entry) return false;
  const Wait& wait = entry.mapped();
  long result = thread.result();
  if (wait.isOverdue && isInterruption(result)) {
    result = wait.timeoutResult;
    thread.setResult(result);
    clearDescriptorSets(thread, wait.call);
  }
  const int64_t remainingNs = std::max<int64_t>(0, wait.deadlineNs - clock_.nowNs());
  correctRemainder(thread, wait.call, remainingNs, isInterruption(result));
  if (result == -kRestartBlock) resumable_[thread.tid()] = wait;
  return result == wait.timeoutResult && isSleep(thread, wait);
}

void Waits::forget(pid_t tid) {
  waiting_.erase(tid);
  resumable_.erase(tid);
}

std::optional<int64_t> Waits::nextDeadlineNs() const {
  std::optional<int64_t> next;
  for (const auto& [tid, wait] : waiting_) {
    if (!wait.isOverdue) next = std::min(wait.deadlineNs, next.value_or(wait.deadlineNs));
  }
  return next;
}

void Waits::interruptOverdue() {
  const int64_t nowNs = clock_.nowNs();
  for (auto& [tid, wait] : waiting_) {
    if (wait.isOverdue || wait.deadlineNs > nowNs) continue;
    wait.isOverdue = true;
    ptrace(PTRACE_INTERRUPT, tid, 0, 0);
  }
}

}  // namespace stuntrig::sandbox
