/** Turns the pending timers into offers. Timers fire in order, so each offer is a time to go to. */
import type { Origin } from '../core/findings.ts';
import type { World } from '../core/world.ts';
import { siteText } from '../report/text.ts';
import type { VirtualClock, VirtualTimer } from './ambient/clock.ts';
import type { Board } from './board.ts';
import { mixWide } from '../core/hash.ts';
import { Offer } from './offer.ts';
import type { Task } from './task.ts';

/** How often timers may overtake pending steps in one run. Unbounded, no retry would ever end. */
export const OVERTAKES_PER_RUN = 8;
/** How often an interval, or a chain of timers each set by the last, may do so. */
const OVERTAKES_PER_CHAIN = 2;
/** A timer is on offer if it is among the first few, and few enough firings lead up to it. */
const TIMERS_ON_OFFER = 8;
const FIRINGS_ON_THE_WAY = 1000;
const TIMER_ORDER = { scope: 'the order of timers', part: undefined, write: true };

interface Setting {
  readonly id: number;
  readonly position: number;
  readonly task: Task;
  readonly origin: Origin;
  readonly chain: { overtakes: number };
  /** Whether a timer of the same delay set it, as an interval or a polling loop does. */
  readonly recurs: boolean;
}

export class TimerOffers {
  /** The position at which a timeout last fired after a wait of many steps. */
  lastTimeoutAt = 0;
  readonly #clock: VirtualClock;
  readonly #board: Board;
  readonly #world: World;
  readonly #settings = new Map<VirtualTimer, Setting>();
  #overtakes = 0;
  /** The timer that a choice has sent time on its way to. */
  #goal: VirtualTimer | undefined;
  #firing:
    { readonly offer: Offer; readonly setting: Setting; readonly timer: VirtualTimer } | undefined;

  constructor(clock: VirtualClock, board: Board, world: World) {
    this.#clock = clock;
    this.#board = board;
    this.#world = world;
  }

  noteArmed(timer: VirtualTimer): void {
    const board = this.#board;
    // Timers that are due together fire in the order set, so two steps that set one conflict.
    this.#world.driver.touch(TIMER_ORDER);
    const cause = this.#firing?.offer === board.current ? this.#firing : undefined;
    const again = cause?.timer === timer ? cause.setting : undefined;
    this.#settings.set(timer, {
      id: board.nextId(),
      position: board.position,
      task: again?.task ?? board.current.task.child(true),
      origin: again?.origin ?? this.#world.origin(),
      chain: cause?.setting.chain ?? { overtakes: 0 },
      recurs: cause?.timer.delayMs === timer.delayMs,
    });
  }

  /** Those that would keep the process alive. */
  recordLeftovers(): void {
    for (const timer of this.#clock.upcoming) {
      if (!timer.hasRef()) continue;
      const what = `${timer.repeats ? 'an interval' : 'a timer'} of ${timer.delayMs} ms`;
      const evidence = [{ role: 'set', origin: this.#settings.get(timer)!.origin }];
      this.#world.ledger.record('leftover-timer', `${what} was left running`, evidence);
    }
  }

  /** Whether a timeout that was set before that position has yet to fire. */
  awaitsTimeoutFrom(position: number): boolean {
    return this.#clock.upcoming.some(
      (timer) => !timer.repeats && timer.hasRef() && this.#settings.get(timer)!.position < position,
    );
  }

  /** The next firing on the way to the timer that was chosen, if it has not been reached. */
  onTheWay(): Offer | undefined {
    if (this.#goal?.armed === undefined) this.#goal = undefined;
    return this.#goal && this.#offer(this.#goal, false);
  }

  earliest(): Offer {
    return this.#offer(this.#clock.upcoming[0]!, false);
  }

  overtaking(): Offer[] {
    const offers: Offer[] = [];
    if (this.#overtakes >= OVERTAKES_PER_RUN) return offers;
    let shortestPeriodMs = Infinity;
    for (const timer of this.#clock.upcoming.slice(0, TIMERS_ON_OFFER)) {
      if ((timer.dueMs - this.#clock.elapsedMs) / shortestPeriodMs > FIRINGS_ON_THE_WAY) break;
      const { chain } = this.#settings.get(timer)!;
      const recurs = timer.repeats || chain.overtakes > 0;
      if (recurs) shortestPeriodMs = Math.min(shortestPeriodMs, timer.delayMs);
      if (chain.overtakes < OVERTAKES_PER_CHAIN) offers.push(this.#offer(timer, true));
    }
    return offers;
  }

  #offer(goal: VirtualTimer, overtakes: boolean): Offer {
    const next = this.#clock.upcoming[0]!;
    const setting = this.#settings.get(next)!;
    const target = this.#settings.get(goal)!;
    const offer = new Offer(
      'timer',
      goal === next ? '' : 'towards a later one',
      target.task,
      () => {
        if (overtakes) {
          this.#overtakes++;
          target.chain.overtakes++;
        }
        this.#goal = goal === next ? undefined : goal;
        this.#firing = { offer, setting, timer: next };
        this.#fire(next, setting);
      },
    );
    offer.id = goal === next ? setting.id : mixWide(target.id, setting.id % 2 ** 30);
    offer.causes = [setting.position, target.position];
    offer.recurs = setting.recurs && setting.position > this.#board.lastNonTimerAt;
    offer.wakesSleeper = next.isSleep && next.hasRef();
    target.task.housekeeping ||= goal.repeats || !goal.hasRef();
    return offer;
  }

  #fire(timer: VirtualTimer, { origin, position }: Setting): void {
    const world = this.#world;
    if (this.#board.position - position > FIRINGS_ON_THE_WAY)
      this.lastTimeoutAt = this.#board.position;
    this.#settings.delete(timer);
    this.#clock.takeNext();
    if (!world.driver.detailed || world.trace === undefined) return timer.callback();
    const where = origin.site ? ` set at ${siteText(origin.site)}` : '';
    const what = `${timer.repeats ? 'interval' : 'timer'} of ${timer.delayMs} ms`;
    const actor = `the timer${where}`;
    world.trace.add(
      { site: origin.site, actor: timer.isSleep ? origin.actor : actor },
      `${what} fires`,
    );
    world.runAs(actor, timer.callback);
  }
}
