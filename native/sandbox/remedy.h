// Says why there can be no sandbox here, and how to allow one.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <system_error>
#include <vector>

namespace stuntrig::sandbox {

// What is true of this process before it enters any namespace, and cannot be read afterwards.
struct Caller {
  Caller();
  bool has(int capability) const { return (capabilities >> capability & 1) != 0; }

  uid_t user;
  uint64_t capabilities;
  // As covers.h defines them.
  std::vector<std::string> covers;
};

// For a step of making the sandbox that the kernel refused.
std::string explainRefusal(const std::system_error& error, const Caller& caller);

// For a system call that fails whatever its arguments. `isFiltered`: a seccomp filter is in force.
std::string explainBlockedCall(const std::string& name, bool isFiltered);

// For a child that ptrace would not attach to.
std::string explainTraceRefusal(int error);

}  // namespace stuntrig::sandbox
