/**
 * One execution of a scenario, on the fakes or on the real sides. This part runs the scenario's
 * timers, immediates and finalizers, and judges its errors. A subclass decides when each may run.
 */
import { Misuse } from '../../core/errors.ts';
import type { Origin } from '../../core/findings.ts';
import { kindOfStray } from '../../core/rig/actors.ts';
import { BaseRig } from '../../core/rig/base-rig.ts';
import type { Rig } from '../../core/rig/rig.ts';
import { keepContext } from '../../support/async-context.ts';
import { captureSite, siteText } from '../../support/call-site.ts';
import { UsageError } from '../../support/errors.ts';
import { Random } from '../../support/random.ts';
import type { StrayEvent } from '../../support/stray-errors.ts';
import { count } from '../../support/text.ts';
import type { TimerWatcher, VirtualClock, VirtualTimer } from '../shims/clock.ts';
import type { ShimmedRun } from '../shims/context.ts';
import { Finalizers, type Registration } from '../shims/registrations.ts';
import type { RunBounds } from './bounds.ts';
import { stuckActors } from './hangs.ts';
import { refuseOtherRig } from './other-rigs.ts';

export type Scenario = (rig: Rig) => unknown;

const DRAW = { scope: 'the random numbers', part: undefined, write: true };
const READS_WEAKLY = { scope: 'what has been dropped', part: undefined, write: false };
const ENDS_REGISTRATIONS = { ...READS_WEAKLY, write: true };

export class ExploredRig extends BaseRig {
  close(): Promise<void> {
    return Promise.reject(new UsageError('The explorer closes the rig of each run by itself.'));
  }
}

export abstract class BaseRun implements ShimmedRun, TimerWatcher {
  abstract readonly rig: BaseRig;
  readonly clock: VirtualClock;
  readonly bounds: RunBounds;
  /** Whether the scenario's own function has settled. */
  hasReturned = false;
  /** A mistake in the use of the kit, which ends the search instead of being its verdict. */
  usageError: UsageError | undefined;
  /** Whether the code was caught in a loop that does not yield. */
  protected hasLooped = false;
  #undecided: (() => boolean)[] | undefined;
  #random: Random | undefined;
  #finalizers: Finalizers | undefined;

  constructor(clock: VirtualClock, bounds: RunBounds) {
    this.bounds = bounds;
    this.clock = clock;
  }

  abstract noteArmed(timer: VirtualTimer): void;
  abstract admitsTick(): boolean;
  /** Whether the verdict is in, so that later errors no longer count. */
  protected abstract get isOver(): boolean;
  protected abstract originOf(timer: VirtualTimer): Origin;
  /** Each keeps the callback until its turn comes, and returns the way to withdraw it. */
  protected abstract holdImmediate(run: () => void): () => void;
  protected abstract holdFinalizer(run: () => void): () => void;
  /** Nothing else may run until this real garbage collection has ended. */
  protected abstract awaitCollection(collecting: Promise<void>): void;
  protected abstract noteReturn(): void;
  /** A collection is about to run, so the run must let go of what it keeps of the scenario's. */
  protected abstract beforeSweep(): void;

