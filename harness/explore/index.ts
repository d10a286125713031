import { FakeOnly } from '../core/errors.ts';
import type { Settings } from '../core/settings.ts';
import { checkFunction } from '../core/usage.ts';
import type { Outcome, SearchContext } from './failure.ts';
import { type ExploreOptions, resolveOptions } from './options.ts';
import { replayScript } from './replay.ts';
import type { Scenario } from './run.ts';
import { Search } from './search.ts';
import { perform } from './session.ts';
import { decodeToken } from './token.ts';

export const SEARCH_IS_FAKE_ONLY = 'fake only: a search needs the deterministic fakes';

/** Searches on the fakes or, if the settings have a token, replays it there. */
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
