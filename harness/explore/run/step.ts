import type { Access } from '../../core/ledger/progress.ts';
import type { Probe, StepRequest } from '../../core/seam/pacer.ts';
import { hashShape, hashText } from '../../support/hash.ts';
import type { Task } from './task.ts';

export type StepKind =
  StepRequest['kind'] | 'event' | 'timer' | 'immediate' | 'finalizer' | 'idle' | 'setup';

/** Tokens store hashes that are seeded with these. */
const KIND_SEEDS: Readonly<Record<StepKind, number>> = {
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

export type DrawKind = 'value' | 'fault' | 'event' | 'partner' | 'offset' | 'slow' | 'stall';

/** A choice made within a step. */
export interface Draw {
  readonly kind: DrawKind;
  readonly value: number;
  readonly label: string;
  readonly count: number;
}

/** Most steps are named like the one before, which saves hashing their text. */
const lastShaped = { name: '', location: '', shape: hashShape('', hashShape('')) };

function shapeOf(name: string, location: string): number {
  if (name !== lastShaped.name || location !== lastShaped.location) {
    lastShaped.name = name;
    lastShaped.location = location;
    lastShaped.shape = hashShape(location, hashShape(name));
  }
  return lastShaped.shape;
}

/** Something that the scheduler may run next. Once taken, it is the record of that step. */
export class Step {
  /** Counts the steps that its run has made, from 0. A strategy can index its own notes by it. */
  readonly serial: number;
  readonly kind: StepKind;
  readonly name: string;
  /** Whether it could land amid another step's microtasks. Timers and the like never do. */
  readonly canPair: boolean;
  readonly task: Task;
  run: () => void;
  location: string | undefined;
  /** What it reads. For a `rig.step` in a polling loop, what that loop reads. */
  probe: Probe | undefined;
  /** The run's count of progress when it was made. */
  progress = 0;

  /** For `dpor`: the same in every run in which the same step causes it. */
  id = 0;
  /** For `dpor`: the positions in the run of the steps without which it could not happen. */
  causes: readonly number[] | 'all' | undefined;
  accesses: Access[] | undefined;

  /** Its number in a report. The kit's own steps share the number of the one before. */
  number = 0;
  /** The number of steps that it was picked from. */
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
  /** For a timer: whether it is a loop's, and was chosen to overtake the pending steps. */
  isBeat = false;
  #shape = -1;

  constructor(serial: number, kind: StepKind, name: string, task: Task, run: () => void) {
    this.serial = serial;
    this.kind = kind;
    this.name = name;
    this.canPair = kind === 'step' || kind === 'call' || kind === 'word' || kind === 'start';
    this.task = task;
    this.run = run;
  }

  get hash(): number {
    return hashText(this.name, KIND_SEEDS[this.kind]);
  }

  /** The same for steps that differ only in their numbers, as those of `worker1` and `worker2` do. */
  get shape(): number {
    if (this.#shape < 0) this.#shape = shapeOf(this.name, this.location ?? '');
    return this.#shape;
  }

  /** Whether a report counts it: it is neither the kit's bookkeeping nor a mere repeat. */
  get isVisible(): boolean {
    return !this.recurs && this.kind !== 'join' && this.kind !== 'idle' && this.kind !== 'setup';
  }
}
