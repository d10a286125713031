/** One execution of a scenario, from its first line to its verdict. */
import { BaseRig } from '../core/base-rig.ts';
import type { Driver } from '../core/driver.ts';
import { Misuse, UsageError } from '../core/errors.ts';
import type { Finding } from '../core/findings.ts';
import { settlesWithin } from '../core/real-time.ts';
import type { Rig } from '../core/rig.ts';
import type { Settings } from '../core/settings.ts';
import { captureSite } from '../core/site.ts';
import { kindOfStray, type StrayEvent } from '../core/stray-errors.ts';
import { World } from '../core/world.ts';
import { count } from '../report/text.ts';
import type { TimerWatcher, VirtualClock, VirtualTimer } from './ambient/clock.ts';
import { ambient, type AmbientRun } from './ambient/current.ts';
import { Finalizers } from './ambient/finalizers.ts';
import type { Choices } from './choices.ts';
import { type Escape, watchEscapes } from './escapes.ts';
import { offerFinalizer } from './finalizer-offers.ts';
import { endlessRun, type Hang, standstill, stuckActors } from './hangs.ts';
import type { Rules } from './options.ts';
import type { Pause } from './pump.ts';
import { Random } from './random.ts';
import { RunDriver, type RunHooks } from './run-driver.ts';
import type { Chooser } from './strategies/strategy.ts';
import { TimerOffers } from './timer-offers.ts';

export type Scenario = (rig: Rig) => unknown;

/** What all the runs of one search share. */
export interface Stage {
  readonly scenario: Scenario;
  readonly settings: Settings;
  readonly clock: VirtualClock;
}

export interface RunMode {
  /** For how many steps to capture stacks and a trace. */
  readonly detailedSteps?: number;
  /** Whether to look out for real I/O. */
  readonly watched?: boolean;
  /** Whether to wait a moment before calling it a deadlock, in case something real is under way. */
  readonly patient?: boolean;
  /** Stands between the rig and its driver, to take notes. */
  readonly spy?: (driver: Driver) => Driver;
}

const CLEANUP_LIMIT_MS = 5000;
const REPEATS_SHOWN = 1000;
/** Ticks in one step, for each step that a run may take, before they count as endless. */
const TICKS_PER_STEP = 50;
const GRACE_MS = 25;
const GRACE_WITH_RESOURCES_MS = 300;
/** While a timeout is still to come, an interval's firings may take this many times the cap. */
const TIMER_ALLOWANCE = 25;

export class ExploredRig extends BaseRig {
  close(): Promise<void> {
    return Promise.reject(new UsageError('The explorer closes the rig of each run by itself.'));
  }
}

export class Run implements AmbientRun, RunHooks, TimerWatcher {
  readonly rig: BaseRig;
  readonly rules: Rules;
  readonly choices: Choices;
  /** A mistake in the use of the kit, which ends the search instead of being its verdict. */
  usageError: UsageError | undefined;
  /** Whether it made an async resource of Node's, and whether that looked like I/O. */
  madeResource = false;
  mayHaveEscaped = false;
  /** Whether a finalizer's callback could be reached only by a real collection. */
  forcedCollection = false;

  readonly #stage: Stage;
  readonly #mode: RunMode;
  readonly #driver: RunDriver;
  #phase: 'running' | 'cleaning' | 'done' = 'running';
  #returned = false;
  #hang: Hang | undefined;
  #cap: number;
  #aborted = false;
  readonly #waits: (Pause & { settled: boolean; resume(): void })[] = [];
  #escapes: Escape[] | undefined;
  #stopWatching: (() => void) | undefined;
  #random: Random | undefined;
  #finalizers: Finalizers | undefined;

