#include "sandbox/sweep/filter.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>

#include <cstddef>
#include <cstdint>

#include "sandbox/sweep/syscalls.h"
#include "sandbox/system.h"

namespace stuntrig::sandbox {
namespace {

#if defined(__x86_64__)
constexpr uint32_t kArchitecture = AUDIT_ARCH_X86_64;
#else
constexpr uint32_t kArchitecture = AUDIT_ARCH_AARCH64;
#endif
constexpr uint32_t kX32Calls = 0x40000000;
constexpr uint32_t kRefuse = SECCOMP_RET_ERRNO | ENOSYS;

using Calls = std::initializer_list<long>;

// io_uring would open files unseen, and keyrings are shared with the user's other processes.
const Calls kRefused = {SYS_io_uring_setup, SYS_add_key, SYS_request_key, SYS_keyctl};
const Calls kFiles = {SYS_openat,    nr::kOpen,  nr::kOpenat2, nr::kCreat,    SYS_readlinkat,
                      nr::kReadlink, SYS_socket, SYS_connect,  SYS_socketpair};
const Calls kSignals = {SYS_kill,
                        SYS_tkill,
                        SYS_tgkill,
                        SYS_rt_sigqueueinfo,
                        SYS_pidfd_open,
                        SYS_rt_tgsigqueueinfo,
                        SYS_pidfd_send_signal};
const Calls kWaits = {SYS_nanosleep,    SYS_clock_nanosleep, nr::kPoll,          SYS_ppoll,
                      nr::kSelect,      SYS_pselect6,        nr::kEpollWait,     SYS_epoll_pwait,
                      nr::kEpollPwait2, SYS_rt_sigtimedwait, SYS_restart_syscall};
const Calls kClock = {SYS_clock_gettime, SYS_gettimeofday, nr::kTime};
const Calls kTimers = {nr::kAlarm, SYS_setitimer, SYS_timer_settime, SYS_timerfd_settime};

class Filter {
 public:
  void load(size_t offset) { add(BPF_LD | BPF_W | BPF_ABS, static_cast<uint32_t>(offset)); }
  void mask(uint32_t bits) { add(BPF_ALU | BPF_AND | BPF_K, bits); }
  void give(uint32_t verdict) { add(BPF_RET | BPF_K, verdict); }

  void giveIf(uint16_t test, uint32_t value, uint32_t verdict) {
    add(BPF_JMP | test | BPF_K, value, 0, 1);
    give(verdict);
  }
  void giveUnless(uint32_t value, uint32_t verdict) {
    add(BPF_JMP | BPF_JEQ | BPF_K, value, 1, 0);
    give(verdict);
  }
  void giveFor(Calls calls, uint32_t verdict) {
    for (const long call : calls) giveIf(BPF_JEQ, static_cast<uint32_t>(call), verdict);
  }
  void skipIf(uint32_t value, uint8_t count) { add(BPF_JMP | BPF_JEQ | BPF_K, value, count, 0); }

  void install() {
    const sock_fprog program{static_cast<uint16_t>(steps_.size()), steps_.data()};
    check(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program), "seccomp");
  }

 private:
  void add(int code, uint32_t value, uint8_t ifTrue = 0, uint8_t ifFalse = 0) {
    steps_.push_back({static_cast<uint16_t>(code), ifTrue, ifFalse, value});
  }

  std::vector<sock_filter> steps_;
};

constexpr size_t argument(size_t index) { return offsetof(seccomp_data, args) + index * 8; }

// Locks call futex all the time, so it stops only when it waits with a timeout.
void watchTimedFutexes(Filter& filter) {
  filter.giveUnless(SYS_futex, SECCOMP_RET_ALLOW);
  filter.load(argument(1));
  filter.mask(static_cast<uint32_t>(FUTEX_CMD_MASK));
  filter.skipIf(FUTEX_WAIT, 2);
  filter.giveUnless(FUTEX_WAIT_BITSET, SECCOMP_RET_ALLOW);
  for (const size_t half : {argument(3), argument(3) + 4}) {
    filter.load(half);
    filter.giveUnless(0, SECCOMP_RET_TRACE);
  }
}

}  // namespace

void installFilter() {
  Filter filter;
  filter.load(offsetof(seccomp_data, arch));
  filter.giveUnless(kArchitecture, kRefuse);
  filter.load(offsetof(seccomp_data, nr));
  filter.giveIf(BPF_JGE, kX32Calls, kRefuse);
  filter.giveFor(kRefused, kRefuse);
  for (const Calls calls : {kFiles, kSignals, kWaits, kTimers, kClock})
    filter.giveFor(calls, SECCOMP_RET_TRACE);
  watchTimedFutexes(filter);
  filter.give(SECCOMP_RET_ALLOW);
  filter.install();
}

}  // namespace stuntrig::sandbox
