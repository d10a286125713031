// The numbers that cross the ABI. harness/backends/webgpu/codes.ts has the same.
export const BAD_HANDLE = -1;

export const enum Problem {
  None,
  /** It follows from an earlier error, which left an object invalid. */
  Invalid,
  Destroyed,
  Mapped,
  Pending,
  Foreign,
  Submitted,
  Usage,
  Range,
  Alignment,
  Limit,
  Rule,
  Ended,
  Locked,
  NoPipeline,
  DebugGroups,
  OutOfMemory,
  Internal,
  /** Only as the outcome of a map. */
  Aborted,
}

export const enum Filter {
  Validation,
  OutOfMemory,
  Internal,
}

export const enum Check {
  Use,
  Range,
  Limit,
  Aligned,
  Broken,
}

export const enum Role {
  Plain,
  /** A buffer, a texture or a query set: it holds memory, and can be destroyed. */
  Resource,
  Encoder,
  Device,
}

export const enum MapState {
  Unmapped,
  Pending,
  Mapped,
}

export const enum Command {
  Other,
  Copy,
  Clear,
  Dispatch,
  Draw,
  SetPipeline,
  ResetPipeline,
  PushGroup,
  PopGroup,
}

export const MAP_READ = 1;
export const MAP_WRITE = 2;
export const COPY_SRC = 4;
export const COPY_DST = 8;
export const ALL_BUFFER_USAGES = 1023;
/** The position of `maxBufferSize` among a device's limits. */
export const MAX_BUFFER_SIZE = 0;
