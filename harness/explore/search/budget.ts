/** How much real time a search may take, when `runs` does not say how far it is to go. */
import { realNowMs } from '../../support/real-time.ts';

/** With the report, these two fit Vitest's default timeout of 5 seconds. */
const SEARCH_MS = 2500;
const SHRINK_MS = 1000;
const LONGEST_SHRINK_MS = 10_000;
/** A run has stalled if it takes this many times the mean, and longer than this. */
const STALL_FACTOR = 10;
const SHORTEST_STALL_MS = 25;
const STALLS_FORGIVEN = 4;

export class Budget {
  readonly #isTimed: boolean;
  readonly #testEndMs: number;
  readonly #startMs = realNowMs();
  readonly #limitMs: number;
  /** However much was forgiven, the search ends then, so that its test does not time out. */
  readonly #latestMs: number;
  #lastMs = this.#startMs;
  #chargedMs = 0;
  #charges = 0;
  #stalls = 0;

  /** A search takes half of what its test has left, so that another can follow it. */
  constructor(isTimed: boolean, testEndMs = Infinity) {
    const leftMs = testEndMs - this.#startMs;
    this.#isTimed = isTimed;
    this.#testEndMs = testEndMs;
    this.#limitMs = Math.min(SEARCH_MS, leftMs / 2);
    this.#latestMs = this.#startMs + 0.8 * leftMs;
  }

  get elapsedMs(): number {
    return this.#lastMs - this.#startMs;
  }

  /** Charges the time since the last call, and returns whether any is left. */
  charge(): boolean {
    const nowMs = realNowMs();
    const takenMs = nowMs - this.#lastMs;
    const meanMs = this.#chargedMs / Math.max(this.#charges++, 1);
    const usualMs = Math.max(SHORTEST_STALL_MS, STALL_FACTOR * meanMs);
    const isForgiven = takenMs > usualMs && this.#stalls++ < STALLS_FORGIVEN;
    this.#chargedMs += isForgiven ? usualMs : takenMs;
    this.#lastMs = nowMs;
    return !this.#isTimed || (this.#chargedMs < this.#limitMs && nowMs < this.#latestMs);
  }

  /** For the next of that many failures that are still to be shrunk. */
  shrinkLimitMs(failures: number): number {
    const ownMs = (this.#isTimed ? SHRINK_MS : LONGEST_SHRINK_MS) / Math.sqrt(failures);
    return Math.min(ownMs, (this.#testEndMs - realNowMs()) / (failures + 1));
  }
}
