import { FakeOnly } from '../core/errors.ts';
import { readSettings, type Settings } from '../core/settings.ts';
import { checkFunction } from '../core/usage.ts';
import { failureOf } from '../report/failure.ts';
import type { Failure, Outcome, SearchContext } from './failure.ts';
import { type ExploreOptions, resolveOptions } from './options.ts';
import { replayScript } from './replay.ts';
import type { Scenario } from './run.ts';
import { Search } from './search.ts';
import { perform } from './session.ts';
import { decodeToken } from './token.ts';

export interface SearchResult {
  /** Every execution of the search, shrinking aside. */
  readonly runs: number;
  /** Whether every schedule within the bounds was covered. */
  readonly exhausted: boolean;
  /** The runs, the bounds, and the faults that never fired, as text. */
  readonly summary: string;
  readonly failure?: Failure;
}

export const SEARCH_IS_FAKE_ONLY = 'fake only: a search needs the deterministic fakes';

/** Searches the scenario's schedules and faults, and resolves to what it found. */
export async function check(
  scenario: Scenario,
  options: ExploreOptions = {},
): Promise<SearchResult> {
  return resultOf(await search(scenario, options, readSettings(), {}));
}

/** Like `check`, but throws a `RigFailure` if a run fails, and prints the summary if none does. */
export async function explore(
  scenario: Scenario,
  options: ExploreOptions = {},
): Promise<SearchResult> {
  return passOrThrow(await search(scenario, options, readSettings(), {}));
}

/** Makes the one run that the token describes. Rejects with a `TokenError` if that cannot be done. */
export async function replay(scenario: Scenario, token: string): Promise<SearchResult> {
  decodeToken(token);
  return resultOf(await search(scenario, {}, { ...readSettings(), replay: token }, {}));
}

export async function search(
  scenario: Scenario,
  options: ExploreOptions,
  settings: Settings,
  context: SearchContext,
): Promise<Outcome> {
  checkFunction('A scenario', scenario);
  const resolved = resolveOptions(options, settings);
  if (settings.mode === 'hardware') {
    throw new FakeOnly(`This test cannot run in hardware mode: ${SEARCH_IS_FAKE_ONLY}`);
  }
  const token = settings.replay === undefined ? undefined : decodeToken(settings.replay);
  const signals = [options.signal, context.signal].filter((it) => it !== undefined);
  return perform(scenario, settings, signals, (stage) =>
    token ? replayScript(stage, token, context) : new Search(stage, resolved, context).script(),
  );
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
