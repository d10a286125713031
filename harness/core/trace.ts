import type { CallRecord } from './calls.ts';
import type { Driver } from './driver.ts';
import type { Origin } from './findings.ts';

export interface TraceEntry {
  readonly step: number;
  readonly elapsedMs: number;
  readonly origin: Origin;
  /** A call appears twice if it is async: when it `starts`, and when it has its result. */
  readonly what: string | CallRecord;
  readonly starts: boolean;
}

/** A plain test may make millions of calls, and its report shows only the last few. */
const PLAIN_LIMIT = 64;

/** What happened, in order. Only a detailed driver's rig has one. */
export class Trace {
  readonly entries: TraceEntry[] = [];
  readonly #driver: Driver;

  constructor(driver: Driver) {
    this.#driver = driver;
  }

  add(origin: Origin, what: string | CallRecord, starts = false): void {
    const { step, elapsedMs, explores } = this.#driver;
    this.entries.push({ step, elapsedMs, origin, what, starts });
    if (!explores && this.entries.length >= 2 * PLAIN_LIMIT) this.entries.splice(0, PLAIN_LIMIT);
  }
}
