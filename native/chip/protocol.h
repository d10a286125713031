// The numbers that cross into JavaScript. harness/backends/chip/codes.ts explains them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace stuntrig::chip {

enum class Status : std::int32_t {
  ok = 0,
  pending = 1,
  badDevice = -1,
  alreadyInitialized = -2,
  finalized = -3,
  notInitialized = -4,
  tableFull = -5,
  duplicate = -6,
  runOutstanding = -7,
  unknownCallable = -8,
  badCallable = -9,
  badArgument = -10,
  tooLarge = -11,
  outOfMemory = -12,
  badHandle = -13,
  freed = -14,
  outOfRange = -15,
  inUse = -16,
  runFailed = -17,
  poisoned = -18,
  device = -19,
};

enum class Op : std::int64_t {
  init = 1,
  register_ = 2,
  unregister = 3,
  malloc = 4,
  free = 5,
  copyTo = 6,
  copyFrom = 7,
  run = 8,
  memoryInUse = 9,
  reset = 10,
  poll = 11,
  finalize = 12,
  holdRuns = 13,
};

enum class Injection : std::int64_t { none = 0, fails = 1, crashes = 2, spends = 3 };

struct Cause {
  enum : std::int64_t { injection = 1, processSpent = 2 };
};

enum class State : std::int32_t {
  IDLE = 0,
  TASK_READY = 1,
  TASK_DONE = 2,
  CONTROL_REQUEST = 3,
  CONTROL_DONE = 4,
  INIT_READY = 5,
  INIT_FAILED = 6,
  SHUTDOWN = 7,
};

enum class Step : std::int32_t {
  init = 0,
  loadState = 1,
  loadShutdown = 2,
  execute = 3,
  storeResult = 4,
  storeState = 5,
  exit = 6,
};

enum class Word : std::int64_t {
  state = 0,
  shutdown = 1,
  error = 2,
  holds = 3,
  heldAt = 4,
  erasedBy = 5,
  exit = 6,
};

struct Exit {
  enum : std::int32_t { clean = 0, initFailed = 1, orphaned = 3, killed = -9, running = 256 };
};

struct Limit {
  enum : std::size_t { slots = 64, buffers = 256, scalars = 128, mailboxBytes = 65536 };
};

}  // namespace stuntrig::chip
