/** Turns the pending timers into steps. Timers fire in order, so each step is a time to go to. */
import type { Origin } from '../../core/findings.ts';
import type { RigState } from '../../core/seam/rig-state.ts';
import { mixWide } from '../../support/hash.ts';
import type { VirtualClock, VirtualTimer } from '../shims/clock.ts';
import type { BaseRun } from './base-run.ts';
import { COUNTED_TRIES, DEFAULT_BOUNDS } from './bounds.ts';
import type { RunParts } from './parts.ts';
import { growingMs } from './polling.ts';
import type { ReadySet } from './ready-set.ts';
import { Stall } from './stall.ts';
import type { Step } from './step.ts';
import type { Task } from './task.ts';

/** A timeout that has been pending for this many steps is a far one. */
const LONG_WAIT = 1000;
/** A timer that has been pending for this many steps is not part of the loop that is running. */
const SHORT_WAIT = 40;
/** The firings on the way to overtaking timers may take this share of a run's steps. */
const RUSH_SHARE = 1 / 20;
const TIMER_ORDER = { scope: 'the order of timers', part: undefined, write: true };

interface TimerSetting {
  readonly id: number;
  readonly position: number;
  readonly task: Task;
  readonly origin: Origin;
  readonly chain: { overtakes: number };
  /** Whether a timer of the same delay set it, as an interval or a polling loop does. */
  readonly recurs: boolean;
}

export class TimerSteps {
  /** The position at which a timeout last fired after a wait of many steps. */
  lastTimeoutAt = 0;
  /** Whether timers fire ever later, as on a stalled machine, so that the run can reach its end. */
  hurries = false;
  readonly #run: BaseRun;
  readonly #parts: RunParts;
  readonly #clock: VirtualClock;
  readonly #readySet: ReadySet;
  readonly #state: RigState;
  readonly #settings = new WeakMap<VirtualTimer, TimerSetting>();
  #overtakes = 0;
  /** The timer that a choice has sent time on its way to, or to just short of. */
  #goal: { readonly timer: VirtualTimer; readonly isShort: boolean } | undefined;
  /** The firings on the way to goals, and the time that they were late by. */
  #rushed = 0;
  #lateMs = 0;
  /** The timers that are due by then fire at once, since the clock has jumped over them. */
  #overdueMs = -1;
  #stall: Stall | undefined;
  #mayStall: boolean;
  /** Set from the choice of an overtake until the code has reacted to that timer. */
  #isOvertaking = false;
  #firing:
    | { readonly step: Step; readonly setting: TimerSetting; readonly timer: VirtualTimer }
    | undefined;

  constructor(run: BaseRun, parts: RunParts) {
    this.#run = run;
    this.#parts = parts;
    this.#clock = parts.clock;
    this.#readySet = parts.readySet;
    this.#state = run.rig.state;
    this.#mayStall = parts.bounds.version > 1;
  }

