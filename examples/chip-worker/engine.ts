/** What a Worker drives: one chip in this process, or one in each of several children. */
import type { ChipChildCommand, ChipChildResult } from 'stuntrig';

export interface Engine {
  /** How many chips it has. They are numbered by rank, from 0. */
  readonly size: number;
  start(): Promise<void>;
  send(rank: number, command: ChipChildCommand): Promise<ChipChildResult>;
  /** Ends an engine that has started. After a failure it can be called again. */
  stop(): Promise<void>;
  /** Ends one that may have started only in part. */
  abort(): Promise<void>;
}

/** Runs jobs one at a time, in the order given. */
export class Queue {
  #tail: Promise<unknown> = Promise.resolve();

  add<T>(job: () => Promise<T>): Promise<T> {
    const result = this.#tail.then(job);
    this.#tail = result.then(ignore, ignore);
    return result;
  }
}

export function ignore(): void {}
