// What the addon and stuntrig-processes say to each other, one message each way over a
// SOCK_SEQPACKET pair. A request is a verb and its arguments, each ended by NUL. A reply is an
// integer, a newline and any text. A negative integer is an errno.
#pragma once

#include <cstddef>

namespace stuntrig::processes {

// The helper's end of the pair.
constexpr int kChannel = 3;
constexpr std::size_t kMessageLimitBytes = 128 * 1024;

// In place of an errno: the helper has failed, and the text says why.
constexpr int kFailed = -1000;

// The same bits as in harness/backends/processes/engine.ts.
enum Trait : int {
  kSurvivesTerm = 1,
  kUnreaped = 2,
  kForeign = 4,
  kMainThreadGone = 8,
  kLeadsGroup = 16,
  kLeadsSession = 32,
  kSubreaper = 64,
  kCaller = 256,
};

}  // namespace stuntrig::processes
