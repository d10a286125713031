/** The ways to run a scenario. In hardware mode, a token is confirmed instead of replayed. */
import { kindsOf } from './core/findings.ts';
import type { Machine } from './core/seam/machine.ts';
import { readSettings, type Settings, usesHardware } from './core/settings.ts';
import { decodeToken } from './explore/replay/token.ts';
import type { Scenario } from './explore/run/base-run.ts';
import type { Failure, SearchContext, SearchOutcome } from './explore/search/failure.ts';
import type * as Explorer from './explore/search/index.ts';
import { type ExploreOptions, resolveOptions } from './explore/search/options.ts';
import { fakeMachine } from './hardware/fake-machine.ts';
import { failureOf } from './report/failure.ts';
import { UsageError } from './support/errors.ts';
import { optionsNow } from './support/lazy.ts';
import { checkFields, checkFunction, checkInteger } from './support/schema.ts';
import { printable } from './support/text.ts';
import type { Confirmation, confirmToken } from './verify/confirm/confirm.ts';

export type { Confirmation };

export interface SearchResult {
  /** Every execution of the search, shrinking aside. */
  readonly runs: number;
  /** Whether every schedule within the bounds was covered. */
  readonly exhausted: boolean;
  /** The runs, the bounds that cut off choices, and what was left out, as text. */
  readonly summary: string;
  readonly failure?: Failure;
  /** With `keepGoing`: one for each distinct finding, in the order found. `failure` is the first. */
  readonly failures?: readonly Failure[];
  /** For a token in hardware mode. Unless the real sides passed in its order, `failure` is set. */
  readonly confirmation?: Confirmation;
}

export interface ConfirmOptions {
  /** How long a real side may take over one step. Default: 30 s. */
  readonly patienceMs?: number | undefined;
  readonly signal?: AbortSignal | undefined;
}

const PATIENCE_MS = 30_000;

/** Kept once it is loaded, so that a search inside another is refused before it starts any I/O. */
let explorer: typeof Explorer | undefined;

const forceToken: typeof confirmToken = async (...args) =>
  (await import('./verify/confirm/confirm.ts')).confirmToken(...args);

/** Searches the scenario's schedules and faults, and resolves to what it found. */
export async function check(
  scenario: Scenario,
  options: ExploreOptions = {},
): Promise<SearchResult> {
  return resultOf(await searchOrConfirm(scenario, options, readSettings(), {}));
}

/** Like `check`, but throws a `RigFailure` if a run fails, and prints the summary if none does. */
export async function explore(
  scenario: Scenario,
  options: ExploreOptions = {},
): Promise<SearchResult> {
  return passOrThrow(await searchOrConfirm(scenario, options, readSettings(), {}));
}

/** Makes the one run that the token describes. Rejects with a `TokenError` if that cannot be done. */
export async function replay(scenario: Scenario, token: string): Promise<SearchResult> {
  decodeToken(token);
  return resultOf(await searchOrConfirm(scenario, {}, { ...readSettings(), replay: token }, {}));
}

/**
 * Replays the token on the fakes, and forces that order and those faults on the real sides: on
 * those that `STUNTRIG_MODE` names, or if it names none, on all.
 */
export async function confirm(
  scenario: Scenario,
  token: string,
  options: ConfirmOptions = {},
): Promise<Confirmation> {
  checkFunction('A scenario', scenario);
  checkFields('The third argument of confirm', options, ['patienceMs', 'signal']);
  checkInteger('confirm: patienceMs', options.patienceMs, 1);
  const { patienceMs = PATIENCE_MS, signal } = options;
  if (signal !== undefined && !(signal instanceof AbortSignal)) {
    throw new UsageError('confirm: signal must be an AbortSignal.');
  }
  const given = readSettings();
  const settings: Settings = usesHardware(given)
    ? given
    : { ...given, mode: 'hardware', backendModes: undefined };
  const conditions = { settings, patienceMs, signals: signal ? [signal] : [], machine: undefined };
  return (await forceToken(scenario, token, conditions)).confirmation;
}

/** A search that has not ended, and the test that it says it belongs to. */
export interface RunningSearch {
  readonly hint: SearchContext['hint'];
  /** Its promise never settles after this, since nobody is there to hear. */
  abandon(): Promise<void>;
}

/** A runner looks here when a test ends, for a search that the test did not await. */
export const runningSearches: Set<RunningSearch> = new Set();

/** `machine` gives that of the test which the scenario is in. */
export async function searchOrConfirm(
  scenario: Scenario,
  options: ExploreOptions,
  settings: Settings,
  context: Omit<SearchContext, 'machine'>,
  machine?: () => Machine,
): Promise<SearchOutcome> {
  const stop = new AbortController();
  const signals = [stop.signal, ...(context.signals ?? [])];
  const outcome = begin(scenario, optionsNow(options), settings, { ...context, signals }, machine);
  const running: RunningSearch = {
    hint: context.hint,
    async abandon() {
      stop.abort();
      await outcome.catch(() => {});
    },
  };
  runningSearches.add(running);
  try {
    return await outcome;
  } finally {
    runningSearches.delete(running);
    if (stop.signal.aborted) await new Promise(() => {});
  }
}

async function begin(
  scenario: Scenario,
  options: ExploreOptions,
  settings: Settings,
  context: Omit<SearchContext, 'machine'>,
  machine?: () => Machine,
): Promise<SearchOutcome> {
  if (settings.replay === undefined || !usesHardware(settings)) {
    explorer ??= await import('./explore/search/index.ts');
    return explorer.search(scenario, options, settings, {
      ...context,
      machine: fakeMachine(settings),
    });
  }
  checkFunction('A scenario', scenario);
  resolveOptions(options, settings);
  const signals = [options.signal, ...context.signals!].filter((it) => it !== undefined);
  const conditions = { settings, patienceMs: PATIENCE_MS, signals, machine: machine?.() };
  return forceToken(scenario, settings.replay, conditions, context.hint);
}

export function passOrThrow(outcome: SearchOutcome): SearchResult {
  const { verdicts, summary, report } = outcome;
  if (verdicts[0]) {
    const kinds = kindsOf(verdicts.flatMap(({ findings }) => findings));
    throw failureOf(verdicts[0].findings, report ?? verdicts[0].failure.report, kinds);
  }
  console.log(summary);
  return resultOf(outcome);
}

function resultOf(outcome: SearchOutcome): SearchResult {
  const { verdicts, warnings = [], report, ...result } = outcome;
  for (const warning of warnings) console.warn(`stuntrig: warning: ${printable(warning)}`);
  const failures = verdicts.map(({ failure }) => failure);
  return {
    ...result,
    ...(failures[0] && { failure: failures[0] }),
    ...(report !== undefined && { failures }),
  };
}
