/** The numbers that the fake and the addon share. A test checks their copies against these. */

export const Status = {
  ok: 0,
  /** Nothing was done, because the device is busy. */
  pending: 1,
  badDevice: -1,
  alreadyInitialized: -2,
  finalized: -3,
  notInitialized: -4,
  tableFull: -5,
  duplicate: -6,
  runOutstanding: -7,
  unknownCallable: -8,
  badCallable: -9,
  badArgument: -10,
  tooLarge: -11,
  outOfMemory: -12,
  badHandle: -13,
  freed: -14,
  outOfRange: -15,
  inUse: -16,
  runFailed: -17,
  poisoned: -18,
  device: -19,
} as const;

/** A child takes those from `register` to `reset`. */
export const Op = {
  init: 1,
  register: 2,
  unregister: 3,
  malloc: 4,
  free: 5,
  copyTo: 6,
  copyFrom: 7,
  run: 8,
  memoryInUse: 9,
  reset: 10,
  poll: 11,
  finalize: 12,
  holdRuns: 13,
} as const;

/**
 * What a fault does to a run, a child's start or a child's command. `spends` leaves the driver
 * unusable in its process, and only the fake can do that.
 */
export const Injection = { none: 0, fails: 1, crashes: 2, spends: 3 } as const;

/** The value of an error that a fault caused: the request's own injection, or an earlier `spends`. */
export const Cause = { injection: 1, processSpent: 2 } as const;

export const State = {
  IDLE: 0,
  TASK_READY: 1,
  TASK_DONE: 2,
  CONTROL_REQUEST: 3,
  CONTROL_DONE: 4,
  INIT_READY: 5,
  INIT_FAILED: 6,
  SHUTDOWN: 7,
} as const;

/** What a child does next. */
export const Step = {
  init: 0,
  loadState: 1,
  loadShutdown: 2,
  execute: 3,
  storeResult: 4,
  storeState: 5,
  exit: 6,
} as const;

/** The first three are the mailbox's. The rest are for tests: `holds` has a bit for each step. */
export const Word = {
  state: 0,
  shutdown: 1,
  error: 2,
  holds: 3,
  heldAt: 4,
  erasedBy: 5,
  exit: 6,
} as const;

/** An exit code, or a signal's number negated. */
export const Exit = { clean: 0, initFailed: 1, orphaned: 3, killed: -9, running: 256 } as const;

export const Limit = { slots: 64, buffers: 256, scalars: 128, mailboxBytes: 65536 } as const;

/** Both count from 0, so a number is an index. */
export const STATE_NAMES = Object.keys(State) as readonly (keyof typeof State)[];
export const STEP_NAMES = Object.keys(Step) as readonly (keyof typeof Step)[];
