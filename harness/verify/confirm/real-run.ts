/** One execution of a scenario on the real sides. Nothing in it moves unless it is released. */
import { FakeOnly } from '../../core/errors.ts';
import type { Origin } from '../../core/findings.ts';
import type { BaseRig } from '../../core/rig/base-rig.ts';
import type { Machine, NativeCall } from '../../core/seam/machine.ts';
import type { EventSource } from '../../core/seam/pacer.ts';
import { RigState } from '../../core/seam/rig-state.ts';
import type { Seam } from '../../core/seam/seam.ts';
import type { Settings } from '../../core/settings.ts';
import { BaseRun, ExploredRig, type Scenario } from '../../explore/run/base-run.ts';
import type { RunBounds } from '../../explore/run/bounds.ts';
import { VirtualClock, type VirtualTimer } from '../../explore/shims/clock.ts';
import { type ShimContext, within } from '../../explore/shims/context.ts';
import { messageOf, UsageError } from '../../support/errors.ts';
import { RealWeakRef } from '../../support/garbage.ts';
import { realNowMs } from '../../support/real-time.ts';
import { type ForcingHooks, ForcingPacer } from './forcing-pacer.ts';
import type { Matcher } from './matcher.ts';
import { type EventNote, type Expected, namingOf, syncCallNaming } from './recording.ts';
import { Sides } from './sides.ts';

/** Reads beyond the recording's, in one step, that are taken for a real side's slowness. */
const SPARE_READS = 1000;
const TICK_LIMIT = 500_000;

interface RealRunSetup {
  readonly settings: Settings;
  readonly rules: RunBounds;
  readonly machine: Machine;
  readonly epochMs: number;
  /** How long the code may loop without yielding. */
  readonly loopLimitMs: number;
}

export class RealRun extends BaseRun implements ForcingHooks {
  readonly rig: BaseRig;
  readonly pacer: ForcingPacer;
  readonly sides = new Sides();
  /** The clock holds those that are armed. One that has fired must not keep its callback alive. */
  readonly timers = new Map<Expected, WeakRef<VirtualTimer>>();
  /** The events that a side has been let take, and has not finished. */
  readonly untaken = new Set<EventNote>();
  /** What must end before the next step, however long it takes: a wait for a device, say. */
  readonly blockers = new Set<Promise<unknown>>();
  readonly #loopLimitMs: number;
  readonly #matcher: Matcher;
  readonly #shimContext: ShimContext;
  readonly #origins = new WeakMap<VirtualTimer, Origin>();
  #turn = { sinceMs: realNowMs(), calls: 0, spareReads: 0, ticks: 0 };

