// A copy of harness/backends/transfer/codes.ts, which explains each code. A test compares them.

export const SUCCESS = 0;
export const IN_PROGRESS = 1;
export const INVALID_PARAM = -1;
export const BACKEND = -2;
export const NO_TELEMETRY = -5;
export const NOT_FOUND = -6;
export const NOT_POSTED = -51;
export const MISMATCH = -55;
export const NOT_ALLOWED = -56;
export const REPOST_ACTIVE = -57;
export const NOT_SUPPORTED = -59;
export const REMOTE_DISCONNECT = -60;
export const BAD_HANDLE = -100;
export const AGENT_DEAD = -102;
