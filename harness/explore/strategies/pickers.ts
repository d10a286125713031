/** Ways to pick the next step of a sampled run. Each is made for one run, and may read the last. */
import { hashShape, mix } from '../../core/hash.ts';
import type { Offer } from '../offer.ts';
import type { Random } from '../random.ts';
import type { Task } from '../task.ts';

/** Returns an index below `count`. */
export type Picker = (offers: readonly Offer[], count: number) => number;
export type PickerFactory = (random: Random, lastRun: readonly Offer[]) => Picker;

const RANKS = 2 ** 30;

export const uniform: PickerFactory = (random) => (_offers, count) => random.below(count);

/** The offer of the highest rank. `rankOf` is asked once for each. */
function highest(
  offers: readonly Offer[],
  count: number,
  rankOf: (offer: Offer) => number,
): number {
  let best = 0;
  let bestRank = -1;
  for (let index = 0; index < count; index++) {
    const offer = offers[index]!;
    if (offer.rank < 0) offer.rank = rankOf(offer);
    if (offer.rank > bestRank) {
      best = index;
      bestRank = offer.rank;
    }
  }
  return best;
}

/**
 * Burckhardt et al., ASPLOS 2010: tasks get random priorities, and at `depth` − 1 random steps the
 * running task drops below all others. The length of a run is taken from the last one.
 */
export function pct(depth: number): PickerFactory {
  return (random, lastRun) => {
    const changes: number[] = [];
    while (changes.length < depth - 1) changes.push(random.below(lastRun.length));
    const priorityOf = (task: Task): number =>
      task.priority < 0 ? (task.priority = depth + random.below(RANKS - depth)) : task.priority;
    const rankOf = (offer: Offer): number => priorityOf(offer.task);
    let step = 0;
    return (offers, count) => {
      const index = highest(offers, count, rankOf);
      const change = changes.indexOf(step++);
      if (change >= 0) offers[index]!.task.priority = change;
      return index;
    };
  };
}

/** Yuan et al., CAV 2018: each step gets a random priority, drawn again when a rival has run. */
export const pos: PickerFactory = (random) => {
  const rankOf = (): number => random.below(RANKS);
  return (offers, count) => {
    const index = highest(offers, count, rankOf);
    const { location } = offers[index]!;
    if (location === undefined) return index;
    for (const offer of offers) if (offer.location === location) offer.rank = -1;
    return index;
  };
};

/** What a step does and what its task did before, so that like tasks at a like place are alike. */
function roleOf(offer: Offer): number {
  const { task } = offer;
  const shape = shapeOf(offer);
  return mix(shape === task.lastShape ? task.previousShape : task.lastShape, shape);
}

function shapeOf(offer: Offer): number {
  if (offer.shape < 0) offer.shape = hashShape(offer.location ?? '', hashShape(offer.name));
  return offer.shape;
}

function noteShape(offer: Offer): void {
  const { task } = offer;
  const shape = shapeOf(offer);
  if (shape === task.lastShape) return;
  task.previousShape = task.lastShape;
  task.lastShape = shape;
}

/**
 * Random priorities for roles, not for tasks. A hundred workers that run the same code then stop at
 * the same place together, where a priority for each would need a hundred lucky draws.
 */
export const byRole: PickerFactory = (random) => {
  const salt = random.below(RANKS);
  const rankOf = (offer: Offer): number =>
    (mix(roleOf(offer), salt) & ~0x3ff) | (mix(offer.task.key, salt) & 0x3ff);
  return (offers, count) => {
    const index = highest(offers, count, rankOf);
    noteShape(offers[index]!);
    return index;
  };
};

/** One kind of step is slow: it runs only when nothing else can. The rest go in a random order. */
export const oneSlowKind: PickerFactory = (random, lastRun) => {
  // The shape that a salted hash ranks first is a uniform choice among the distinct ones.
  const salt = random.below(RANKS);
  let slow = -1;
  for (const offer of lastRun) {
    const shape = offer.isVisible ? shapeOf(offer) : slow;
    if (shape !== slow && (slow < 0 || mix(shape, salt) > mix(slow, salt))) slow = shape;
  }
  const rankOf = (offer: Offer): number =>
    random.below(RANKS / 2) + (shapeOf(offer) === slow ? 0 : RANKS / 2);
  return (offers, count) => highest(offers, count, rankOf);
};

/**
 * Zhao et al., ASPLOS 2025: the accesses to one location are interleaved uniformly, by picking the
 * actor that goes next in proportion to the accesses that it has left. The counts are the last
 * run's; half of the time every step counts as an access.
 */
export const surw: PickerFactory = (random, lastRun) => {
  const location = random.chance(0.5) ? lastRun[random.below(lastRun.length)]?.location : undefined;
  const counts = (offer: Offer): boolean => location === undefined || offer.location === location;
  // One ticket for each access to come; drawing them in a random order is the weighted choice.
  const tickets: number[] = [];
  for (const offer of lastRun) {
    if (offer.isVisible && counts(offer)) tickets.push(offer.task.root.key);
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
  return (offers, count) => {
    const first = random.below(count);
    for (let scanned = 0, index = first; scanned < count; scanned++) {
      const offer = offers[index]!;
      if (!counts(offer)) return index;
      if (offer.task.root.key === intended) {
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
