// Finds out, before anything depends on it, whether a system call gets through to the kernel.
#pragma once

#include <array>
#include <initializer_list>

namespace stuntrig::sandbox {

struct RequiredCall {
  const char* name;
  long number;
  // Arguments that the kernel rejects before it checks any permission, so that the call does
  // nothing. A refusal of those can only mean that the call is filtered or missing.
  std::array<long, 6> invalidArguments;
};

// Throws `Unavailable`, with the cause and the remedy, for the first call that does not get
// through.
void requireCalls(std::initializer_list<RequiredCall> calls);

}  // namespace stuntrig::sandbox
