/**
 * Who stands behind Node's functions now. Each replacement looks here when it is called, so a
 * module that saved one during an earlier test reaches the present table, or else the original.
 */
import type { ProcessesApi } from '../api.ts';
import type { Forks } from '../fork/forks.ts';

export interface Interception {
  /** Through the seam, so that faults, the trace and the explorer apply. */
  readonly api: ProcessesApi;
  readonly callerPid: number;
  readonly forking: { readonly forks: Forks | undefined; openForks(): Forks };
  /** Says that Node will reap the child that has just been given this pid. */
  adopt(pid: number): AdoptedChild;
  /** When the last process with that pid began, and a number that no other has. */
  birthOf(pid: number | undefined): { readonly sinceMs: number; readonly serial: number };
  /** Tells `dpor` that the current step calls a child's listeners. */
  noteListeners(): void;
}

export interface AdoptedChild {
  readonly stdout: string;
  /** Once it has exited: calls `close` when its descendants have let go of its pipes too. */
  closePipes(close: () => void): void;
}

export interface OpenFile {
  read(position: number | undefined, length: number): Buffer;
  close(): void;
}

export const interception: { current: Interception | undefined } = { current: undefined };
