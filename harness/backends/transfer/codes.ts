/**
 * The status codes that the engines return. assembly/transfer/status.ts and
 * native/transfer/status.h hold copies, which a test compares with these.
 */
export const Status = {
  // NIXL's own, as its C API numbers them.
  success: 0,
  inProgress: 1,
  invalidParam: -1,
  backend: -2,
  noTelemetry: -5,
  notFound: -6,
  // Those that the C API calls `backend` too. Each is NIXL's number in C++, less 50.
  notPosted: -51,
  mismatch: -55,
  notAllowed: -56,
  repostActive: -57,
  unknown: -58,
  notSupported: -59,
  remoteDisconnect: -60,
  canceled: -61,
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
