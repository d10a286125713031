// Numbers for calls that this architecture, or these headers, may lack.
#pragma once

#include <sys/syscall.h>

namespace stuntrig::sandbox::nr {

constexpr long kOpenat2 = 437;
constexpr long kEpollPwait2 = 441;

#if defined(__x86_64__)
constexpr long kOpen = SYS_open;
constexpr long kCreat = SYS_creat;
constexpr long kReadlink = SYS_readlink;
constexpr long kPoll = SYS_poll;
constexpr long kSelect = SYS_select;
constexpr long kEpollWait = SYS_epoll_wait;
constexpr long kAlarm = SYS_alarm;
constexpr long kTime = SYS_time;
#else
// No call has any of these numbers.
enum : long { kOpen = 0x10000, kCreat, kReadlink, kPoll, kSelect, kEpollWait, kAlarm, kTime };
#endif

}  // namespace stuntrig::sandbox::nr