  noteArmed(timer: VirtualTimer): void {
    const readySet = this.#readySet;
    // Timers that are due together fire in the order set, so two steps that set one conflict.
    this.#state.pacer.accesses?.touch(TIMER_ORDER);
    const cause = this.#firing?.step === readySet.current ? this.#firing : undefined;
    const again = cause?.timer === timer ? cause.setting : undefined;
    this.#settings.set(timer, {
      id: readySet.nextId(),
      position: readySet.position,
      task: again?.task ?? readySet.current.task.child(true),
      origin: again?.origin ?? this.#state.origin(),
      chain: cause?.setting.chain ?? { overtakes: 0 },
      recurs: cause?.timer.delayMs === timer.delayMs,
    });
  }

  originOf(timer: VirtualTimer): Origin {
    return this.#settings.get(timer)!.origin;
  }

  /** Whether a timer is pending that is neither housekeeping nor a loop's. */
  get hasDeadline(): boolean {
    return this.#clock.upcoming.some((timer) => timer.hasRef() && !this.#isRecurring(timer));
  }

  #isRecurring(timer: VirtualTimer): boolean {
    return timer.repeats || this.#settings.get(timer)!.recurs;
  }

  /** The first timeout that was set before that position and has yet to fire. */
  timeoutFrom(position: number): VirtualTimer | undefined {
    return this.#clock.upcoming.find(
      (timer) => !timer.repeats && timer.hasRef() && this.#settings.get(timer)!.position < position,
    );
  }

  /** Lets go of the last timer to fire, and so of all that its callback refers to. */
  forgetFired(): void {
    this.#firing = undefined;
  }

  noteJump(): void {
    this.#overdueMs = this.#clock.elapsedMs;
  }

  /** The step that an earlier choice has already decided on, if there is one. */
  decided(): Step | undefined {
    const next = this.#clock.upcoming[0];
    const goal = this.#goal;
    if (goal?.timer.isArmed && !(goal.isShort && next!.dueMs >= goal.timer.dueMs)) {
      return this.#towards(goal.timer);
    }
    this.#goal = undefined;
    if (next && next.dueMs <= this.#overdueMs) return this.earliest();
    if (this.#isOvertaking && goal === undefined) this.#offerStall();
    this.#isOvertaking = false;
    return this.#stall && this.#goOnStalling(this.#stall);
  }

  #offerStall(): void {
    const { bounds, choices } = this.#parts;
    const { step, timer } = this.#firing!;
    const goesOn =
      this.#setSince(this.#readySet.position) !== undefined ||
      (timer.isSleep && this.#readySet.ready.some((it) => it.serial > step.serial));
    if (!this.#mayStall || !goesOn) return;
    // The choices are: none, a long one, and once a loop is known to count, each length up to that.
    const { chainOvertakes } = bounds;
    const lengths = chainOvertakes > DEFAULT_BOUNDS.chainOvertakes ? chainOvertakes - 1 : 0;
    const drawn = choices.draw('stall', '', 2 + lengths);
    if (drawn === 0) return;
    const length = drawn === 1 ? Math.max(COUNTED_TRIES, chainOvertakes) + 1 : drawn;
    this.#stall = new Stall(this.#parts, step.serial, length);
    this.#mayStall = false;
  }

  #goOnStalling(stall: Stall): Step | undefined {
    const timer = this.#setSince(stall.firedAt);
    const step = timer ? stall.takeFiring() && this.#towards(timer) : stall.takeStep();
    if (!step) return (this.#stall = undefined);
    if (timer) this.#goal = { timer, isShort: false };
    return step;
  }

  #setSince(position: number): VirtualTimer | undefined {
    return this.#clock.upcoming.find((timer) => this.#settings.get(timer)!.position >= position);
  }

  earliest(): Step {
    return this.#towards(this.#clock.upcoming[0]!);
  }

  overtaking(): Step[] {
    const { bounds, cutOffs } = this.#parts;
    const { upcoming, elapsedMs } = this.#clock;
    const steps: Step[] = [];
    if (this.#immediateFirst()) return steps;
    // A timer may overtake if it is among the first few.
    const considered =
      this.#overtakes < bounds.overtakes ? upcoming.slice(0, bounds.overtakes) : [];
    let shortestPeriodMs = Infinity;
    for (const timer of considered) {
      if (bounds.version === 1 && (timer.dueMs - elapsedMs) / shortestPeriodMs > LONG_WAIT) break;
      const { chain } = this.#settings.get(timer)!;
      const recurs = timer.repeats || chain.overtakes > 0;
      if (recurs) shortestPeriodMs = Math.min(shortestPeriodMs, timer.delayMs);
      if (chain.overtakes < bounds.chainOvertakes) steps.push(this.#stepTowards(timer, true));
    }
    cutOffs.overtakes ||= steps.length < upcoming.length;
    return steps;
  }

  /** The immediate that Node would run before the next timer, if there is one. */
  #immediateFirst(): Step | undefined {
    if (this.#parts.bounds.version === 1) return undefined;
    return this.#readySet.immediates?.before(
      this.#settings.get(this.#clock.upcoming[0]!)!.position,
    );
  }

  #towards(goal: VirtualTimer): Step {
    return this.#immediateFirst() ?? this.#stepTowards(goal, false);
  }

  #stepTowards(goal: VirtualTimer, overtakes: boolean): Step {
    const next = this.#clock.upcoming[0]!;
    const setting = this.#settings.get(next)!;
    const target = this.#settings.get(goal)!;
    const step = this.#readySet.create(
      'timer',
      goal === next ? '' : 'towards a later one',
      target.task,
      () => {
        if (overtakes) this.#beginOvertake(goal, target);
        if (goal === next) this.#goal = undefined;
        this.#firing = { step, setting, timer: next };
        this.#fire(next, setting, goal);
      },
    );
    step.id = goal === next ? setting.id : mixWide(target.id, setting.id % 2 ** 30);
    step.causes = [setting.position, target.position];
    step.recurs = setting.recurs && setting.position > this.#readySet.lastNonTimerAt;
    step.isBeat = (overtakes || this.#isOvertaking) && goal === next && this.#isRecurring(goal);
    step.wakesSleeper = next.isSleep && next.hasRef();
    target.task.housekeeping ||= goal.repeats || !goal.hasRef();
    return step;
  }

  #beginOvertake(timer: VirtualTimer, { chain }: TimerSetting): void {
    this.#overtakes++;
    chain.overtakes++;
    this.#isOvertaking = true;
    // A slow call ends just before the next timer. Behind a loop's timer, a deadline is never that.
    const { bounds, choices } = this.#parts;
    const isBehindLoop = this.#clock.upcoming.some(
      (it) => it.dueMs < timer.dueMs && (it.isSleep || this.#isRecurring(it)),
    );
    const mayStopShort = bounds.slowCalls > 0 && !timer.repeats && isBehindLoop;
    this.#goal = { timer, isShort: mayStopShort && choices.draw('stall', 'short', 2) === 1 };
  }

  #fire(timer: VirtualTimer, setting: TimerSetting, goal: VirtualTimer): void {
    const { position } = this.#readySet;
    const { version, maxSteps } = this.#parts.bounds;
    if (position - setting.position > LONG_WAIT) this.lastTimeoutAt = position;
    if (timer === goal && this.#stall) this.#stall.firedAt = position;
    else if (!timer.isSleep && !this.#isRecurring(timer)) this.#stall?.noteDeadline();

    const isLongRush = timer !== goal && version > 1 && ++this.#rushed > RUSH_SHARE * maxSteps;
    if (isLongRush || this.hurries) this.#beLate(timer, goal);
    this.#run.fire(timer);
  }

  /** The timer fires late, but before any that has been waiting for a while. */
  #beLate(timer: VirtualTimer, goal: VirtualTimer): void {
    const since = this.#readySet.position - SHORT_WAIT;
    const awaited = this.#clock.upcoming.find(
      (it) => it !== timer && (it === goal || this.#settings.get(it)!.position < since),
    );
    const lateMs = growingMs(this.#lateMs);
    this.#lateMs += lateMs;
    this.#parts.cutOffs.hurried = true;
    this.#clock.passTo(Math.min(timer.dueMs + lateMs, (awaited?.dueMs ?? Infinity) - 1));
  }
}
