/** Ways to pick the next step of a sampled run. Each is made for one run, and may read the last. */
import type { Random } from '../../support/random.ts';
import type { Step } from '../run/step.ts';

/** Returns an index below `count`. */
export type Picker = (steps: readonly Step[], count: number) => number;
export type PickerFactory = (random: Random, lastRun: readonly Step[]) => Picker;

export const RANKS = 2 ** 30;

export const uniform: PickerFactory = (random) => (_offers, count) => random.below(count);

/** A number for each step or task of one run, which is 0 until it is set. A `Map` is far slower. */
export class Notes {
  readonly #values: number[] = [];

  get({ serial }: { readonly serial: number }): number {
    return serial < this.#values.length ? this.#values[serial]! : 0;
  }

  set({ serial }: { readonly serial: number }, value: number): number {
    while (this.#values.length <= serial) this.#values.push(0);
    return (this.#values[serial] = value);
  }
}

/** Picks the step of the highest rank. `rankOf` is asked once for each, unless its rank is dropped. */
export class Ranking {
  /** Each step's rank plus 1. */
  readonly #ranks = new Notes();
  readonly #rankOf: (step: Step) => number;

  constructor(rankOf: (step: Step) => number) {
    this.#rankOf = rankOf;
  }

  highest(steps: readonly Step[], count: number): number {
    const ranks = this.#ranks;
    let best = 0;
    let bestRank = 0;
    for (let index = 0; index < count; index++) {
      const step = steps[index]!;
      const rank = ranks.get(step) || ranks.set(step, this.#rankOf(step) + 1);
      if (rank > bestRank) {
        best = index;
        bestRank = rank;
      }
    }
    return best;
  }

  drop(step: Step): void {
    this.#ranks.set(step, 0);
  }
}

/**
 * Burckhardt et al., ASPLOS 2010: tasks get random priorities, and at `depth` − 1 random steps the
 * running task drops below all others. The length of a run is taken from the last one.
 */
export function pct(depth: number): PickerFactory {
  return (random, lastRun) => {
    const changes: number[] = [];
    while (changes.length < depth - 1) changes.push(random.below(lastRun.length));
    const priorities = new Notes();
    const ranking = new Ranking(
      ({ task }) =>
        priorities.get(task) || priorities.set(task, 1 + depth + random.below(RANKS - depth)),
    );
    let picks = 0;
    return (steps, count) => {
      const index = ranking.highest(steps, count);
      const change = changes.indexOf(picks++);
      if (change >= 0) priorities.set(steps[index]!.task, 1 + change);
      return index;
    };
  };
}

/** Yuan et al., CAV 2018: each step gets a random priority, drawn again when a rival has run. */
export const pos: PickerFactory = (random) => {
  const ranking = new Ranking(() => random.below(RANKS));
  return (steps, count) => {
    const index = ranking.highest(steps, count);
    const { location } = steps[index]!;
    if (location === undefined) return index;
    for (const step of steps) if (step.location === location) ranking.drop(step);
    return index;
  };
};

/**
 * Zhao et al., ASPLOS 2025: the accesses to one location are interleaved uniformly, by picking the
 * actor that goes next in proportion to the accesses that it has left. The counts are the last
 * run's; half of the time every step counts as an access.
 */
export const surw: PickerFactory = (random, lastRun) => {
  const location = random.chance(0.5) ? lastRun[random.below(lastRun.length)]?.location : undefined;
  const counts = (step: Step): boolean => location === undefined || step.location === location;
  // One ticket for each access to come; drawing them in a random order is the weighted choice.
  const tickets: number[] = [];
  for (const step of lastRun) {
    if (step.isVisible && counts(step)) tickets.push(step.task.root.key);
  }
  const drawTicket = (): number | undefined => {
    if (tickets.length === 0) return undefined;
    const at = random.below(tickets.length);
    const ticket = tickets[at];
    tickets[at] = tickets[tickets.length - 1]!;
    tickets.pop();
    return ticket;
  };
  let intended = drawTicket();
  return (steps, count) => {
    const first = random.below(count);
    for (let scanned = 0, index = first; scanned < count; scanned++) {
      const step = steps[index]!;
      if (!counts(step)) return index;
      if (step.task.root.key === intended) {
        intended = drawTicket();
        return index;
      }
      if (++index === count) index = 0;
    }
    // The intended actor is blocked, or has fewer accesses than last time.
    intended = drawTicket();
    return first;
  };
};
