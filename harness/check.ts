/** The ways to run a scenario. In hardware mode, a token is confirmed instead of replayed. */
import { UsageError } from './core/errors.ts';
import { readSettings, type Settings, usesHardware } from './core/settings.ts';
import type { Station } from './core/station.ts';
import { checkFields, checkFunction, checkInteger } from './core/usage.ts';
import type { Failure, Outcome, SearchContext } from './explore/failure.ts';
import { search } from './explore/index.ts';
import { type ExploreOptions, resolveOptions } from './explore/options.ts';
import type { Scenario } from './explore/run.ts';
import { decodeToken } from './explore/token.ts';
import { type Confirmation, confirmToken } from './onboard/confirm/confirm.ts';
import { failureOf } from './report/failure.ts';

export type { Confirmation };

export interface SearchResult {
  /** Every execution of the search, shrinking aside. */
  readonly runs: number;
  /** Whether every schedule within the bounds was covered. */
  readonly exhausted: boolean;
  /** The runs, the bounds, and the faults that never fired, as text. */
  readonly summary: string;
  readonly failure?: Failure;
  /** For a token in hardware mode. Unless the real sides passed in its order, `failure` is set. */
  readonly confirmation?: Confirmation;
}

export interface ConfirmOptions {
  /** How long a real side may take over one step. Default: 30 s. */
  readonly patienceMs?: number | undefined;
  readonly signal?: AbortSignal | undefined;
}

const PATIENCE_MS = 30_000;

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
  const conditions = { settings, patienceMs, signals: signal ? [signal] : [], station: undefined };
  return (await confirmToken(scenario, token, conditions)).confirmation;
}

/** `station` gives that of the test which the scenario is in. */
export async function searchOrConfirm(
  scenario: Scenario,
  options: ExploreOptions,
  settings: Settings,
  context: SearchContext,
  station?: () => Station,
): Promise<Outcome> {
  if (settings.replay === undefined || !usesHardware(settings)) {
    return search(scenario, options, settings, context);
  }
  checkFunction('A scenario', scenario);
  resolveOptions(options, settings);
  const signals = [options.signal, context.signal].filter((it) => it !== undefined);
  const conditions = { settings, patienceMs: PATIENCE_MS, signals, station: station?.() };
  return confirmToken(scenario, settings.replay, conditions, context.hint);
}

export function passOrThrow(outcome: Outcome): SearchResult {
  const { verdict, summary } = outcome;
  if (verdict) throw failureOf(verdict.findings, verdict.failure.report);
  console.log(summary);
  return resultOf(outcome);
}

function resultOf({ verdict, ...result }: Outcome): SearchResult {
  return verdict ? { ...result, failure: verdict.failure } : result;
}
