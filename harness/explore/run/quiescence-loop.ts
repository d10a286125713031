/**
 * Calls `advance` each time the code under test has gone quiet.
 *
 * Between two immediates Node drains every tick and microtask, however long the chain, and reports
 * unhandled rejections. So an immediate is an exact test of quiescence, and a batch of them that is
 * queued at once runs in one turn of the event loop, with nobody else's code in between.
 *
 * A library may have taken the real `setImmediate` before the search began. Its callbacks run in
 * the next turn, so the rest of the batch is skipped, and the next batch is laid around them:
 *
 *     opener, the library's immediates, slot, slot, …, closer
 */
import { countAsyncIds } from '../../support/async-context.ts';
import { countResources, realSetImmediate } from '../../support/real-time.ts';
import { enterContext, type ShimContext } from '../shims/context.ts';
import { countTicks } from '../shims/ticks.ts';

const SMALLEST_BATCH = 4;
const LARGEST_BATCH = 1024;
/** Turns given to a chain of real immediates before it counts as endless. */
const TURN_LIMIT = 10_000;

/** Real work to wait for. With `inside`, it runs the scenario's code, so the shims stay on. */
export interface Pause {
  readonly until: Promise<unknown>;
  readonly inside: boolean;
}

export interface Advancing {
  readonly shimContext: ShimContext;
  /** Returns whether there is more to do. */
  advance(): boolean | Pause;
  /** The last step made an async resource of Node's: with `io`, one that is no tick or immediate. */
  noteResource(io: boolean): void;
  noteEndlessImmediates(): void;
}

export function runToQuiescence(advancing: Advancing): Promise<void> {
  return new Promise((resolve, reject) => new QuiescenceLoop(advancing, resolve, reject).start());
}

class QuiescenceLoop {
  readonly #advancing: Advancing;
  readonly #resolve: () => void;
  readonly #reject: (error: unknown) => void;
  #leaveContext: (() => void) | undefined;
  #stopCounting: (() => void) | undefined;
  #size = 4 * SMALLEST_BATCH;
  #slotsLeft = 0;
  /** Why the remaining slots of this batch do nothing. */
  #stop: 'immediates' | 'done' | Pause | undefined;
  #failure: { error: unknown } | undefined;
  #asyncIds = 0;
  /** What was pending when the batch opened and is not the run's. */
  #baseline = { immediates: 0, others: 0 };
  #runsImmediates = 0;
  #turnsWaited = 0;

  constructor(advancing: Advancing, resolve: () => void, reject: (error: unknown) => void) {
    this.#advancing = advancing;
    this.#resolve = resolve;
    this.#reject = reject;
  }

  start(): void {
    realSetImmediate(this.#open);
    this.#queueSlots();
  }

  #queueSlots(): void {
    this.#stop = undefined;
    this.#slotsLeft = this.#size;
    for (let slot = 0; slot < this.#size; slot++) realSetImmediate(this.#slot);
  }

  readonly #open = (): void => {
    if (this.#stop !== undefined) return;
    this.#enter();
    this.#baseline = countResources();
    this.#baseline.immediates -= this.#size + this.#runsImmediates;
    realSetImmediate(this.#open);
    this.#asyncIds = countAsyncIds();
  };

  readonly #slot = (): void => {
    const isCloser = --this.#slotsLeft === 0;
    if (this.#stop === undefined) this.#checkForResources();
    if (isCloser) this.#close();
    else if (this.#stop === undefined) this.#advance();
  };

  #checkForResources(): void {
    const asyncIds = countAsyncIds();
    const quiet = asyncIds === this.#asyncIds;
    this.#asyncIds = asyncIds;
    this.#runsImmediates = 0;
    if (quiet) return;
    const { immediates, others } = countResources();
    this.#advancing.noteResource(others > this.#baseline.others);
    this.#baseline.others = others;
    this.#runsImmediates = Math.max(
      0,
      immediates - this.#baseline.immediates - this.#slotsLeft - 1,
    );
    if (this.#runsImmediates === 0) return;
    if (++this.#turnsWaited <= TURN_LIMIT) this.#stop = 'immediates';
    else this.#advancing.noteEndlessImmediates();
  }

  #advance(): void {
    if (this.#runsImmediates === 0) this.#turnsWaited = 0;
    try {
      const more = this.#advancing.advance();
      if (more !== true) this.#stop = more || 'done';
    } catch (error) {
      this.#failure = { error };
      this.#stop = 'done';
    }
  }

  #close(): void {
    const stop = this.#stop;
    this.#size = stop === undefined ? Math.min(2 * this.#size, LARGEST_BATCH) : SMALLEST_BATCH;
    const pause = typeof stop === 'object' ? stop : undefined;
    if (!pause?.inside) this.#leave();
    if (pause) {
      const resume = (): void => {
        if (pause.inside) this.#leave();
        this.start();
      };
      // The opener that is already queued must have passed before the next one is.
      realSetImmediate(() => void pause.until.then(resume, resume));
    } else if (stop !== 'done') {
      this.#queueSlots();
    } else if (this.#failure) {
      this.#reject(this.#failure.error);
    } else {
      this.#resolve();
    }
  }

  #enter(): void {
    this.#leaveContext = enterContext(this.#advancing.shimContext);
    this.#stopCounting = countTicks();
  }

  #leave(): void {
    this.#stopCounting?.();
    this.#leaveContext?.();
  }
}
