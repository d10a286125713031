// The numbers that cross the module's boundary. harness/backends/chip/codes.ts names them all.

export const enum Status {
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
}

export const enum Op {
  init = 1,
  register = 2,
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
}

export const enum Injection {
  none = 0,
  fails = 1,
  crashes = 2,
  spends = 3,
}

export const enum Cause {
  injection = 1,
  processSpent = 2,
}

export const enum State {
  IDLE = 0,
  TASK_READY = 1,
  TASK_DONE = 2,
  CONTROL_REQUEST = 3,
  CONTROL_DONE = 4,
  INIT_READY = 5,
  INIT_FAILED = 6,
  SHUTDOWN = 7,
}

export const enum Step {
  init = 0,
  loadState = 1,
  loadShutdown = 2,
  execute = 3,
  storeResult = 4,
  storeState = 5,
  exit = 6,
}

export const enum Word {
  state = 0,
  shutdown = 1,
  error = 2,
  holds = 3,
  heldAt = 4,
  erasedBy = 5,
  exit = 6,
}

export const enum Exit {
  clean = 0,
  initFailed = 1,
  orphaned = 3,
  killed = -9,
  running = 256,
}

export const enum Limit {
  slots = 64,
  buffers = 256,
  scalars = 128,
  mailboxBytes = 65536,
}
