/** A copy of the lists in assembly/threads/codes.ts. A test compares them. */
export const Phase = { Starting: 0, Running: 1, Stopped: 2, Joined: 3 } as const;

export const EventKind = { Start: 0, Finish: 1, Stop: 2, Join: 3, Message: 4, Close: 5 } as const;

export const PortFlag = { Receives: 1, Referenced: 2, ReportsClose: 4 } as const;

export const MAIN_THREAD = 0;
export const BAD_HANDLE = -1;
