/** Decides what is on offer at each quiet moment of a run, and releases what the strategy picks. */
import type { EventSource, Probe } from '../core/driver.ts';
import type { VirtualClock } from './ambient/clock.ts';
import type { Board } from './board.ts';
import type { Choices } from './choices.ts';
import type { Offer } from './offer.ts';
import type { Rules } from './options.ts';
import type { Task } from './task.ts';
import type { TimerOffers } from './timer-offers.ts';

/** The second of a pair lands 0 to 8 microtasks after the first. */
export const OFFSETS = 9;
/** How many more times a polling task may read while the others wait, once in a run. */
const PERSISTENT_POLLS = 128;
/** Steps that one task may take in a row while others wait, before the run turns fair. */
const STARVATION_STEPS = 2000;
const LONGEST_POLL_MS = 60_000;

export class Scheduler {
  /** The number of the current step in a report. */
  step = 0;
  /** Once the scenario has returned, what is pending may finish but no timer fires. */
  draining = false;
  /** Made when the first timer is set. */
  timers: TimerOffers | undefined;
  readonly idlers: Offer[] = [];

  readonly #rules: Rules;
  readonly #board: Board;
  readonly #choices: Choices;
  readonly #clock: VirtualClock;
  readonly #onError: (error: unknown) => void;
  readonly #menu = { offers: [] as readonly Offer[], ordinary: 0, usual: 0 };
  #pairsLeft: number;
  #preemptionsLeft: number;
  #anyPolls = false;
  #persistentPolls = 0;
  /** The virtual time that has passed with everybody polling. */
  #polledMs = 0;
  #streak = 0;
  #fair = false;

  constructor(
    rules: Rules,
    board: Board,
    choices: Choices,
    clock: VirtualClock,
    onError: (error: unknown) => void,
  ) {
    this.#rules = rules;
    this.#board = board;
    this.#choices = choices;
    this.#clock = clock;
    this.#onError = onError;
    this.#pairsLeft = rules.pairs;
    this.#preemptionsLeft = rules.preemptions;
  }

  start(): void {
    this.#begin(this.#board.current, 1, false);
    this.#run(this.#board.current);
  }

