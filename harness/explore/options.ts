import { UsageError } from '../core/errors.ts';
import type { Settings } from '../core/settings.ts';
import { checkChoice, checkFields, checkInteger } from '../core/usage.ts';

export type StrategyName = 'auto' | 'random' | 'pct' | 'exhaustive' | 'dpor';

export interface ExploreOptions {
  /** Default: `auto`. */
  readonly strategy?: StrategyName;
  /** The most runs to make. Default: 10,000, or as many as fit in 2.5 seconds. */
  readonly runs?: number;
  /** Default: `STUNTRIG_SEED`, or else 1. */
  readonly seed?: number;
  /** The most faults in one run; a persistent one counts once. Default: 1. */
  readonly faults?: number;
  /** `race` (the default) lets a timer overtake pending steps; `last` fires it when none is left. */
  readonly timers?: 'race' | 'last';
  /** Whether two steps may land microtasks apart, or how many such pairs a run may have. */
  readonly sameTick?: boolean | number;
  /** Default: true. */
  readonly shrink?: boolean;
  /** The most times in one run that a task which could go on is set aside. Default: no bound. */
  readonly preemptions?: number;
  /** A run that takes more steps, though scheduled fairly, is a hang. Default: 20,000. */
  readonly maxSteps?: number;
  /** With `fail`, a timer that would keep the process alive after the run is a failure. */
  readonly leftoverTimers?: 'ignore' | 'fail';
  /** Tokens of past failures. They are run first, so that a regression shows at once. */
  readonly pinned?: readonly string[];
  /** Stops the search, which then rejects with the signal's reason. */
  readonly signal?: AbortSignal;
}

/** All that decides which choices a run offers, and so what a token must carry. */
export interface Rules {
  readonly faults: number;
  readonly timers: 'race' | 'last';
  readonly pairs: number;
  readonly preemptions: number;
  readonly maxSteps: number;
  readonly leftoverTimers: 'ignore' | 'fail';
}

export interface SearchOptions {
  readonly strategy: StrategyName;
  readonly rules: Rules;
  readonly runs: number;
  readonly searchLimitMs: number;
  readonly shrinkLimitMs: number;
  readonly seed: number;
  readonly shrink: boolean;
  readonly pinned: readonly string[];
}

export const DEFAULT_RULES: Rules = {
  faults: 1,
  timers: 'race',
  pairs: 1,
  preemptions: Infinity,
  maxSteps: 20_000,
  leftoverTimers: 'ignore',
};

/** A run keeps a record of each step, of some hundred bytes. */
const STEP_LIMIT = 1_000_000;
const DEFAULT_RUNS = 10_000;
/** With the report, these two fit Vitest's default timeout of 5 seconds. */
const DEFAULT_SEARCH_MS = 2500;
const DEFAULT_SHRINK_MS = 1000;
const LONGEST_SHRINK_MS = 10_000;

const STRATEGIES: readonly StrategyName[] = ['auto', 'random', 'pct', 'exhaustive', 'dpor'];
// prettier-ignore
const FIELDS = [
  'strategy', 'runs', 'seed', 'faults', 'timers', 'sameTick', 'shrink', 'preemptions', 'maxSteps',
  'leftoverTimers', 'pinned', 'signal',
];

export function resolveOptions(options: ExploreOptions, settings: Settings): SearchOptions {
  checkOptions(options);
  const { strategy = 'auto', runs, sameTick = true } = options;
  const { shard } = settings;
  const sharesRuns =
    runs !== undefined && shard && strategy !== 'exhaustive' && strategy !== 'dpor';
  return {
    strategy,
    rules: {
      faults: options.faults ?? DEFAULT_RULES.faults,
      timers: options.timers ?? DEFAULT_RULES.timers,
      // Under the assumption that `dpor` makes, an offset of microtasks changes nothing.
      pairs: strategy === 'dpor' ? 0 : Number(sameTick),
      preemptions: options.preemptions ?? DEFAULT_RULES.preemptions,
      maxSteps: options.maxSteps ?? DEFAULT_RULES.maxSteps,
      leftoverTimers: options.leftoverTimers ?? DEFAULT_RULES.leftoverTimers,
    },
    runs: sharesRuns ? Math.ceil((runs - shard.index + 1) / shard.count) : (runs ?? DEFAULT_RUNS),
    searchLimitMs: runs === undefined ? DEFAULT_SEARCH_MS : Infinity,
    shrinkLimitMs: runs === undefined ? DEFAULT_SHRINK_MS : LONGEST_SHRINK_MS,
    seed: options.seed ?? settings.seed ?? 1,
    shrink: options.shrink ?? true,
    pinned: options.pinned ?? [],
  };
}

function checkOptions(options: ExploreOptions): void {
  checkFields("A search's options", options, FIELDS);
  checkChoice('strategy', options.strategy, STRATEGIES);
  checkChoice('timers', options.timers, ['race', 'last']);
  checkChoice('shrink', options.shrink, [true, false]);
  checkChoice('leftoverTimers', options.leftoverTimers, ['ignore', 'fail']);
  if (options.runs !== Infinity) checkInteger('runs', options.runs, 1);
  checkInteger('seed', options.seed, Number.MIN_SAFE_INTEGER);
  checkInteger('faults', options.faults, 0);
  checkInteger('preemptions', options.preemptions, 0);
  checkInteger('maxSteps', options.maxSteps, 1);
  if ((options.maxSteps ?? 0) > STEP_LIMIT) {
    throw new UsageError(`maxSteps is ${options.maxSteps}, and the limit is ${STEP_LIMIT}.`);
  }
  if (typeof options.sameTick !== 'boolean') checkInteger('sameTick', options.sameTick, 0);
  if (options.pinned !== undefined && !Array.isArray(options.pinned)) {
    throw new UsageError('pinned must be an array of tokens.');
  }
  if (options.strategy === 'dpor' && options.preemptions !== undefined) {
    throw new UsageError('dpor would miss schedules under a preemption bound: use `exhaustive`.');
  }
}
