/**
 * The pending immediates, and the orders that Node's event loop allows them. Each turn of that loop
 * fires timers, then delivers completions, then runs all the immediates that are queued by then.
 */
import type { Step } from './step.ts';

/** Steps that stand for the completion of I/O. The kit's other steps belong to no phase. */
const COMPLETIONS = new Set(['call', 'event', 'word']);

export class Immediates {
  /** Node runs them in order, so only the first is ever ready. */
  readonly queue: Step[] = [];
  /** The last serial number in the batch that is being run. */
  #batchEnd = -1;
  /** A timer that was set at this position or later must wait for the next batch. */
  #barrier = Infinity;

  /** The step that must come next, because its batch has begun. */
  get restOfBatch(): Step | undefined {
    const next = this.queue[0];
    return next !== undefined && next.serial <= this.#batchEnd ? next : undefined;
  }

  /** The immediate that must run before a timer which was set at that position. */
  before(timerPosition: number): Step | undefined {
    return timerPosition >= this.#barrier ? this.queue[0] : undefined;
  }

  add(step: Step, cause: Step, position: number): void {
    if (this.queue.push(step) === 1) this.#barrier = Infinity;
    this.noteStep(cause, position);
  }

  noteStep(step: Step, position: number): void {
    if (COMPLETIONS.has(step.kind)) {
      this.#barrier = 0;
    } else if (step.kind === 'timer') {
      this.#barrier = Math.min(this.#barrier, position);
    } else if (step.kind === 'immediate' && step.serial > this.#batchEnd) {
      this.#batchEnd = this.queue.at(-1)!.serial;
      this.#barrier = Infinity;
    }
  }
}
