// What a supervisor and a decoy say to each other. The decoy's side is in decoy_main.cpp.
#pragma once

#include <cstdint>

namespace stuntrig::sandbox::wire {

// The decoy's end of a SOCK_SEQPACKET pair.
constexpr int kChannel = 3;

enum class Kind : int32_t {
  // Requests. Each is answered by kDone, whose value is a result or a negated errno.
  kPing,
  kJoinGroup,  // value: the group, or 0 for its own
  kLeadSession,
  kAdoptOrphans,
  kIgnoreAll,
  kIgnoreTerm,
  kDelayTerm,   // value: milliseconds
  kHoldMemory,  // value: bytes
  kHoldFile,    // carries a descriptor
  kEndMainThread,
  kSpawn,  // carries the child's channel; gives its pid
  kReap,   // value: a child's pid
  kKill,   // value: kill's pid times 2^32, plus its signal as an unsigned int
  kExec,   // answered, and then it waits for kLaunch
  kExit,   // value: the exit code; not answered
  // To a child that has yet to exec. Carries a file of NUL-terminated strings: the executable, then
  // `value` arguments, then the environment.
  kLaunch,
  // From the decoy.
  kDone,
  kSignal,  // value: the signal
};

struct Message {
  Kind kind;
  int64_t value;
};

// These use the C library alone, since loading the C++ one would double a decoy's start-up.

bool send(int channel, Message message, int descriptor = -1);
// False at the end of the channel. `descriptor` is -1 if none came.
bool receive(int channel, Message& message, int& descriptor);
// In a new child: waits for kLaunch and executes it.
[[noreturn]] void awaitLaunch(int channel);

}  // namespace stuntrig::sandbox::wire
