// A copy of harness/backends/transfer/status.ts, which explains each code. A test compares them.
#pragma once

namespace stuntrig::transfer {

using Status = int;

constexpr Status kSuccess = 0;
constexpr Status kInProgress = 1;
constexpr Status kInvalidParam = -1;
constexpr Status kBackend = -2;
constexpr Status kNotFound = -6;
constexpr Status kBadHandle = -100;
constexpr Status kUnsafe = -101;
constexpr Status kAgentDead = -102;
constexpr Status kDetached = -103;
constexpr Status kTimedOut = -104;
constexpr Status kHeld = -105;

}  // namespace stuntrig::transfer
