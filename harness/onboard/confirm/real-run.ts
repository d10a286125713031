/** One execution of a scenario on the real sides. Nothing in it moves unless it is released. */
import type { BaseRig } from '../../core/base-rig.ts';
import type { EventSource } from '../../core/driver.ts';
import { messageOf, Misuse, UsageError } from '../../core/errors.ts';
import type { Origin } from '../../core/findings.ts';
import { realNowMs } from '../../core/real-time.ts';
import type { Seam } from '../../core/seam.ts';
import type { Settings } from '../../core/settings.ts';
import type { NativeCall, Station } from '../../core/station.ts';
import { kindOfStray, type StrayEvent } from '../../core/stray-errors.ts';
import { World } from '../../core/world.ts';
import { type TimerWatcher, VirtualClock, type VirtualTimer } from '../../explore/ambient/clock.ts';
import type { Ambient, AmbientRun } from '../../explore/ambient/current.ts';
import { Finalizers } from '../../explore/ambient/finalizers.ts';
import { Random } from '../../explore/random.ts';
import { ExploredRig, type Scenario } from '../../explore/run.ts';
import { count, siteText } from '../../report/text.ts';
import { ForcingDriver, type ForcingHooks } from './forcing-driver.ts';
import type { Prompter } from './prompter.ts';
import { within } from './scope.ts';
import {
  callbackNaming,
  type Cue,
  type EventNote,
  FINALIZER,
  syncCallNaming,
  timerNaming,
} from './script.ts';
import { Sides } from './sides.ts';

/** Reads beyond the script's, in one step, that are taken for a real side's slowness. */
const SPARE_READS = 1000;
const TICK_LIMIT = 500_000;

interface Setting {
  readonly settings: Settings;
  readonly station: Station;
  readonly epochMs: number;
  /** How long the code may loop without yielding. */
  readonly loopLimitMs: number;
}

export class RealRun implements AmbientRun, ForcingHooks, TimerWatcher {
  readonly rig: BaseRig;
  readonly driver: ForcingDriver;
  readonly clock: VirtualClock;
  readonly sides = new Sides();
  readonly random = new Random(0);
  readonly finalizers = new Finalizers();
  readonly timers = new Map<Cue, VirtualTimer>();
  /** The events that a side has been let take, and has not finished. */
  readonly untaken = new Set<EventNote>();
  /** What must end before the next step, however long it takes: a wait for a device, say. */
  readonly blockers = new Set<Promise<unknown>>();
  hasReturned = false;
  /** A mistake in the use of the kit, such as a missing library, which is no verdict. */
  usageError: UsageError | undefined;
  readonly #loopLimitMs: number;
  readonly #prompter: Prompter;
  readonly #ambient: Ambient;
  readonly #origins = new WeakMap<VirtualTimer, Origin>();
  #turn = { sinceMs: realNowMs(), calls: 0, spareReads: 0, ticks: 0 };

