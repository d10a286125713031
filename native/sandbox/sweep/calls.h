// What a stopped call is about to do.
#pragma once

#include <climits>
#include <cstdlib>
#include <optional>
#include <string>

#include "sandbox/sweep/tracee.h"

namespace stuntrig::sandbox {

// A call that opens a file or reads a link.
struct FileCall {
  std::string verb;
  // What a relative path starts from, as a link in /proc. Empty for an absolute one.
  std::string base;
  std::string path;
};

// A call that concerns one process, a group or all of them.
struct ProcessCall {
  std::string verb;
  // As `kill` takes it: below -1 is a group, and -1 is everyone.
  pid_t target = 0;
  std::optional<int> signal;
  // For a file in /proc: its path within the process's folder, such as "/cmdline".
  std::optional<std::string> entry;
  // Through a pidfd whose process has been reaped.
  bool isThroughStalePidfd = false;

  // The process, or the one whose number the group has.
  pid_t leader() const { return target == INT_MIN ? 0 : std::abs(target); }
};

std::optional<FileCall> asFileCall(Tracee thread, const Syscall& call);
std::optional<ProcessCall> asProcFileCall(const FileCall& call);
std::optional<ProcessCall> asSignalCall(Tracee thread, const Syscall& call);

std::string signalName(int signal);

}  // namespace stuntrig::sandbox