  /** Takes one step, or one pair. Returns false if nothing can run. */
  advance(): boolean {
    const board = this.#board;
    board.refreshEvents();
    const hasTimers = this.#clock.size > 0 && !this.draining;
    const rushing = hasTimers ? this.timers!.onTheWay() : undefined;
    if (rushing) return this.#takeOnly(rushing);

    const runnable = this.#anyPolls ? board.ready.filter((it) => !spins(it)) : board.ready;
    const poller = this.#anyPolls
      ? board.ready.find((it) => it.task === board.current.task && spins(it))
      : undefined;
    if (poller && this.#persistentPolls-- > 0) return this.#takeOnly(poller);
    this.#persistentPolls = 0;
    if (runnable.length === 0) return this.#advanceIdle(hasTimers);

    this.#polledMs = 0;
    this.#fair ||= this.#streak > STARVATION_STEPS || board.position > this.#rules.maxSteps / 2;
    // Oldest first, with no more choices, so that reaching the cap means that the code is stuck.
    if (this.#fair) return this.#advanceFairly(hasTimers);
    return this.#choose(runnable, poller, hasTimers);
  }

  #choose(runnable: readonly Offer[], poller: Offer | undefined, hasTimers: boolean): true {
    const { task } = this.#board.current;
    let own = runnable.length - 1;
    while (own >= 0 && runnable[own]!.task !== task) own--;
    if (own >= 0 && this.#preemptionsLeft === 0) return this.#takeOnly(runnable[own]!);

    let offers = runnable;
    if (hasTimers && this.#rules.timers === 'race')
      offers = [...offers, ...this.timers!.overtaking()];
    if (poller && !task.hasPersisted) offers = [...offers, poller];
    const offer = this.#pick(offers, runnable.length, Math.max(own, 0));
    if (own >= 0 && offer.task !== task) this.#preemptionsLeft--;
    this.#streak = offer.task === task && offers.length > 1 ? this.#streak + 1 : 0;
    if (offer === poller) {
      task.hasPersisted = offer.persists = true;
      this.#persistentPolls = PERSISTENT_POLLS;
    }

    this.#begin(offer, offers.length, false);
    const partner =
      offer.canPair && offer !== poller ? this.#drawPartner(offer, runnable) : undefined;
    if (partner) this.#runPair(offer, partner);
    else this.#run(offer);
    return true;
  }

  /** Nothing is pending but polls, if that: the test's `idle` ends, or else time passes. */
  #advanceIdle(hasTimers: boolean): boolean {
    const [poll] = this.#board.ready;
    const offer =
      this.idlers.shift() ??
      (poll ? this.#pollOrTimer(poll, hasTimers) : hasTimers && this.timers!.earliest());
    if (!offer) return false;
    if (offer.kind === 'idle' || (offer.kind === 'timer' && this.#rules.timers === 'last'))
      offer.causes = 'all';
    return this.#takeOnly(offer);
  }

  #advanceFairly(hasTimers: boolean): true {
    return this.#takeOnly(this.#pollOrTimer(this.#board.ready[0]!, hasTimers, 1));
  }

  /** A loop takes time, so a deadline that it waits for does arrive. */
  #pollOrTimer(poll: Offer, hasTimers: boolean, passMs = this.#pollMs()): Offer {
    const untilDueMs = hasTimers
      ? this.#clock.upcoming[0]!.dueMs - this.#clock.elapsedMs
      : Infinity;
    // Late in a run, time must not be what stops a timer from ending the loop.
    const overdue = this.#fair && this.#board.position > 0.75 * this.#rules.maxSteps;
    if ((untilDueMs <= passMs || (overdue && hasTimers)) && this.#board.current.kind !== 'timer') {
      return this.timers!.earliest();
    }
    this.#clock.pass(Math.max(0, Math.min(passMs, untilDueMs)));
    return poll;
  }

  /** Ever longer, so that a deadline of an hour takes some hundred polls. */
  #pollMs(): number {
    const passMs = Math.min(Math.ceil((this.#polledMs + 1) / 8), LONGEST_POLL_MS);
    this.#polledMs += passMs;
    return passMs;
  }

  #takeOnly(offer: Offer): true {
    this.#begin(this.#pick([offer], 1, 0), 1, false);
    this.#run(offer);
    return true;
  }

  #pick(offers: readonly Offer[], ordinary: number, usual: number): Offer {
    const menu = this.#menu;
    menu.offers = offers;
    menu.ordinary = ordinary;
    menu.usual = usual;
    return this.#choices.pickStep(menu);
  }

  #begin(offer: Offer, width: number, sameTick: boolean): void {
    if (offer.isVisible) this.step++;
    offer.step = this.step;
    this.#choices.noteStep(offer, width);
    this.#board.begin(offer, this.#choices.taken.length - 1, sameTick);
    this.#board.remove(offer);
    this.#clock.yielded();
  }

  #run(offer: Offer): void {
    try {
      offer.run();
    } catch (error) {
      this.#onError(error);
    }
  }

  #drawPartner(first: Offer, runnable: readonly Offer[]): Offer | undefined {
    if (this.#pairsLeft === 0 || this.#preemptionsLeft === 0) return undefined;
    const { ready, unpairable } = this.#board;
    const partners =
      unpairable > 0 || this.#anyPolls
        ? runnable.filter((it) => it.canPair && it !== first)
        : ready;
    const drawn = this.#choices.draw('partner', '', partners.length + 1, partners);
    return drawn === 0 ? undefined : partners[drawn - 1];
  }

  #runPair(first: Offer, second: Offer): void {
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

  noteRead(task: Task, probe: Probe, result: unknown): boolean {
    const polls = task.noteRead(probe, result);
    this.#anyPolls ||= polls;
    return polls;
  }

  /** Between two sync calls of one step, a fake's events can happen only by being chosen here. */
  interleaveEvents(source: EventSource, isPolling: boolean): void {
    for (let fired = 0; fired < this.#rules.maxSteps; fired++) {
      const events = source.events();
      if (isPolling && events.length === 0) this.#clock.pass(this.#pollMs());
      if (events.length === 0) return;
      // A loop that cannot yield must not be left waiting.
      const mustFire = isPolling && fired === 0;
      const drawn = this.#choices.draw('event', source.name, events.length + (mustFire ? 0 : 1));
      if (!mustFire && drawn === 0) return;
      source.fire(events[mustFire ? drawn : drawn - 1]!);
    }
  }
}

function spins({ task, probe }: Offer): boolean {
  return probe !== undefined && task.wouldSpin(probe);
}
