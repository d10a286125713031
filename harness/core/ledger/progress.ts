/** What the ledger and the trace need to know of the run that they record. */

/** How far a run has got. A plain test stays at 0. */
export interface Progress {
  /** Whether the explorer decides the order. Otherwise this is a plain test. */
  readonly explores: boolean;
  /** Whether to pay for stacks and a trace. A search does so only to replay a failure. */
  readonly detailed: boolean;
  /** The number that a report gives the current step. */
  readonly step: number;
  /** The current step's index among all steps, the kit's own included. */
  readonly position: number;
  /** Virtual time since the run began. */
  readonly elapsedMs: number;
}

/** Shared state that a step touched. Without a `part` it is the whole scope. */
export interface Access {
  readonly scope: string;
  readonly part: string | undefined;
  readonly write: boolean;
  /** For a word: its value before the access, and for a compare-exchange the value it needs. */
  readonly before?: number;
  readonly expected?: number | undefined;
}

/** The access of a step that runs listeners, whose variables any actor may share. */
export const ANYTHING: Access = { scope: 'anything', part: undefined, write: true };

/** Collects each step's accesses, from which `dpor` learns which steps can be swapped. */
export interface AccessLog {
  touch(access: Access): void;
  /** The step adds to a list. Two that do so conflict only in a search that has read its order. */
  append(list: string): void;
  /** Gives `items`, the list's present content, so that a look at one counts as reading its order. */
  watchOrder<T>(list: string, items: T[]): T[];
  /** A name for something made now that is the same in every run that makes it the same way. */
  stableKey(): string;
}
