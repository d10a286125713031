import type { Rules } from '../../core/rules.ts';

/** All that decides which choices a run offers, and so what a token must carry. */
export interface RunBounds extends Rules {
  /** That of the token format. A run of version 1 offers exactly what its release did. */
  readonly version: 1 | 2;
  readonly faults: number;
  readonly timers: 'race' | 'last';
  readonly pairs: number;
  readonly preemptions: number;
  readonly maxSteps: number;
  readonly leftoverTimers: 'ignore' | 'fail';
  /** A task that has had the same answer this many times is taken to be polling. */
  readonly polls: number;
  /** How often timers may overtake pending steps. Unbounded, no retry would ever end. */
  readonly overtakes: number;
  /** How often one interval, or one chain of timers each set by the last, may do so. */
  readonly chainOvertakes: number;
  readonly slowCalls: number;
}

export const DEFAULT_BOUNDS: RunBounds = {
  version: 2,
  strict: false,
  allow: [],
  faultSet: 'default',
  faults: 1,
  timers: 'race',
  pairs: 1,
  preemptions: Infinity,
  maxSteps: 20_000,
  leftoverTimers: 'ignore',
  polls: 3,
  overtakes: 8,
  chainOvertakes: 2,
  slowCalls: 1,
};

/** A loop that ends by itself within this many tries is no poll, and is searched in full. */
export const COUNTED_TRIES = 32;

/** The bounds that withheld a choice, in one run or in a whole search. */
export class CutOffs {
  faults = false;
  pairs = false;
  preemptions = false;
  timers = false;
  polls = false;
  overtakes = false;
  slowCalls = false;
  /** A recurring timer fired late, so that a far deadline could be reached. */
  hurried = false;
  /** The run was so long that the scheduler made no more choices. */
  length = false;
  /** Without `strict`: the clock could have jumped. */
  jumps = false;

  include(other: CutOffs): void {
    for (const name in other) if (other[name as CutOff]) this[name as CutOff] = true;
  }
}

export type CutOff = Exclude<keyof CutOffs, 'include'>;

/** The tries of the longest loops that were seen to end by themselves, beyond the bounds. */
export interface CountedLoops {
  polls: number;
  timers: number;
}

/** Bounds under which each try of those loops is a place for the others, or none if these are. */
export function widened(bounds: RunBounds, loops: CountedLoops): RunBounds | undefined {
  if (loops.polls <= bounds.polls && loops.timers <= bounds.chainOvertakes) return undefined;
  return {
    ...bounds,
    polls: Math.max(bounds.polls, loops.polls),
    overtakes: Math.max(bounds.overtakes, loops.timers),
    chainOvertakes: Math.max(bounds.chainOvertakes, loops.timers),
  };
}
