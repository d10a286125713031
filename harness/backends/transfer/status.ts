/**
 * The status codes that both drivers return. assembly/transfer/status.ts and
 * native/transfer/status.h hold copies, which a test compares with these.
 */
export const Status = {
  // NIXL's own.
  success: 0,
  inProgress: 1,
  invalidParam: -1,
  backend: -2,
  notFound: -6,
  /** No such handle, or one of another kind or another agent. */
  badHandle: -100,
  /** NIXL would touch freed memory, so it was not called. */
  unsafe: -101,
  /** The test killed or restarted the agent. */
  agentDead: -102,
  /** A registered buffer was detached or shrunk. */
  detached: -103,
  timedOut: -104,
  /** The real side cannot do this without letting a held transfer through. */
  held: -105,
} as const;
