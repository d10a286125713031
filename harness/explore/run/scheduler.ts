/** Decides which steps may run at each quiet moment of a run, and releases what the strategy picks. */
import type { EventSource } from '../../core/seam/pacer.ts';
import type { VirtualClock } from '../shims/clock.ts';
import type { CutOffs, RunBounds } from './bounds.ts';
import type { Choices } from './choices.ts';
import type { RunParts } from './parts.ts';
import { Polling } from './polling.ts';
import type { ReadySet } from './ready-set.ts';
import { SlowCalls } from './slow-calls.ts';
import type { Step } from './step.ts';
import type { TimerSteps } from './timer-steps.ts';

/** The second of a pair lands 0 to 8 microtasks after the first. */
export const OFFSETS = 9;
/** Steps that one task may take in a row while others wait, before the run turns fair. */
const STARVATION_STEPS = 2000;
/** After the scenario's return, timers may take this share of a run's steps, most of them late. */
const RUN_ON_SHARE = 1 / 5;
const PUNCTUAL_SHARE = 1 / 20;

export class Scheduler {
  /** The number of the current step in a report. */
  step = 0;
  /** Once the scenario has returned, what is pending may finish, but only `runOn` fires timers. */
  draining = false;
  /** Whether the run is so long that steps go oldest first, with no more choices. */
  isFair = false;
  /** Made when the first timer is set. */
  timers: TimerSteps | undefined;
  readonly polling: Polling;
  readonly slowCalls: SlowCalls;
  readonly idlers: Step[] = [];

  readonly #bounds: RunBounds;
  readonly #readySet: ReadySet;
  readonly #choices: Choices;
  readonly #clock: VirtualClock;
  readonly #cutOffs: CutOffs;
  readonly #onError: (error: unknown) => void;
  readonly #candidates = { steps: [] as readonly Step[], ordinary: 0, usual: 0 };
  #pairsLeft: number;
  #preemptionsLeft: number;
  #streak = 0;
  #ranOnFrom: number | undefined;

  constructor(parts: RunParts, onError: (error: unknown) => void) {
    this.#bounds = parts.bounds;
    this.#readySet = parts.readySet;
    this.#choices = parts.choices;
    this.#clock = parts.clock;
    this.#cutOffs = parts.cutOffs;
    this.#onError = onError;
    this.#pairsLeft = parts.bounds.pairs;
    this.#preemptionsLeft = parts.bounds.preemptions;
    this.polling = new Polling(parts);
    this.slowCalls = new SlowCalls(parts);
  }

  start(): void {
    this.#begin(this.#readySet.current, 1, false);
    this.#run(this.#readySet.current);
  }

  /** Takes one step, or one pair. Returns false if nothing can run. */
  advance(): boolean {
    const readySet = this.#readySet;
    readySet.refreshEvents();
    if (!readySet.current.polls) readySet.progress++;
    const { polling } = this;
    const poller = polling.hasBegun ? polling.endStep() : undefined;
    const decided = this.#decided();
    if (decided) return this.#takeOnly(decided);
    if (polling.goesOn(poller)) return this.#takePoll(poller);

    const { ready } = readySet;
    const runnable = polling.hasBegun ? polling.withoutSpinning(ready) : ready;
    const hasTimers = this.#clock.size > 0 && !this.draining;
    if (runnable.length === 0) return this.#advanceIdle(hasTimers);

    polling.noteProgress();
    this.isFair ||= this.#isLong();
    // With no more choices, reaching the cap means that the code is stuck.
    if (this.isFair) return this.#advanceFairly(hasTimers);
    this.#cutOffs.polls ||= runnable.length < ready.length;
    return this.#choose(runnable, poller, hasTimers);
  }

