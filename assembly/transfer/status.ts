// A copy of harness/backends/transfer/status.ts, which explains each code. A test compares them.

export const SUCCESS = 0;
export const IN_PROGRESS = 1;
export const INVALID_PARAM = -1;
export const BACKEND = -2;
export const NOT_FOUND = -6;
export const BAD_HANDLE = -100;
export const AGENT_DEAD = -102;
export const DETACHED = -103;