  get random(): Random {
    this.rig.state.pacer.accesses?.touch(DRAW);
    return (this.#random ??= new Random(0));
  }

  get finalizers(): Finalizers {
    const { accesses } = this.rig.state.pacer;
    accesses?.touch(READS_WEAKLY);
    return (this.#finalizers ??= new Finalizers(() => accesses?.touch(ENDS_REGISTRATIONS)));
  }

  runOnWhile(isUndecided: () => boolean): void {
    (this.#undecided ??= []).push(isUndecided);
  }

  /** Whether a backend's verdict depends on the timers that are still pending. */
  protected get awaitsTimers(): boolean {
    return this.clock.size > 0 && this.#undecided?.some((isUndecided) => isUndecided()) === true;
  }

  protected callScenario(scenario: Scenario): void {
    this.rig.state.refuseStranger = refuseOtherRig;
    const returned = (): void => {
      this.hasReturned = true;
      this.noteReturn();
      this.rig.endOutages();
      if (!this.isOver) this.rig.review('returned');
    };
    const threw = (error: unknown): void => {
      this.onError(error);
      returned();
    };
    try {
      Promise.resolve(scenario(this.rig)).then(returned, threw);
    } catch (error) {
      threw(error);
    }
  }

  /** Moves the clock to the timer's time, and runs its callback. */
  fire(timer: VirtualTimer): void {
    const { state } = this.rig;
    const origin = this.originOf(timer);
    this.clock.take(timer);
    if (!state.pacer.detailed || state.trace === undefined) return timer.run();
    const actor = `the timer${origin.site ? ` set at ${siteText(origin.site)}` : ''}`;
    const what = `${timer.repeats ? 'interval' : 'timer'} of ${timer.delayMs} ms fires`;
    state.trace.add(timer.isSleep ? origin : { site: origin.site, actor }, what);
    timer.run(() => state.runAs(actor, timer.callback));
  }

  queueImmediate(callback: () => void): () => void {
    const { state } = this.rig;
    const origin = state.origin();
    const run = keepContext(() => {
      state.trace?.add(origin, 'immediate runs');
      if (origin.actor === undefined) callback();
      else state.runAs(origin.actor, callback);
    });
    return this.holdImmediate(run);
  }

  idle(): Promise<void> {
    return this.rig.state.pacer.idle();
  }

  /** Makes each of the object's finalizers a step that may run from now on. */
  drop(target: object): void {
    for (const registration of this.finalizers.drop(target)) {
      this.#holdFinalizerOf(registration, this.rig.state.origin().site, 'the object dropped');
    }
  }

  /** Waits until all is quiet, collects, and goes on for as long as that makes finalizers run. */
  async collect(site = this.rig.state.origin().site): Promise<void> {
    this.rig.state.pacer.accesses?.touch(READS_WEAKLY);
    await this.idle();
    // Version 1 finalized only dropped objects.
    if (this.bounds.version === 1 || !this.#finalizers?.isWorthSweeping) return;
    this.beforeSweep();
    const due = this.#finalizers.sweep();
    this.rig.state.trace?.add({ ...this.rig.state.origin(false), site }, 'collects garbage');
    for (const registration of due)
      this.#holdFinalizerOf(registration, site, 'an object collected');
    if (due.length > 0) await this.collect(site);
  }

  #holdFinalizerOf(registration: Registration, site: Origin['site'], which: string): void {
    const { state } = this.rig;
    const registry = registration.registry!;
    const withdraw = this.holdFinalizer(() => {
      registration.withdraw = undefined;
      state.trace?.add({ site, actor: 'finalizer' }, `finalizes ${which} at ${siteText(site)}`);
      const collecting = state.runAs('finalizer', () => registration.finalize(registry));
      if (!collecting) return;
      // V8 calls back from a task of its own, which no async context reaches.
      state.unattributed = 'finalizer';
      this.awaitCollection(collecting.finally(() => (state.unattributed = undefined)));
    });
    registration.withdraw = withdraw;
  }

  /** For a run that has ended: its leaks and, if asked, the timers that would keep Node alive. */
  recordLeftovers(timers: 'ignore' | 'fail'): void {
    this.rig.recordLeaks();
    if (timers === 'ignore') return;
    for (const timer of this.clock.upcoming.filter((it) => it.hasRef())) {
      const what = `${timer.repeats ? 'an interval' : 'a timer'} of ${timer.delayMs} ms`;
      const evidence = [{ role: 'set', origin: this.originOf(timer) }];
      this.rig.state.ledger.record('leftover-timer', `${what} was left running`, evidence);
    }
  }

  recordHang(kind: string, message: string): void {
    this.rig.state.ledger.record(kind, message, stuckActors(this.rig));
  }

  /** Throws, which is the only way out of such a loop. */
  breakSyncLoop(calls: number): never {
    throw new Misuse('livelock', this.#recordLoop(`made ${count(calls, 'sync call')}`));
  }

  protected breakTickLoop(ticks: number): false {
    this.#recordLoop(`queued ${count(ticks, 'tick')}`);
    return false;
  }

  #recordLoop(what: string): string {
    const message = `a loop ${what} without yielding`;
    const evidence = [{ role: 'loop', origin: { site: captureSite() } }];
    if (!this.hasLooped) this.rig.state.ledger.record('livelock', message, evidence);
    this.hasLooped = true;
    return message;
  }

  onError(error: unknown, kind?: string): void {
    if (this.isOver) return;
    if (error instanceof UsageError) this.usageError ??= error;
    else this.rig.actors.recordThrow(error, undefined, kind);
  }

  onStray(event: StrayEvent, error: unknown): void {
    if (event !== 'rejectionHandled') this.onError(error, kindOfStray(event));
  }
}
