/** Virtual time, and the timers that are set on it. Nothing here touches a global. */
import { captureContext } from '../../support/async-context.ts';
import { LONGEST_TIMER_MS } from '../../support/real-time.ts';

/** Readings of the time with no step between them, after which each one takes a millisecond. */
const BUSY_WAIT_READINGS = 10_000;

/** Never reused, so that a number kept from one run clears nothing in the next. */
let lastTimerId = 2 ** 40;

/** Whether a timer or an immediate would keep the process alive, under Node's own names. */
export abstract class Referenced {
  #referenced = true;

  ref(): this {
    this.#referenced = true;
    return this;
  }

  unref(): this {
    this.#referenced = false;
    return this;
  }

  hasRef(): boolean {
    return this.#referenced;
  }
}

/** What `setTimeout` returns: the public face of Node's `Timeout`. */
export class VirtualTimer extends Referenced {
  readonly id = ++lastTimerId;
  readonly delayMs: number;
  readonly repeats: boolean;
  /** Whether it only resolves a promise, so that somebody is asleep on it. */
  readonly isSleep: boolean;
  readonly callback: () => void;
  dueMs = 0;
  isArmed = false;
  readonly #clock: VirtualClock;
  #cleared = false;
  #hasGivenId = false;
  #context = captureContext();

  constructor(clock: VirtualClock, callback: () => void, delay: unknown, kind: TimerKind) {
    super();
    const delayMs = (delay as number) * 1;
    this.#clock = clock;
    this.callback = callback;
    this.delayMs = delayMs >= 1 && delayMs <= LONGEST_TIMER_MS ? Math.trunc(delayMs) : 1;
    this.repeats = kind === 'interval';
    this.isSleep = kind === 'sleep';
  }

  /** Runs its callback, or `work` that calls it, in the async context in which it was set. */
  run(work: () => void = this.callback): void {
    try {
      this.#context.runInAsyncScope(work);
    } finally {
      if (this.#hasGivenId && !this.isArmed) this.#clock.byId.delete(this.id);
    }
  }

  refresh(): this {
    // To Node, a timer that has fired is set anew.
    if (!this.isArmed) this.#context = captureContext();
    if (!this.#cleared) this.#clock.arm(this);
    return this;
  }

  close(): this {
    this.#cleared = true;
    this.#clock.disarm(this);
    this.#clock.byId.delete(this.id);
    return this;
  }

  [Symbol.toPrimitive](): number {
    if (!this.#hasGivenId) this.#clock.byId.set(this.id, this);
    this.#hasGivenId = true;
    return this.id;
  }

  [Symbol.dispose](): void {
    this.close();
  }

  // Libraries read these fields of Node's, although they are not documented.

  get _idleTimeout(): number {
    return this.#cleared ? -1 : this.delayMs;
  }

  get _repeat(): number | null {
    return this.repeats ? this.delayMs : null;
  }

  get _destroyed(): boolean {
    return !this.isArmed;
  }

  get _onTimeout(): (() => void) | null {
    return this.#cleared ? null : this.callback;
  }

  /** Node's own `clearTimeout`, which a library may have saved, begins by setting it to null. */
  set _onTimeout(callback: (() => void) | null) {
    if (callback === null) this.close();
  }
}
Object.defineProperty(VirtualTimer, 'name', { value: 'Timeout' });

export type TimerKind = 'timeout' | 'interval' | 'sleep';

export interface TimerWatcher {
  /** A timer was set, refreshed or set again by its interval. */
  noteArmed(timer: VirtualTimer): void;
  /** A timer is being cleared, fired or set anew. It need not be pending. */
  noteDisarmed?(): void;
  /** The code is about to read the time, or else to set a timer. The watcher may let time pass. */
  beforeClockUse?(reads: boolean): void;
  /** Only a run has this. See `VirtualTime`. */
  runOnWhile?(isUndecided: () => boolean): void;
}

export class VirtualClock {
  /** The date at which it starts, as `Date.now()` counts. */
  readonly epochMs: number;
  elapsedMs = 0;
  /** As in Node, a number clears its timer from when it is first taken until the timer is spent. */
  readonly byId = new Map<number, VirtualTimer>();
  #watcher: TimerWatcher | undefined;
  readonly #timers = new Map<number, VirtualTimer>();
  #sorted: VirtualTimer[] | undefined;
  #readings = 0;

  constructor(epochMs: number) {
    this.epochMs = epochMs;
  }

  get size(): number {
    return this.#timers.size;
  }

  /** The pending timers in the order in which they will fire. Of two due together, the older first. */
  get upcoming(): readonly VirtualTimer[] {
    return (this.#sorted ??= [...this.#timers.values()].toSorted((a, b) => a.dueMs - b.dueMs));
  }

  /** `elapsedMs` as the code under test reads it. A loop that only watches the clock sees it move. */
  read(): number {
    this.#watcher?.beforeClockUse?.(true);
    if (++this.#readings > BUSY_WAIT_READINGS) this.elapsedMs++;
    return this.elapsedMs;
  }

  runOnWhile(isUndecided: () => boolean): boolean {
    this.#watcher?.runOnWhile?.(isUndecided);
    return this.#watcher?.runOnWhile !== undefined;
  }

  /** The code has yielded, so it was not busy-waiting. */
  yielded(): void {
    this.#readings = 0;
  }

  set(callback: () => void, delay: unknown, kind: TimerKind): VirtualTimer {
    const timer = new VirtualTimer(this, callback, delay, kind);
    this.arm(timer);
    return timer;
  }

  arm(timer: VirtualTimer): void {
    this.disarm(timer);
    this.#watcher?.beforeClockUse?.(false);
    timer.dueMs = this.elapsedMs + timer.delayMs;
    timer.isArmed = true;
    this.#timers.set(timer.id, timer);
    this.#sorted = undefined;
    this.#watcher?.noteArmed(timer);
  }

  disarm(timer: VirtualTimer): void {
    this.#watcher?.noteDisarmed?.();
    if (!this.#timers.delete(timer.id)) return;
    timer.isArmed = false;
    this.#sorted = undefined;
  }

  /** Moves to the timer's time and returns it, for the caller to run. An interval is set again. */
  take(timer: VirtualTimer): VirtualTimer {
    this.passTo(timer.dueMs);
    if (timer.repeats) this.arm(timer);
    else this.disarm(timer);
    return timer;
  }

  /** Lets time pass without firing anything. */
  pass(durationMs: number): void {
    this.elapsedMs += durationMs;
  }

  /** The same, up to a moment. Time does not go back for one that is over. */
  passTo(elapsedMs: number): void {
    this.elapsedMs = Math.max(this.elapsedMs, elapsedMs);
  }

  reset(watcher: TimerWatcher): void {
    this.#watcher = watcher;
    this.#readings = this.elapsedMs = 0;
    if (this.byId.size > 0) this.byId.clear();
    if (this.#timers.size === 0) return;
    this.#timers.clear();
    this.#sorted = undefined;
  }
}
