import { collectGarbage } from '../../support/garbage.ts';
import { outsideIsolates } from '../../support/isolate-scope.ts';
import { countResources, nextTurn, realSetImmediate } from '../../support/real-time.ts';
import type { EventSource, Pacer, StepRequest } from '../seam/pacer.ts';

/** Steps taken without a turn of the event loop, before one is forced for the timers' sake. */
const STEPS_PER_TURN = 1000;
const EVENTS_PER_TURN = 10_000;
/** How long `idle` follows a chain of immediates that makes no call. */
const QUIET_TURN_LIMIT = 1000;

/** The pacer of an ordinary test: real time, no choices, everything at once. */
export class PlainPacer implements Pacer {
  readonly explores = false;
  readonly detailed = true;
  readonly step = 0;
  readonly position = 0;
  readonly elapsedMs = 0;

  readonly #sources: EventSource[] = [];
  readonly #outside = new Set<Promise<unknown>>();
  readonly #deferred: StepRequest[] = [];
  #activity = 0;
  #callBacks = 0;
  #stepsThisTurn = 0;
  #turnRequested = false;
  #stopped = false;

  /** Code that is still looping when its rig closes must not go on into the next test. */
  stop(): void {
    this.#stopped = true;
  }

  schedule(request: StepRequest): void {
    if (this.#stopped) return;
    this.#activity++;
    this.wake();
    if (++this.#stepsThisTurn > STEPS_PER_TURN) this.#deferred.push(request);
    else request.run();
  }

  addSource(source: EventSource): void {
    this.#sources.push(source);
  }

  wake(): void {
    if (this.#turnRequested) return;
    this.#turnRequested = true;
    realSetImmediate(outsideIsolates, () => {
      this.#turnRequested = false;
      this.#stepsThisTurn = 0;
      for (const request of this.#deferred.splice(0)) request.run();
      for (const source of this.#sources) this.#fireEvents(source);
      this.#callBack();
    });
  }

  /** Fires one of the events that need a turn of their own. The sources take turns. */
  #callBack(): void {
    const sources = this.#sources;
    for (let asked = 0; asked < sources.length; asked++) {
      const source = sources[this.#callBacks++ % sources.length]!;
      const event = source.events().find((it) => it.callsBack);
      if (event === undefined) continue;
      this.#activity++;
      this.wake();
      return source.fire(event);
    }
  }

  beforeCall(source: EventSource): void {
    this.#activity++;
    this.#fireEvents(source);
    if (this.#sources.length > 0) this.wake();
  }

  #fireEvents(source: EventSource): void {
    for (let fired = 0; fired < EVENTS_PER_TURN; fired++) {
      const event = source.events().find((it) => !it.callsBack);
      if (event === undefined) return;
      this.#activity++;
      source.fire(event);
    }
    this.wake();
  }

  outside<T>(work: Promise<T>): Promise<T> {
    const tracked = work.finally(() => {
      this.#activity++;
      this.#outside.delete(tracked);
    });
    this.#outside.add(tracked);
    return tracked;
  }

  async idle(): Promise<void> {
    for (let quietTurns = 0; !this.#stopped;) {
      const before = this.#activity;
      if (this.#outside.size > 0) await Promise.race(this.#outside).catch(() => {});
      this.wake();
      await nextTurn();
      if (this.#activity !== before || this.#outside.size > 0) quietTurns = 0;
      else if (++quietTurns >= QUIET_TURN_LIMIT || countResources().immediates === 0) return;
    }
  }

  async collect(): Promise<void> {
    // A finalizer's call may drop the last reference to something else that has one.
    let before;
    do {
      before = this.#activity;
      await collectGarbage();
      await this.idle();
    } while (this.#activity !== before);
  }
}
