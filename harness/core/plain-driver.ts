import { collectGarbage } from './collection.ts';
import type { Driver, EventSource, Point } from './driver.ts';
import { countResources, nextTurn, realSetImmediate } from './real-time.ts';

/** Steps taken without a turn of the event loop, before one is forced for the timers' sake. */
const STEPS_PER_TURN = 1000;
const EVENTS_PER_TURN = 10_000;
/** How long `idle` follows a chain of immediates that makes no call. */
const QUIET_TURN_LIMIT = 1000;

/** The driver of an ordinary test: real time, no choices, everything at once. */
export class PlainDriver implements Driver {
  readonly explores = false;
  readonly detailed = true;
  readonly tracksAccesses = false;
  readonly mayInject = false;
  readonly step = 0;
  readonly position = 0;
  readonly elapsedMs = 0;

  readonly #sources: EventSource[] = [];
  readonly #outside = new Set<Promise<unknown>>();
  readonly #deferred: Point[] = [];
  #activity = 0;
  #stepsThisTurn = 0;
  #turnRequested = false;
  #stopped = false;

  /** Code that is still looping when its rig closes must not go on into the next test. */
  stop(): void {
    this.#stopped = true;
  }

  schedule(point: Point): void {
    if (this.#stopped) return;
    this.#activity++;
    this.wake();
    if (++this.#stepsThisTurn > STEPS_PER_TURN) this.#deferred.push(point);
    else point.run();
  }

  choose(): number {
    return 0;
  }

  chooseFault(): number {
    return 0;
  }

  addSource(source: EventSource): void {
    this.#sources.push(source);
  }

  wake(): void {
    if (this.#turnRequested) return;
    this.#turnRequested = true;
    realSetImmediate(() => {
      this.#turnRequested = false;
      this.#stepsThisTurn = 0;
      for (const point of this.#deferred.splice(0)) point.run();
      for (const source of this.#sources) this.#fireEvents(source);
    });
  }

  beforeCall(source: EventSource): void {
    this.#activity++;
    this.#fireEvents(source);
    if (this.#sources.length > 0) this.wake();
  }

  #fireEvents(source: EventSource): void {
    for (let fired = 0; fired < EVENTS_PER_TURN; fired++) {
      const [event] = source.events();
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

  // Only a search has a use for the rest.
  touch(): void {}
  noteRead(): void {}
  noteWrite(): void {}
  drop(): void {}
  stableKey(): string {
    return '';
  }
}