  constructor(stage: Stage, rules: Rules, chooser: Chooser, mode: RunMode) {
    this.#stage = stage;
    this.#mode = mode;
    this.#cap = rules.maxSteps;
    this.rules = rules;
    this.#driver = new RunDriver(rules, chooser, stage.clock, mode.detailedSteps ?? 0, this);
    this.choices = this.#driver.choices;
    this.rig = new ExploredRig(new World(mode.spy?.(this.#driver) ?? this.#driver, stage.settings));
  }

  get findings(): readonly Finding[] {
    return this.rig.world.ledger.findings;
  }

  /** The number of steps up to the first finding, or of all of them. */
  get steps(): number {
    const [first] = this.findings;
    if (first === undefined) return this.#driver.step;
    return first.kind === this.#hang?.kind ? this.#hang.step : first.step;
  }

  /** The position of the last of those steps, not counting an endless tail of its repeats. */
  get failingAt(): number {
    const { steps } = this;
    const { taken } = this.choices;
    const last = taken.findLastIndex((offer) => offer.step <= steps);
    return Math.min(last, taken.findIndex((offer) => offer.step === steps) + REPEATS_SHOWN);
  }

  get random(): Random {
    return (this.#random ??= new Random(0));
  }

  get finalizers(): Finalizers {
    return (this.#finalizers ??= new Finalizers());
  }

  start(): void {
    const { clock } = this.#stage;
    clock.reset(this);
    if (this.#mode.watched) {
      this.#stopWatching = watchEscapes(
        () => ambient.current?.run === this && this.#waits.length === 0,
        (escape) => (this.#escapes ??= []).push(escape),
      );
    }
    this.#driver.scheduler.start();
  }

  noteArmed(timer: VirtualTimer): void {
    const { scheduler, board } = this.#driver;
    scheduler.timers ??= new TimerOffers(this.#stage.clock, board, this.rig.world);
    scheduler.timers.noteArmed(timer);
  }

  setup(): void {
    const returned = (): void => {
      this.#returned = true;
      this.#driver.noteReturn();
      for (const seam of this.rig.seams) seam.faults.endOutages();
    };
    const threw = (error: unknown): void => {
      this.onError(error);
      returned();
    };
    try {
      Promise.resolve(this.#stage.scenario(this.rig)).then(returned, threw);
    } catch (error) {
      threw(error);
    }
  }

  /** Called at each quiet moment. Returns false once the verdict is in. */
  advance(): boolean | Pause {
    const wait = this.#waits[0];
    if (wait) {
      if (!wait.settled) return wait;
      this.#waits.shift();
      wait.resume();
      return true;
    }
    if (this.#phase !== 'running') return this.#finish();
    if (this.#escapes) this.#recordEscapes(this.#escapes);
    if (this.#aborted || this.usageError) return this.#cleanUp();
    if (this.#hang) return this.#judgeHang(this.#hang);

    const { scheduler, position } = this.#driver;
    if (position >= this.#cap && !this.#extendCap()) {
      this.#hang = endlessRun(this.choices.taken, this.#returned);
    } else if (scheduler.advance()) {
      return true;
    } else if (this.#returned) {
      this.rig.recordLeaks();
      if (this.rules.leftoverTimers === 'fail') scheduler.timers?.recordLeftovers();
      return this.#cleanUp();
    } else {
      this.#hang = standstill(scheduler.step);
    }
    return this.#mode.patient && !this.#returned ? this.#grace() : this.#judgeHang(this.#hang);
  }

  #extendCap(): boolean {
    const { maxSteps } = this.rules;
    const { scheduler, position, board } = this.#driver;
    if (this.#returned && board.ready.length === 0) return true;
    if (this.#cap >= TIMER_ALLOWANCE * maxSteps) return false;
    const awaited = scheduler.timers?.awaitsTimeoutFrom(position - maxSteps / 2) ?? false;
    const justFired =
      this.#cap > maxSteps && (scheduler.timers?.lastTimeoutAt ?? 0) > position - maxSteps;
    if (awaited || justFired) this.#cap += maxSteps;
    return awaited || justFired;
  }

  #grace(): Pause {
    const pending = this.#driver.board.ready.length + this.#stage.clock.size;
    const limitMs = this.madeResource ? GRACE_WITH_RESOURCES_MS : GRACE_MS;
    const until = settlesWithin(new Promise(() => {}), limitMs).then(() => {
      const isStill = pending === this.#driver.board.ready.length + this.#stage.clock.size;
      if (isStill && !this.#returned) return;
      this.#escape(
        'something that the explorer does not control woke the scenario, such as import()',
      );
    });
    return { until, inside: false };
  }

  #judgeHang({ kind, message }: Hang): boolean | Pause {
    this.rig.world.ledger.record(kind, message, stuckActors(this.rig));
    return this.#cleanUp();
  }

  #cleanUp(): boolean | Pause {
    this.#phase = 'cleaning';
    this.#stopWatching?.();
    const cleaning = this.rig.cleanUp();
    // On real time, since the run's clock has stopped.
    return cleaning
      ? { until: settlesWithin(cleaning, CLEANUP_LIMIT_MS), inside: false }
      : this.#finish();
  }

  #finish(): false {
    this.#phase = 'done';
    return false;
  }

  /** Ends the run now, when the search is stopped. */
  abandon(): void | Promise<void> {
    this.#stopWatching?.();
    return this.rig.cleanUp();
  }

  noteEscape(what: string): void {
    if (this.#waits.length > 0) return;
    (this.#escapes ??= []).push({ what, site: captureSite() });
  }

  #recordEscapes(escapes: Escape[]): void {
    for (const escape of escapes) escape.cancel?.();
    const { what, site } = escapes[0]!;
    this.#escapes = undefined;
    this.#escape(`the code started ${what}`, site);
  }

  #escape(what: string, site?: Escape['site']): void {
    const message = `${what}\nPut it behind a backend, or do it before the search.`;
    this.rig.world.ledger.record(
      'escape',
      message,
      site ? [{ role: 'started', origin: { site } }] : [],
    );
    this.#aborted = true;
  }

  noteEndlessImmediates(): void {
    if (!this.#aborted)
      this.#escape('the code loops on a setImmediate that was saved before the search began');
  }

  onError(error: unknown, kind?: string): void {
    if (this.#phase === 'done') return;
    if (error instanceof UsageError) this.usageError ??= error;
    else this.rig.cast.recordThrow(error, undefined, kind);
  }

  onStray(event: StrayEvent, error: unknown): void {
    if (event !== 'rejectionHandled') this.onError(error, kindOfStray(event));
  }

  onSyncLivelock(calls: number): never {
    throw new Misuse('livelock', this.#abortLoop(`made ${count(calls, 'sync call')}`));
  }

  admitsTick(): boolean {
    const ticks = this.#driver.countTick();
    if (ticks % (TICKS_PER_STEP * this.rules.maxSteps) !== 0) return true;
    this.#abortLoop(`queued ${count(ticks, 'tick')}`);
    return false;
  }

  #abortLoop(what: string): string {
    const message = `a loop ${what} without yielding`;
    const evidence = [{ role: 'loop', origin: { site: captureSite() } }];
    if (!this.#aborted) this.rig.world.ledger.record('livelock', message, evidence);
    this.#aborted = true;
    return message;
  }

  /** No step is taken while it is under way, and it is answered at a quiet moment, so time cannot matter. */
  waitFor<T>(work: Promise<T>, inside = false): Promise<T> {
    this.#escapes = undefined;
    return new Promise((resolve) => {
      const settle = (): void => void (wait.settled = true);
      const wait = {
        until: work.then(settle, settle),
        inside,
        settled: false,
        resume: () => resolve(work),
      };
      this.#waits.push(wait);
    });
  }

  queueImmediate(callback: () => void): () => void {
    const { board, scheduler } = this.#driver;
    const { world } = this.rig;
    const origin = world.origin();
    // An immediate sees plain variables, which any other task's step may have changed.
    const probe = { key: 0, version: () => board.foreignSteps(offer.task) };
    const offer = board.addImmediate(() => {
      scheduler.noteRead(offer.task, probe, probe.version());
      world.trace?.add(origin, 'immediate runs');
      if (origin.actor === undefined) callback();
      else world.runAs(origin.actor, callback);
    }, probe);
    return () => board.remove(offer);
  }

  drop(target: object): void {
    for (const registration of this.finalizers.drop(target)) {
      offerFinalizer(registration, this.#driver.board, this.rig.world, (collecting) => {
        this.forcedCollection = true;
        void this.waitFor(collecting, true);
      });
    }
  }
}
