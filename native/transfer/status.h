// A copy of harness/backends/transfer/codes.ts, which explains each code. A test compares them.
#pragma once

namespace stuntrig::transfer {

using Status = int;

constexpr Status kSuccess = 0;
constexpr Status kInProgress = 1;
constexpr Status kInvalidParam = -1;
constexpr Status kBackend = -2;
constexpr Status kNoTelemetry = -5;
constexpr Status kNotFound = -6;
constexpr Status kNotPosted = -51;
constexpr Status kMismatch = -55;
constexpr Status kNotAllowed = -56;
constexpr Status kRepostActive = -57;
constexpr Status kUnknown = -58;
constexpr Status kNotSupported = -59;
constexpr Status kRemoteDisconnect = -60;
constexpr Status kCanceled = -61;
constexpr Status kBadHandle = -100;
constexpr Status kUnsafe = -101;
constexpr Status kAgentDead = -102;
constexpr Status kDetached = -103;
constexpr Status kTimedOut = -104;
constexpr Status kHeld = -105;

}  // namespace stuntrig::transfer
