/** One execution of a scenario on the fakes, from its first line to its verdict. */
import type { Finding, Origin } from '../../core/findings.ts';
import type { BaseRig } from '../../core/rig/base-rig.ts';
import type { Machine } from '../../core/seam/machine.ts';
import { RigState } from '../../core/seam/rig-state.ts';
import type { Settings } from '../../core/settings.ts';
import { captureSite } from '../../support/call-site.ts';
import { settlesWithin } from '../../support/real-time.ts';
import type { VirtualClock, VirtualTimer } from '../shims/clock.ts';
import { currentRun } from '../shims/context.ts';
import { BaseRun, ExploredRig, type Scenario } from './base-run.ts';
import type { CountedLoops, CutOffs, RunBounds } from './bounds.ts';
import type { Choices, Chooser } from './choices.ts';
import { type Escape, watchEscapes } from './escapes.ts';
import { endlessRun, type Hang, standstill } from './hangs.ts';
import { observed, type RunObserver } from './observer.ts';
import type { Pause } from './quiescence-loop.ts';
import { type RunHooks, RunPacer } from './run-pacer.ts';
import { TimerSteps } from './timer-steps.ts';
import type { WakeFinder } from './wake-finder.ts';

/** What all the runs of one search share. */
export interface RunSetup {
  readonly scenario: Scenario;
  readonly settings: Settings;
  readonly machine: Machine;
  readonly clock: VirtualClock;
}

export interface RunMode {
  /** For how many steps to capture stacks and a trace. */
  readonly detailedSteps?: number;
  /** Whether to look out for real I/O. */
  readonly watched?: boolean;
  /** Whether to wait a moment before calling it a deadlock, in case something real is under way. */
  readonly patient?: boolean;
  readonly observer?: RunObserver;
  readonly leads?: ((finding: Finding) => boolean) | undefined;
  /** In place of `watched`, for the repeat of a run that something unseen may have woken. */
  readonly wakeFinder?: WakeFinder;
}

const CLEANUP_LIMIT_MS = 5000;
const REPEATS_SHOWN = 1000;
/** Ticks in one step, for each step that a run may take, before they count as endless. */
const TICKS_PER_STEP = 50;
const GRACE_MS = 25;
const GRACE_WITH_RESOURCES_MS = 300;
/** While a timeout is still to come, an interval's firings may take this many times the cap. */
const TIMER_ALLOWANCE = 25;

export class Run extends BaseRun implements RunHooks {
  readonly rig: BaseRig;
  readonly choices: Choices;
  /** Whether it made an async resource of Node's, and whether that looked like I/O. */
  madeResource = false;
  mayHaveEscaped = false;
  /** Whether a finalizer's callback could be reached only by a real collection. */
  forcedCollection = false;
  /** Whether `rig.collect` needed a real collection. */
  hasSwept = false;
  /** Picks the finding to lead with, if that is not the first. */
  leads: RunMode['leads'];

  readonly #setup: RunSetup;
  readonly #mode: RunMode;
  readonly #pacer: RunPacer;
  #phase: 'running' | 'cleaning' | 'done' = 'running';
  #hang: Hang | undefined;
  #cap: number;
  #isHalted = false;
  readonly #waits: (Pause & { settled: boolean; resume(): void })[] = [];
  #escapes: Escape[] | undefined;
  #stopWatching: (() => void) | undefined;
  /** For the observer: what to call when each timer fires. */
  #observedTimers: WeakMap<VirtualTimer, () => void> | undefined;

