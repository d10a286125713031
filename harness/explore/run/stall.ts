/**
 * A loop of timers that goes on while the steps which were pending stay pending: a watchdog that
 * counts missed beats, or a retry with a back-off. One choice covers all its firings.
 *
 * If the loop ends, or does something new, it was counting. The search then widens its bounds, so
 * that each firing is a place for the others.
 */
import { mix } from '../../support/hash.ts';
import { COUNTED_TRIES } from './bounds.ts';
import type { RunParts } from './parts.ts';
import type { Step } from './step.ts';

const STEPS_PER_FIRING = 8;

export class Stall {
  /** The position of the loop's last firing. The timers that were set since are its own. */
  firedAt: number;
  readonly #parts: RunParts;
  readonly #length: number;
  readonly #firstSerial: number;
  #sinceSerial: number;
  #firings = 1;
  #stepsLeft: number;
  /** What each firing left pending, as a hash. */
  readonly #effects = new Set<number>();
  #isCounting = true;

  /** Its first firing has just happened, and made the steps from `firstSerial` on. */
  constructor(parts: RunParts, firstSerial: number, length: number) {
    this.#parts = parts;
    this.firedAt = parts.readySet.position;
    this.#firstSerial = this.#sinceSerial = firstSerial;
    this.#length = length;
    this.#stepsLeft = STEPS_PER_FIRING * length;
  }

  /** Whether the loop's timer may fire once more. */
  takeFiring(): boolean {
    const { readySet } = this.#parts;
    const made = readySet.ready.filter((step) => step.serial >= this.#sinceSerial);
    const effect = made.reduce((sum, step) => mix(sum, step.hash), 0);
    this.#sinceSerial = readySet.nextSerial;
    if (!this.#effects.has(effect)) this.#noteCount();
    this.#effects.add(effect);
    return this.#firings++ < this.#length;
  }

  /** With no timer of its own pending: the loop's next step, unless the stall is over. */
  takeStep(): Step | undefined {
    const step = this.#parts.readySet.ready.find((it) => it.serial >= this.#firstSerial);
    if (step === undefined) this.#noteCount();
    return this.#firings < this.#length && this.#stepsLeft-- > 0 ? step : undefined;
  }

  /** Whatever the loop does after a deadline has fired, it does not do by counting. */
  noteDeadline(): void {
    this.#isCounting = false;
  }

  #noteCount(): void {
    const { loops } = this.#parts;
    if (!this.#isCounting || this.#firings > COUNTED_TRIES) return;
    loops.timers = Math.max(loops.timers, this.#firings);
  }
}
