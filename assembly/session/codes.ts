// A copy of the lists in harness/backends/session/codes.ts. A test compares them.

export enum Operation {
  Start,
  Invoke,
  Stop,
}

export enum HostFault {
  None,
  Failed,
  Crashes,
  ClosesStdin,
  BrokenLine,
  Hangs,
  Late,
}

/** What a script makes of a turn. */
export enum Reply {
  Echo,
  Text,
  Result,
  Throws,
}

export enum Wait {
  None,
  StartMs,
  InvokeMs,
  StopMs,
  GraceMs,
}

export enum Notice {
  Answer,
  Timer,
}

/** How a request ended. */
export enum Ending {
  Done,
  Scripted,
  AlreadyStopped,
  FoundCrashed,
  AdapterFailed,
  RuntimeFailed,
  HostCrashed,
  HostTimeout,
  ProtocolError,
  HostUnavailable,
}

export const BAD_HANDLE = -1;
export const ALIAS_CYCLE = -2;