  constructor(setup: RunSetup, bounds: RunBounds, chooser: Chooser, mode: RunMode) {
    super(setup.clock, bounds);
    this.#setup = setup;
    this.#mode = mode;
    this.leads = mode.leads;
    this.#cap = bounds.maxSteps;
    this.#pacer = new RunPacer(bounds, chooser, this, mode.detailedSteps ?? 0, mode.observer);
    this.choices = this.#pacer.choices;
    this.rig = new ExploredRig(new RigState(this.#pacer, setup.settings, bounds, setup.machine));
  }

  protected get isOver(): boolean {
    return this.#phase === 'done';
  }

  get findings(): readonly Finding[] {
    return this.rig.state.ledger.findings;
  }

  get cutOffs(): CutOffs {
    return this.#pacer.parts.cutOffs;
  }

  get loops(): CountedLoops {
    return this.#pacer.parts.loops;
  }

  /** The `op:fault` names that the explorer injected. */
  get faults(): string[] {
    return this.rig.seams.flatMap((seam) => seam.faults.injected);
  }

  /** The same, with one name for those that are one fault at different moments. */
  get causes(): string[] {
    return this.rig.seams.flatMap((seam) => seam.faults.causes);
  }

  /** The finding that its report is about. */
  get lead(): Finding | undefined {
    return (this.leads && this.findings.find(this.leads)) ?? this.findings[0];
  }

  /** The number of steps up to that finding, or of all of them. */
  get steps(): number {
    const { lead } = this;
    if (lead === undefined) return this.#pacer.step;
    return lead.kind === this.#hang?.kind ? this.#hang.step : lead.step;
  }

  /** The position of the last of those steps, not counting an endless tail of its repeats. */
  get failingAt(): number {
    const lastNumber = this.steps;
    const { taken } = this.choices;
    const last = taken.findLastIndex((step) => step.number <= lastNumber);
    return Math.min(last, taken.findIndex((step) => step.number === lastNumber) + REPEATS_SHOWN);
  }

  start(): void {
    this.clock.reset(this);
    this.#stopWatching = this.#mode.wakeFinder?.watch(() => currentRun() === this);
    if (this.#mode.watched) {
      this.#stopWatching = watchEscapes(
        () => currentRun() === this && this.#waits.length === 0,
        (escape) => (this.#escapes ??= []).push(escape),
      );
    }
    this.#pacer.scheduler.start();
  }

  setup(): void {
    this.callScenario(this.#setup.scenario);
  }

  protected noteReturn(): void {
    this.#pacer.noteReturn();
  }

  noteArmed(timer: VirtualTimer): void {
    const { scheduler, parts } = this.#pacer;
    scheduler.timers ??= new TimerSteps(this, parts);
    scheduler.timers.noteArmed(timer);
    scheduler.slowCalls.noteTimers(this.#pacer.accesses);
    const { observer } = this.#mode;
    if (observer === undefined || this.#observedTimers?.has(timer)) return;
    (this.#observedTimers ??= new WeakMap()).set(timer, observer.waiting({ kind: 'timer', timer }));
  }

  noteDisarmed(): void {
    this.#pacer.scheduler.slowCalls.noteTimers(this.#pacer.accesses);
  }

  beforeClockUse(reads: boolean): void {
    const { scheduler } = this.#pacer;
    if (this.#phase !== 'running' || scheduler.draining || scheduler.isFair) {
      scheduler.slowCalls.forget();
    }
    if (!scheduler.slowCalls.beforeUse(reads, this.rig.state)) return;
    scheduler.timers?.noteJump();
    this.#mode.observer?.slowed();
  }

  protected originOf(timer: VirtualTimer): Origin {
    return this.#pacer.scheduler.timers!.originOf(timer);
  }

  override fire(timer: VirtualTimer): void {
    this.clock.passTo(timer.dueMs);
    this.#observedTimers?.get(timer)!();
    super.fire(timer);
  }

  /** Called at each quiet moment. Returns false once the verdict is in. */
  advance(): boolean | Pause {
    this.#mode.observer?.quiet();
    const wait = this.#waits[0];
    if (wait) {
      if (!wait.settled) return wait;
      this.#waits.shift();
      wait.resume();
      return true;
    }
    if (this.#phase !== 'running') return this.#finish();
    if (this.#escapes) this.#recordEscapes(this.#escapes);
    if (this.#isHalted || this.hasLooped || this.usageError) return this.#cleanUp();
    if (this.#hang) return this.#judgeHang(this.#hang);

    const { scheduler, position } = this.#pacer;
    if (position >= this.#cap && !this.#extendCap()) {
      this.#hang = endlessRun(this.choices.taken, this.hasReturned);
    } else if (
      scheduler.advance() ||
      (this.hasReturned && this.awaitsTimers && scheduler.runOn())
    ) {
      return true;
    } else if (this.hasReturned) {
      this.recordLeftovers(this.bounds.leftoverTimers);
      return this.#cleanUp();
    } else {
      this.#hang = standstill(scheduler.step);
    }
    return this.#mode.patient && !this.hasReturned ? this.#grace() : this.#judgeHang(this.#hang);
  }

  #extendCap(): boolean {
    const { maxSteps } = this.bounds;
    const { scheduler, position, readySet } = this.#pacer;
    if (this.hasReturned && readySet.ready.length === 0) return true;
    if (this.#cap >= TIMER_ALLOWANCE * maxSteps) return false;
    const { timers, slowCalls } = scheduler;
    if (timers === undefined) return false;
    const awaited = timers.timeoutFrom(position - maxSteps / 2);
    const justFired = this.#cap > maxSteps && timers.lastTimeoutAt > position - maxSteps;
    // The run may be waiting for a timeout beyond its allowance, or for a time on the clock.
    const reachMs = (this.clock.elapsedMs / position) * (TIMER_ALLOWANCE - 1) * maxSteps;
    const isFar = awaited
      ? awaited.dueMs > reachMs
      : slowCalls.lastReadAt > position - maxSteps / 2;
    const hurries = isFar && !timers.hurries && !justFired && this.bounds.version > 1;
    timers.hurries = hurries || (timers.hurries && awaited !== undefined);
    if (!awaited && !justFired && !hurries) return false;
    this.#cap += maxSteps;
    return true;
  }

  #grace(): Pause {
    const pending = this.#pacer.readySet.ready.length + this.clock.size;
    const limitMs = this.madeResource ? GRACE_WITH_RESOURCES_MS : GRACE_MS;
    const until = settlesWithin(new Promise(() => {}), limitMs).then(() => {
      const isStill = pending === this.#pacer.readySet.ready.length + this.clock.size;
      if (isStill && !this.hasReturned) return;
      this.#escape(
        'something that the explorer does not control woke the scenario, such as import()',
        undefined,
        this.rig.state.modules.advice(),
      );
    });
    return { until, inside: false };
  }

  #judgeHang({ kind, message }: Hang): boolean | Pause {
    this.recordHang(kind, message);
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

  halt(): void {
    this.#isHalted = true;
  }

  #recordEscapes(escapes: Escape[]): void {
    for (const escape of escapes) escape.cancel?.();
    const { what, site, remedy } = escapes[0]!;
    this.#escapes = undefined;
    this.#escape(`the code started ${what}`, site, remedy);
  }

  #escape(what: string, site?: Escape['site'], remedy?: string): void {
    const message = `${what}\n${remedy ?? 'Put it behind a backend, or do it before the search.'}`;
    this.rig.state.ledger.record(
      'escape',
      message,
      site ? [{ role: 'started', origin: { site } }] : [],
    );
    this.#isHalted = true;
  }

  noteEndlessImmediates(): void {
    if (!this.#isHalted)
      this.#escape('the code loops on a setImmediate that was saved before the search began');
  }

  admitsTick(): boolean {
    const ticks = this.#pacer.countTick();
    return ticks % (TICKS_PER_STEP * this.bounds.maxSteps) !== 0 || this.breakTickLoop(ticks);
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

  protected holdImmediate(callback: () => void): () => void {
    const { readySet, scheduler } = this.#pacer;
    const run = observed(this.#mode.observer, { kind: 'immediate' }, callback);
    const step = readySet.addImmediate(() => {
      scheduler.polling.noteRead(step.probe!, step.probe!.version());
      run();
    });
    return () => readySet.remove(step);
  }

  protected holdFinalizer(callback: () => void): () => void {
    const { readySet } = this.#pacer;
    const run = observed(this.#mode.observer, { kind: 'finalizer' }, callback);
    const step = readySet.make('finalizer', '', run, readySet.current.task.child(true));
    readySet.add(step);
    return () => readySet.remove(step);
  }

  protected beforeSweep(): void {
    this.hasSwept = true;
    for (const step of this.choices.taken) step.run = () => {};
    this.#pacer.scheduler.timers?.forgetFired();
  }

  protected awaitCollection(collecting: Promise<void>): void {
    this.forcedCollection = true;
    void this.waitFor(collecting, true);
  }
}