  /** Fires the next timer although the scenario has returned. Returns false at the limit. */
  runOn(): boolean {
    const { position } = this.#readySet;
    const { maxSteps } = this.#bounds;
    const share = (position - (this.#ranOnFrom ??= position)) / maxSteps;
    if (share > RUN_ON_SHARE || position > (1 - PUNCTUAL_SHARE) * maxSteps) return false;
    this.timers!.hurries ||= share > PUNCTUAL_SHARE;
    const step = this.timers!.earliest();
    step.causes = 'all';
    return this.#takeOnly(step);
  }

  /** The step that Node's own order, or an earlier choice, leaves no say about. */
  #decided(): Step | undefined {
    const batched = this.#bounds.version > 1 ? this.#readySet.immediates?.restOfBatch : undefined;
    return batched ?? (this.draining ? undefined : this.timers?.decided());
  }

  #isLong(): boolean {
    const { maxSteps, version } = this.#bounds;
    if (this.#readySet.position > maxSteps / 2) return true;
    return this.#streak > STARVATION_STEPS && (version === 1 || this.#streak > maxSteps / 10);
  }

  #choose(runnable: readonly Step[], poller: Step | undefined, hasTimers: boolean): true {
    const { task } = this.#readySet.current;
    let own = runnable.length - 1;
    while (own >= 0 && runnable[own]!.task !== task) own--;
    if (own >= 0 && this.#preemptionsLeft === 0) {
      this.#cutOffs.preemptions ||= runnable.length > 1 || hasTimers;
      return this.#takeOnly(runnable[own]!);
    }

    let steps = runnable;
    if (hasTimers && this.#bounds.timers === 'last') this.#cutOffs.timers = true;
    else if (hasTimers) steps = [...steps, ...this.timers!.overtaking()];
    if (poller && !task.hasPersisted) steps = [...steps, poller];
    const step = this.#pick(steps, runnable.length, Math.max(own, 0));
    if (own >= 0 && step.task !== task) this.#preemptionsLeft--;
    this.#streak = step.task === task && steps.length > 1 ? this.#streak + 1 : 0;
    if (step === poller) {
      step.persists = true;
      this.polling.persist();
      this.polling.noteForced(step);
    }

    this.#begin(step, steps.length, false);
    const partner = step.canPair && step !== poller ? this.#drawPartner(step, runnable) : undefined;
    if (partner) this.#runPair(step, partner);
    else this.#run(step);
    return true;
  }

  /** Nothing is pending but polls, if that: the test's `idle` ends, or else time passes. */
  #advanceIdle(hasTimers: boolean): boolean {
    const [poll] = this.#readySet.ready;
    const step =
      this.idlers.shift() ??
      (poll ? this.#pollOrTimer(poll, hasTimers) : hasTimers && this.timers!.earliest());
    if (!step) return false;
    if (step.kind === 'idle' || (step.kind === 'timer' && this.#bounds.timers === 'last'))
      step.causes = 'all';
    if (step !== poll) return this.#takeOnly(step);
    this.#cutOffs.polls ||= hasTimers || this.#readySet.ready.length > 1;
    // A loop that watches the clock ends because time passes here, and not by counting.
    return this.slowCalls.lastReadAt < 0 ? this.#takePoll(step) : this.#takeOnly(step);
  }

  #advanceFairly(hasTimers: boolean): true {
    const { ready } = this.#readySet;
    this.#cutOffs.length ||= ready.length > 1 || (hasTimers && this.#bounds.timers === 'race');
    return this.#takeOnly(this.#pollOrTimer(ready[0]!, hasTimers, 1));
  }

  #takePoll(poll: Step): true {
    this.polling.noteForced(poll);
    return this.#takeOnly(poll);
  }

  /** A loop takes time, so a deadline that it waits for does arrive. */
  #pollOrTimer(poll: Step, hasTimers: boolean, passMs = this.polling.nextPollMs()): Step {
    const untilDueMs = hasTimers
      ? this.#clock.upcoming[0]!.dueMs - this.#clock.elapsedMs
      : Infinity;
    // Late in a run, time must not be what stops a timer from ending the loop.
    const overdue = this.isFair && this.#readySet.position > 0.75 * this.#bounds.maxSteps;
    if (
      (untilDueMs <= passMs || (overdue && hasTimers)) &&
      this.#readySet.current.kind !== 'timer'
    ) {
      return this.timers!.earliest();
    }
    this.#clock.pass(Math.max(0, Math.min(passMs, untilDueMs)));
    return poll;
  }

  #takeOnly(step: Step): true {
    this.#begin(this.#pick([step], 1, 0), 1, false);
    this.#run(step);
    return true;
  }

  #pick(steps: readonly Step[], ordinary: number, usual: number): Step {
    const candidates = this.#candidates;
    candidates.steps = steps;
    candidates.ordinary = ordinary;
    candidates.usual = usual;
    return this.#choices.pickStep(candidates);
  }

  #begin(step: Step, width: number, sameTick: boolean): void {
    if (step.isVisible) this.step++;
    step.number = this.step;
    this.#choices.noteStep(step, width);
    this.#readySet.begin(step, this.#choices.taken.length - 1, sameTick);
    this.#readySet.remove(step);
    this.#clock.yielded();
    this.slowCalls.noteStep(step, this.timers);
  }

  #run(step: Step): void {
    try {
      step.run();
    } catch (error) {
      this.#onError(error);
    }
  }

  #drawPartner(first: Step, runnable: readonly Step[]): Step | undefined {
    const { ready, unpairable } = this.#readySet;
    if (this.#pairsLeft === 0 || this.#preemptionsLeft === 0) {
      if (ready.length > unpairable) {
        if (this.#pairsLeft === 0) this.#cutOffs.pairs = true;
        else this.#cutOffs.preemptions = true;
      }
      return undefined;
    }
    const partners =
      unpairable > 0 || runnable !== ready
        ? runnable.filter((it) => it.canPair && it !== first)
        : ready;
    const drawn = this.#choices.draw('partner', '', partners.length + 1, partners);
    return drawn === 0 ? undefined : partners[drawn - 1];
  }

  #runPair(first: Step, second: Step): void {
    this.#pairsLeft--;
    this.#preemptionsLeft--;
    second.offset = this.#choices.draw('offset', '', OFFSETS);
    this.#run(first);
    let microtasksLeft = second.offset;
    const land = (): void => {
      if (microtasksLeft-- > 0) return void Promise.resolve().then(land);
      this.#begin(second, 1, true);
      this.#run(second);
    };
    land();
  }

  /** Between two sync calls of one step, a fake's events can happen only by being chosen here. */
  interleaveEvents(source: EventSource, isPolling: boolean): void {
    const { polling } = this;
    if (polling.holdsEvents(isPolling)) return;
    for (let fired = 0; fired < this.#bounds.maxSteps; fired++) {
      const events = source.events().filter((it) => !it.callsBack);
      if (isPolling && events.length === 0) this.#clock.pass(polling.nextPollMs());
      if (events.length === 0) return;
      if (!isPolling || fired > 0) {
        const drawn = this.#choices.draw('event', source.name, events.length + 1);
        if (drawn === 0) return;
        source.fire(events[drawn - 1]!);
        continue;
      }
      // A loop that cannot yield must not be left waiting, unless it persists.
      this.#cutOffs.polls = true;
      if (polling.mayPersistInStep && this.#choices.draw('stall', source.name, 2) === 1) {
        return polling.persistInStep();
      }
      source.fire(events[this.#choices.draw('event', source.name, events.length)]!);
    }
  }
}
