// A copy of the lists in harness/isolates/codes.ts. A test compares them.

export enum Phase {
  Starting,
  Running,
  Stopped,
  Joined,
}

export enum EventKind {
  Start,
  Finish,
  Stop,
  Join,
  Message,
  Close,
}

export enum PortFlag {
  Receives = 1,
  Referenced = 2,
  ReportsClose = 4,
}

export const MAIN_THREAD = 0;
export const BAD_HANDLE = -1;