  constructor(matcher: Matcher, { settings, rules, machine, epochMs, loopLimitMs }: RealRunSetup) {
    super(new VirtualClock(epochMs), rules);
    this.#shimContext = { clock: this.clock, run: this };
    this.#matcher = matcher;
    this.#loopLimitMs = loopLimitMs;
    this.pacer = new ForcingPacer(matcher, this.clock, this);
    const outside: Machine = {
      devices: (wanted, deviceDriver) =>
        within(null, () => this.#open(() => machine.devices(wanted, deviceDriver))),
      deviceFailed: (device, cause) => machine.deviceFailed(device, cause),
      witness: (call, work) => within(null, () => this.#witness(machine, call, work)),
    };
    // The scenario's code might catch the error that a side throws for this.
    const giveUp = (reason: string): void => {
      this.usageError ??= new FakeOnly(`This run cannot be forced on hardware: ${reason}.`);
    };
    this.rig = new ExploredRig(new RigState(this.pacer, settings, rules, outside, giveUp));
    this.clock.reset(this);
  }

  protected get isOver(): boolean {
    return this.rig.state.closed;
  }

  start(scenario: Scenario): void {
    this.inside(() => this.callScenario(scenario));
  }

  protected noteReturn(): void {
    this.pacer.onChange();
  }

  /** Runs the scenario's code, which has had the event loop's turn. */
  inside(work: () => void): void {
    this.#turn = { sinceMs: realNowMs(), calls: 0, spareReads: 0, ticks: 0 };
    try {
      within(this.#shimContext, work);
    } catch (error) {
      this.onError(error);
    }
  }

  override fire(timer: VirtualTimer): void {
    if (timer.isArmed) super.fire(timer);
  }

  protected originOf(timer: VirtualTimer): Origin {
    return this.#origins.get(timer)!;
  }

  take(event: EventNote): void {
    const seam = this.rig.seams.find(({ plan }) => plan.name === event.backend);
    const taking = seam && this.sides.take(seam, event);
    if (!taking) return;
    this.untaken.add(event);
    const taken = taking.catch((error: unknown) => this.onError(error));
    void this.pacer.outside(taken.then(() => this.untaken.delete(event)));
  }

  beforeCall(source: EventSource, sync: boolean): void {
    const seam = this.rig.seams.find(({ side }) => side === source)!;
    this.sides.meet(seam);
    if (!sync) return;
    this.#checkLoop();
    if (this.#matcher.isFollowing) this.#claimSyncCall(seam);
    if (!this.#matcher.isFollowing) this.sides.free([seam]);
  }

  #claimSyncCall({ records, plan }: Seam): void {
    const call = records.at(-1)!;
    const naming = syncCallNaming(plan.name, call);
    const expected = this.#matcher.claim(naming);
    if (expected) {
      this.pacer.expectations.set(call, expected);
      this.pacer.goTo(expected);
      for (const event of expected.events!) this.take(event);
    } else if (!plan.ops.get(call.op)!.declared.readOnly || ++this.#turn.spareReads > SPARE_READS) {
      this.pacer.depart(`${naming.text} came, which on the fakes did not`);
    }
  }

  #checkLoop(): void {
    const turn = this.#turn;
    if (turn.calls++ === 0) turn.sinceMs = realNowMs();
    if (this.#matcher.isFollowing) turn.sinceMs = realNowMs();
    else this.clock.pass(1);
    if (realNowMs() - turn.sinceMs > this.#loopLimitMs) this.breakSyncLoop(turn.calls);
  }

  #witness<T>(machine: Machine, call: NativeCall, work: () => T): T {
    const { backend, what } = call;
    if (what === 'opening') return this.#open(() => machine.witness(call, work));
    if (typeof what === 'string') return machine.witness(call, work);
    const onFake = this.#matcher.isFollowing ? this.pacer.expectations.get(what)?.call : undefined;
    const { plan, parts } = this.rig.seams.find((seam) => seam.plan.name === backend)!;
    const make = parts?.usesTestClock ? (): T => within(this.#shimContext, work) : work;
    if (!onFake || !plan.ops.get(what.op)!.declared.readOnly) return machine.witness(call, make);
    return machine.witness(call, () => this.sides.catchUp(onFake, make) as T);
  }

  /** A side that does not open, or a device that does not come, is no failure of the scenario's. */
  #open<T>(open: () => T): T {
    const refuse = (cause: unknown): void => {
      this.usageError ??=
        cause instanceof UsageError ? cause : new UsageError(messageOf(cause), { cause });
    };
    try {
      const opening = open();
      if (opening instanceof Promise) this.#block(opening.catch(refuse));
      return opening;
    } catch (error) {
      refuse(error);
      throw error;
    }
  }

  #block(work: Promise<unknown>): void {
    this.blockers.add(work);
    void work.finally(() => {
      this.blockers.delete(work);
      this.pacer.onChange();
    });
  }

  noteArmed(timer: VirtualTimer): void {
    if (this.#origins.has(timer)) return;
    this.#origins.set(timer, this.rig.state.origin());
    const expected = this.#matcher.claim(namingOf({ kind: 'timer', timer }));
    if (expected) this.timers.set(expected, new RealWeakRef(timer));
  }

  protected holdImmediate(run: () => void): () => void {
    return this.#matcher.hold(this.#matcher.claim(namingOf({ kind: 'immediate' })), run);
  }

  protected holdFinalizer(run: () => void): () => void {
    return this.#matcher.hold(this.#matcher.claim(namingOf({ kind: 'finalizer' }), true), run);
  }

  /** What it holds is let go as it is released. */
  protected beforeSweep(): void {}

  protected awaitCollection(collecting: Promise<void>): void {
    this.#block(collecting);
  }

  admitsTick(): boolean {
    return ++this.#turn.ticks % TICK_LIMIT !== 0 || this.breakTickLoop(TICK_LIMIT);
  }
}
