import { realClearTimeout, realSetImmediate, realSetTimeout } from '../../../backend.ts';
import { type Soon, Waiters } from '../engine.ts';

/** A child or a small kernel often answers within this many turns of the event loop. */
const EAGER_TURNS = 50;
const POLL_MS = 1;

/** Waits for what sends no signal: a word in shared memory, a process's exit, a kernel's end. */
export class Poller {
  readonly #waiters = new Waiters();
  #eagerTurns = 0;
  #hasImmediate = false;
  #timer: NodeJS.Timeout | undefined;

  /** A wait that follows many others in vain is not `eager`. */
  until<T>(probe: () => T | undefined, eager = true): Soon<T> {
    const answer = this.#waiters.until(probe);
    if (eager) this.#eagerTurns = EAGER_TURNS;
    this.#schedule();
    return answer;
  }

  /** Resolves at the next poll. */
  pause(eager: boolean): Soon<unknown> {
    let asked = 0;
    return this.until(() => (asked++ > 0 ? true : undefined), eager);
  }

  askNow(): void {
    this.#waiters.askAll();
  }

  clear(): void {
    this.#waiters.clear();
    realClearTimeout(this.#timer);
    this.#timer = undefined;
  }

  #schedule(): void {
    if (this.#waiters.size === 0 || this.#hasImmediate) return;
    if (this.#eagerTurns > 0) {
      this.#eagerTurns--;
      this.#hasImmediate = true;
      realSetImmediate(() => {
        this.#hasImmediate = false;
        this.#poll();
      });
    } else {
      this.#timer ??= realSetTimeout(() => {
        this.#timer = undefined;
        this.#poll();
      }, POLL_MS);
    }
  }

  #poll(): void {
    this.#waiters.askAll();
    this.#schedule();
  }
}
