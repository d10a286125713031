/**
 * Who stands behind Node's functions now. Each replacement looks here when it is called, so a
 * module that saved one during an earlier test reaches the present table, or else the original.
 */
import type { ProcessesApi } from '../api.ts';

export interface Interception {
  /** Through the seam, so that faults, the trace and the explorer apply. */
  readonly api: ProcessesApi;
  readonly callerPid: number;
  stdoutOf(pid: number): string;
  /** What is open, by the number that stands for its descriptor. */
  readonly files: Map<number, OpenFile>;
}

export interface OpenFile {
  read(position: number | undefined, length: number): Buffer;
  close(): void;
}

export const interception: { current: Interception | undefined } = { current: undefined };
