import { RULE_FIELDS, type RuleOptions, rulesFrom } from '../../core/rules.ts';
import type { Settings } from '../../core/settings.ts';
import { UsageError } from '../../support/errors.ts';
import { checkChoice, checkFields, checkInteger, wrongValue } from '../../support/schema.ts';
import { DEFAULT_BOUNDS, type RunBounds } from '../run/bounds.ts';
import type { StrategyName } from '../strategies/index.ts';

export interface ExploreOptions extends RuleOptions {
  /** Default: `auto`. */
  readonly strategy?: StrategyName;
  /** The most runs to make. Default: 10,000, or as many as fit in 2.5 seconds. */
  readonly runs?: number;
  /** Default: `STUNTRIG_SEED`, or else 1. */
  readonly seed?: number;
  /** The most faults in one run; a persistent one counts once. Default: 1. */
  readonly faults?: number;
  /** With `all`, the faults that are opt-in are injected too. A stand-in's `mayFail` still wins. */
  readonly faultSet?: 'default' | 'all';
  /** `race` (the default) lets a timer overtake pending steps; `last` fires it when none is left. */
  readonly timers?: 'race' | 'last';
  /** Whether two steps may land microtasks apart, or how many such pairs a run may have. */
  readonly sameTick?: boolean | number;
  /** How many calls in one run may end just before a timer, or under `strict` long after. Default: 1. */
  readonly slowCalls?: number;
  /** How often in one run timers may overtake pending steps. Default: 8, and 2 for one interval. */
  readonly overtakes?: number;
  /** A task that gets the same answer this many times is polling, and yields. Default: 3. */
  readonly polls?: number;
  /** Goes on after a failure, and gives each distinct finding in `failures`. */
  readonly keepGoing?: boolean;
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

export interface SearchOptions {
  readonly strategy: StrategyName;
  readonly bounds: RunBounds;
  readonly runs: number;
  /** Whether time bounds the search too, since `runs` was not given. */
  readonly isTimed: boolean;
  readonly keepGoing: boolean;
  readonly seed: number;
  readonly shrink: boolean;
  readonly pinned: readonly string[];
}

/** A run keeps a record of each step, of some hundred bytes. */
const STEP_LIMIT = 1_000_000;
const DEFAULT_RUNS = 10_000;

const STRATEGIES: readonly StrategyName[] = ['auto', 'random', 'pct', 'exhaustive', 'dpor'];
// prettier-ignore
const FIELDS = [
  'strategy', 'runs', 'seed', 'faults', 'timers', 'sameTick', 'shrink', 'preemptions', 'maxSteps',
  'leftoverTimers', 'pinned', 'signal', 'faultSet', 'slowCalls', 'overtakes', 'polls', 'keepGoing',
  ...RULE_FIELDS,
];

export function resolveOptions(options: ExploreOptions, settings: Settings): SearchOptions {
  checkOptions(options);
  const { strategy = 'auto', runs, sameTick = true } = options;
  const { shard } = settings;
  const sharesRuns =
    runs !== undefined && shard && strategy !== 'exhaustive' && strategy !== 'dpor';
  return {
    strategy,
    bounds: {
      version: DEFAULT_BOUNDS.version,
      ...rulesFrom(options, settings),
      faultSet: options.faultSet ?? 'default',
      faults: options.faults ?? DEFAULT_BOUNDS.faults,
      timers: options.timers ?? DEFAULT_BOUNDS.timers,
      // Under the assumption that `dpor` makes, an offset of microtasks changes nothing.
      pairs: strategy === 'dpor' ? 0 : Number(sameTick),
      preemptions: options.preemptions ?? DEFAULT_BOUNDS.preemptions,
      maxSteps: options.maxSteps ?? DEFAULT_BOUNDS.maxSteps,
      leftoverTimers: options.leftoverTimers ?? DEFAULT_BOUNDS.leftoverTimers,
      polls: options.polls ?? DEFAULT_BOUNDS.polls,
      overtakes: options.overtakes ?? DEFAULT_BOUNDS.overtakes,
      chainOvertakes: options.overtakes ?? DEFAULT_BOUNDS.chainOvertakes,
      slowCalls: options.slowCalls ?? DEFAULT_BOUNDS.slowCalls,
    },
    runs: sharesRuns ? Math.ceil((runs - shard.index + 1) / shard.count) : (runs ?? DEFAULT_RUNS),
    isTimed: runs === undefined,
    keepGoing: options.keepGoing ?? false,
    seed: options.seed ?? settings.seed ?? 1,
    shrink: options.shrink ?? true,
    pinned: options.pinned ?? [],
  };
}

function checkOptions(options: ExploreOptions): void {
  checkFields("A search's options", options, FIELDS);
  checkChoice('strategy', options.strategy, STRATEGIES);
  checkChoice('timers', options.timers, ['race', 'last']);
  checkChoice('faultSet', options.faultSet, ['default', 'all']);
  checkChoice('shrink', options.shrink, [true, false]);
  checkChoice('leftoverTimers', options.leftoverTimers, ['ignore', 'fail']);
  if (options.runs !== Infinity) checkInteger('runs', options.runs, 1);
  checkInteger('seed', options.seed, Number.MIN_SAFE_INTEGER);
  checkInteger('faults', options.faults, 0);
  checkInteger('slowCalls', options.slowCalls, 0);
  checkInteger('overtakes', options.overtakes, 0);
  checkInteger('polls', options.polls, 2);
  checkChoice('keepGoing', options.keepGoing, [true, false]);
  checkInteger('preemptions', options.preemptions, 0);
  checkInteger('maxSteps', options.maxSteps, 1);
  if ((options.maxSteps ?? 0) > STEP_LIMIT) {
    throw new UsageError(`maxSteps is ${options.maxSteps}, and the limit is ${STEP_LIMIT}.`);
  }
  if (typeof options.sameTick !== 'boolean') checkInteger('sameTick', options.sameTick, 0);
  if (options.pinned !== undefined && !Array.isArray(options.pinned)) {
    throw new UsageError('pinned must be an array of tokens.');
  }
  // Not `instanceof`, since a test's environment may have a class of its own.
  if (options.signal !== undefined && typeof options.signal?.throwIfAborted !== 'function') {
    throw wrongValue('signal', 'an AbortSignal', options.signal);
  }
  if (options.strategy === 'dpor' && options.preemptions !== undefined) {
    throw new UsageError('dpor would miss schedules under a preemption bound: use `exhaustive`.');
  }
}

export const SEARCH_IS_FAKE_ONLY = 'fake only: a search needs the deterministic fakes';