  constructor(prompter: Prompter, { settings, station, epochMs, loopLimitMs }: Setting) {
    this.clock = new VirtualClock(epochMs);
    this.#ambient = { clock: this.clock, run: this };
    this.#prompter = prompter;
    this.#loopLimitMs = loopLimitMs;
    this.driver = new ForcingDriver(prompter, this.clock, this);
    const outside: Station = {
      devices: (wanted, driver) =>
        within(null, () => this.#open(() => station.devices(wanted, driver))),
      deviceFailed: (device, cause) => station.deviceFailed(device, cause),
      witness: (call, work) => within(null, () => this.#witness(station, call, work)),
    };
    this.rig = new ExploredRig(new World(this.driver, settings, undefined, outside));
    this.clock.reset(this);
  }

  start(scenario: Scenario): void {
    const returned = (): void => {
      this.hasReturned = true;
      for (const seam of this.rig.seams) seam.faults.endOutages();
      this.driver.onChange();
    };
    this.inside(() => {
      void new Promise((resolve) => resolve(scenario(this.rig)))
        .catch((error: unknown) => this.#onError(error))
        .then(returned);
    });
  }

  /** Runs the scenario's code, which has had the event loop's turn. */
  inside(work: () => void): void {
    this.#turn = { sinceMs: realNowMs(), calls: 0, spareReads: 0, ticks: 0 };
    try {
      within(this.#ambient, work);
    } catch (error) {
      this.#onError(error);
    }
  }

  fire(timer: VirtualTimer): void {
    if (timer.armed === undefined) return;
    const { world } = this.rig;
    const { site } = this.originOf(timer);
    const actor = `the timer${site ? ` set at ${siteText(site)}` : ''}`;
    this.clock.pass(Math.max(0, timer.dueMs - this.clock.elapsedMs));
    if (timer.repeats) this.clock.arm(timer);
    else this.clock.disarm(timer);
    const what = `${timer.repeats ? 'interval' : 'timer'} of ${timer.delayMs} ms fires`;
    world.trace?.add(timer.isSleep ? this.originOf(timer) : { site, actor }, what);
    world.runAs(actor, timer.callback);
  }

  originOf(timer: VirtualTimer): Origin {
    return this.#origins.get(timer)!;
  }

  take(event: EventNote): void {
    const seam = this.rig.seams.find(({ plan }) => plan.name === event.backend);
    const taking = seam && this.sides.take(seam, event);
    if (!taking) return;
    this.untaken.add(event);
    const taken = taking.catch((error: unknown) => this.#onError(error));
    void this.driver.outside(taken.then(() => this.untaken.delete(event)));
  }

  beforeCall(source: EventSource, sync: boolean): void {
    const seam = this.rig.seams.find(({ port }) => port === source)!;
    this.sides.meet(seam);
    if (!sync) return;
    this.#checkLoop();
    if (this.#prompter.isFollowing) this.#claimSyncCall(seam);
    if (!this.#prompter.isFollowing) this.sides.free([seam]);
  }

  #claimSyncCall({ records, plan }: Seam): void {
    const call = records.at(-1)!;
    const naming = syncCallNaming(plan.name, call);
    const cue = this.#prompter.claim(naming);
    if (cue) {
      this.driver.cues.set(call, cue);
      this.driver.goTo(cue);
      for (const event of cue.events!) this.take(event);
    } else if (!plan.ops.get(call.op)!.declared.readOnly || ++this.#turn.spareReads > SPARE_READS) {
      this.driver.depart(`${naming.text} came, which on the fakes did not`);
    }
  }

  #checkLoop(): void {
    const turn = this.#turn;
    if (turn.calls++ === 0) turn.sinceMs = realNowMs();
    if (this.#prompter.isFollowing) turn.sinceMs = realNowMs();
    else this.clock.pass(1);
    if (realNowMs() - turn.sinceMs <= this.#loopLimitMs) return;
    const message = `a loop made ${count(turn.calls, 'sync call')} without yielding`;
    this.#recordLoop(message);
    throw new Misuse('livelock', message);
  }

  #recordLoop(message: string): void {
    const { ledger } = this.rig.world;
    if (ledger.findings.some(({ kind }) => kind === 'livelock')) return;
    ledger.record('livelock', message, [{ role: 'loop', origin: this.rig.world.origin() }]);
  }

  #witness<T>(station: Station, call: NativeCall, work: () => T): T {
    const { backend, what } = call;
    if (what === 'opening') return this.#open(() => station.witness(call, work));
    if (typeof what === 'string') return station.witness(call, work);
    const onFake = this.#prompter.isFollowing ? this.driver.cues.get(what)?.call : undefined;
    const { plan, parts } = this.rig.seams.find((seam) => seam.plan.name === backend)!;
    const make = parts?.usesTestClock ? (): T => within(this.#ambient, work) : work;
    if (!onFake || !plan.ops.get(what.op)!.declared.readOnly) return station.witness(call, make);
    return station.witness(call, () => this.sides.catchUp(onFake, make) as T);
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
      this.driver.onChange();
    });
  }

  noteArmed(timer: VirtualTimer): void {
    if (this.#origins.has(timer)) return;
    this.#origins.set(timer, this.rig.world.origin());
    const cue = this.#prompter.claim(timerNaming(timer.delayMs));
    if (cue) this.timers.set(cue, timer);
  }

  queueImmediate(callback: () => void): () => void {
    const { world } = this.rig;
    const origin = world.origin();
    return this.#prompter.hold(this.#prompter.claim(callbackNaming('immediate')), () => {
      world.trace?.add(origin, 'immediate runs');
      if (origin.actor === undefined) callback();
      else world.runAs(origin.actor, callback);
    });
  }

  drop(target: object): void {
    const { world } = this.rig;
    const { site } = world.origin();
    for (const registration of this.finalizers.drop(target)) {
      const finalize = (): void => {
        const what = `finalizes the object dropped at ${siteText(site)}`;
        world.trace?.add({ site, actor: 'finalizer' }, what);
        const collecting = world.runAs('finalizer', () => registration.finalize());
        if (collecting) this.#block(collecting);
      };
      registration.onWithdraw(this.#prompter.hold(this.#prompter.claim(FINALIZER, true), finalize));
    }
  }

  admitsTick(): boolean {
    if (++this.#turn.ticks <= TICK_LIMIT) return true;
    this.#recordLoop(`a loop queued ${count(TICK_LIMIT, 'tick')} without yielding`);
    this.#turn.ticks = 0;
    return false;
  }

  onStray(event: StrayEvent, error: unknown): void {
    if (event !== 'rejectionHandled') this.#onError(error, kindOfStray(event));
  }

  #onError(error: unknown, kind?: string): void {
    if (this.rig.world.closed) return;
    if (error instanceof UsageError) this.usageError ??= error;
    else this.rig.cast.recordThrow(error, undefined, kind);
  }
}
