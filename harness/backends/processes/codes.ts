/** The numbers that the fake and the sandbox share. A test checks their copies against these. */

/** Linux's numbers, whatever system the fake runs on. An engine's failed call returns one, negated. */
export const Errno = {
  EPERM: -1,
  ENOENT: -2,
  ESRCH: -3,
  EBADF: -9,
  ECHILD: -10,
  EAGAIN: -11,
  ENOMEM: -12,
  EACCES: -13,
  EEXIST: -17,
  ENODEV: -19,
  ENOTDIR: -20,
  EISDIR: -21,
  EINVAL: -22,
  ENFILE: -23,
  EMFILE: -24,
  ENOSYS: -38,
} as const;

/** The same bits as in assembly/processes/constants.ts and native/processes/protocol.h. */
export const Trait = {
  survivesTerm: 1,
  /** Its parent reaps it only when told to. */
  unreaped: 2,
  /** Another user's. */
  foreign: 4,
  mainThreadGone: 8,
  leadsGroup: 16,
  leadsSession: 32,
  subreaper: 64,
  /** In uninterruptible sleep. */
  stuck: 128,
  /** The code under test. No signal ends it, and it reaps only by `wait`. */
  caller: 256,
} as const;

export const PHASES = ['running', 'stopped', 'zombie', 'gone'] as const;
export type Phase = (typeof PHASES)[number];

/** Ids count up and name one process for good. Every table begins with these three. */
export const INIT_ID = 1;
export const RUNNER_ID = 2;
export const CALLER_ID = 3;
