/** Virtual time. @sinonjs/fake-timers keeps the time and the order; nothing here touches a global. */
import FakeTimers from '@sinonjs/fake-timers';
import { Referenced } from './referenced.ts';

const LONGEST_DELAY_MS = 2 ** 31 - 1;
/** Readings of the time with no step between them, after which each one takes a millisecond. */
const BUSY_WAIT_READINGS = 10_000;

type SinonClock = ReturnType<typeof FakeTimers.createClock>;
type SinonTimer = ReturnType<SinonClock['setTimeout']>;

/** Never reused, so that a number kept from one run clears nothing in the next. */
let lastTimerId = 2 ** 40;

/** What `setTimeout` returns: the public face of Node's `Timeout`. */
export class VirtualTimer extends Referenced {
  readonly id = ++lastTimerId;
  readonly delayMs: number;
  readonly repeats: boolean;
  /** Whether it only resolves a promise, so that somebody is asleep on it. */
  readonly isSleep: boolean;
  readonly callback: () => void;
  dueMs = 0;
  armed: SinonTimer | undefined;
  readonly #clock: VirtualClock;
  #cleared = false;

  constructor(clock: VirtualClock, callback: () => void, delay: unknown, kind: TimerKind) {
    super();
    const delayMs = Number(delay);
    this.#clock = clock;
    this.callback = callback;
    this.delayMs = delayMs >= 1 && delayMs <= LONGEST_DELAY_MS ? Math.trunc(delayMs) : 1;
    this.repeats = kind === 'interval';
    this.isSleep = kind === 'sleep';
  }

  refresh(): this {
    if (!this.#cleared) this.#clock.arm(this);
    return this;
  }

  close(): this {
    this.#cleared = true;
    this.#clock.disarm(this);
    return this;
  }

  [Symbol.toPrimitive](): number {
    return this.id;
  }

  [Symbol.dispose](): void {
    this.close();
  }
}

export type TimerKind = 'timeout' | 'interval' | 'sleep';

export interface TimerWatcher {
  /** A timer was set, refreshed or set again by its interval. */
  noteArmed(timer: VirtualTimer): void;
}

export class VirtualClock {
  #watcher: TimerWatcher | undefined;
  readonly #sinon: SinonClock;
  readonly #startMs: number;
  readonly #timers = new Map<number, VirtualTimer>();
  #sorted: VirtualTimer[] | undefined;
  #due: VirtualTimer | undefined;
  #readings = 0;

  constructor(startMs: number) {
    this.#sinon = FakeTimers.createClock(startMs);
    this.#startMs = startMs;
  }

  get elapsedMs(): number {
    return this.#sinon.now - this.#startMs;
  }

  get size(): number {
    return this.#timers.size;
  }

  /** The pending timers in the order in which they will fire. */
  get upcoming(): readonly VirtualTimer[] {
    return (this.#sorted ??= [...this.#timers.values()].toSorted((a, b) => a.dueMs - b.dueMs));
  }

  /** The time as the code under test reads it. A loop that only watches the clock sees it move. */
  read(): SinonClock {
    if (++this.#readings > BUSY_WAIT_READINGS) this.#sinon.now++;
    return this.#sinon;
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

  find(id: unknown): VirtualTimer | undefined {
    return this.#timers.get(Number(id));
  }

  arm(timer: VirtualTimer): void {
    this.disarm(timer);
    timer.dueMs = this.elapsedMs + timer.delayMs;
    timer.armed = this.#sinon.setTimeout(() => (this.#due = timer), timer.delayMs);
    this.#timers.set(timer.id, timer);
    this.#sorted = undefined;
    this.#watcher?.noteArmed(timer);
  }

  disarm(timer: VirtualTimer): void {
    if (!this.#timers.delete(timer.id)) return;
    this.#sinon.clearTimeout(timer.armed);
    timer.armed = undefined;
    this.#sorted = undefined;
  }

  /** Moves to the earliest timer's time and returns it, for the caller to run. */
  takeNext(): VirtualTimer {
    const before = this.#sinon.now;
    this.#sinon.next();
    // After a busy wait a timer is late, and time does not go back for it.
    this.#sinon.now = Math.max(before, this.#sinon.now);
    const timer = this.#due!;
    this.#due = undefined;
    if (timer.repeats) this.arm(timer);
    else this.disarm(timer);
    return timer;
  }

  /** Lets time pass without firing anything. */
  pass(durationMs: number): void {
    this.#sinon.now += durationMs;
  }

  reset(watcher: TimerWatcher): void {
    this.#watcher = watcher;
    this.#readings = 0;
    if (this.#timers.size === 0 && this.elapsedMs === 0) return;
    this.#sinon.reset();
    this.#timers.clear();
    this.#sorted = undefined;
  }
}
