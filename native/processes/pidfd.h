// The three things that are done with a pidfd. Each gives a negated errno if it fails.
#pragma once

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace stuntrig::processes {

inline int resultOf(long returned) { return returned < 0 ? -errno : static_cast<int>(returned); }

inline int openPidfd(pid_t pid) { return resultOf(syscall(SYS_pidfd_open, pid, 0)); }

inline int signalPidfd(int pidfd, int signal) {
  return resultOf(syscall(SYS_pidfd_send_signal, pidfd, signal, nullptr, 0));
}

// 1 once every thread of the process has exited.
inline int pollPidfd(int pidfd) {
  pollfd source{pidfd, POLLIN, 0};
  return resultOf(TEMP_FAILURE_RETRY(poll(&source, 1, 0)));
}

}  // namespace stuntrig::processes
