import type { Access, Point, Probe } from '../core/driver.ts';
import { hashText } from '../core/hash.ts';
import type { Task } from './task.ts';

export type OfferKind =
  Point['kind'] | 'event' | 'timer' | 'immediate' | 'finalizer' | 'idle' | 'setup';

/** Tokens store hashes that are seeded with these. */
const KIND_SEEDS: Readonly<Record<OfferKind, number>> = {
  setup: 1,
  start: 2,
  join: 3,
  step: 4,
  word: 5,
  call: 6,
  event: 7,
  timer: 8,
  immediate: 9,
  finalizer: 10,
  idle: 11,
};

export type DrawKind = 'value' | 'fault' | 'event' | 'partner' | 'offset';

/** A choice made within a step. */
export interface Draw {
  readonly kind: DrawKind;
  readonly value: number;
  readonly label: string;
  readonly count: number;
}

/** Something that the scheduler may run next. Once taken, it is the record of that step. */
export class Offer {
  readonly kind: OfferKind;
  readonly name: string;
  /** Whether it could land amid another step's microtasks. Timers and the like never do. */
  readonly canPair: boolean;
  readonly task: Task;
  readonly run: () => void;
  location: string | undefined;
  probe: Probe | undefined;

  /** For `dpor`: the same in every run in which the same step causes it. */
  id = 0;
  /** For `dpor`: the positions in the run of the steps without which it could not happen. */
  causes: readonly number[] | 'all' | undefined;
  accesses: Access[] | undefined;
  /** These two are free for the strategy. */
  rank = -1;
  shape = -1;

  /** Its number in a report. The kit's own steps share the number of the one before. */
  step = 0;
  /** The number of offers that it was picked from. */
  width = 1;
  draws: Draw[] | undefined;
  /** If it was released in the same tick as the step before: how many microtasks later. */
  offset: number | undefined;
  /** Whether it showed its task to be polling, which changes what the scheduler offers. */
  polls = false;
  /** For a poll: whether it was chosen to go on polling while the others wait. */
  persists = false;
  /** For a timer: whether the callback ends somebody's sleep. */
  wakesSleeper = false;
  /** For a timer: whether it only fires again, with nothing but timers since its last firing. */
  recurs = false;

  constructor(kind: OfferKind, name: string, task: Task, run: () => void) {
    this.kind = kind;
    this.name = name;
    this.canPair = kind === 'step' || kind === 'call' || kind === 'word' || kind === 'start';
    this.task = task;
    this.run = run;
  }

  get hash(): number {
    return hashText(this.name, KIND_SEEDS[this.kind]);
  }

  /** Whether a report counts it: it is neither the kit's bookkeeping nor a mere repeat. */
  get isVisible(): boolean {
    return !this.recurs && this.kind !== 'join' && this.kind !== 'idle' && this.kind !== 'setup';
  }
}
