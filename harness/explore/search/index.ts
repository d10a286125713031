import { FakeOnly } from '../../core/errors.ts';
import type { Settings } from '../../core/settings.ts';
import { loadLazySides } from '../../support/lazy.ts';
import { checkFunction } from '../../support/schema.ts';
import { allowing, decodeToken } from '../replay/token.ts';
import type { Scenario } from '../run/base-run.ts';
import { executeRuns } from '../run/run-loop.ts';
import type { SearchContext, SearchOutcome } from './failure.ts';
import { type ExploreOptions, resolveOptions, SEARCH_IS_FAKE_ONLY } from './options.ts';
import { replayScript } from './replay.ts';
import { Search } from './search.ts';
import { logged } from './soak-log.ts';

/** Searches on the fakes or, if the settings have a token, replays it there. */
export async function search(
  scenario: Scenario,
  options: ExploreOptions,
  settings: Settings,
  context: SearchContext,
): Promise<SearchOutcome> {
  checkFunction('A scenario', scenario);
  const resolved = resolveOptions(options, settings);
  if (settings.mode === 'hardware') {
    throw new FakeOnly(`This test cannot run in hardware mode: ${SEARCH_IS_FAKE_ONLY}`);
  }
  const token =
    settings.replay === undefined
      ? undefined
      : allowing(decodeToken(settings.replay), resolved.bounds.allow);
  const signals = [options.signal, ...(context.signals ?? [])].filter((it) => it !== undefined);
  await loadLazySides('fake');
  const execute = (): Promise<SearchOutcome> =>
    executeRuns({ scenario, settings, machine: context.machine }, signals, (setup) =>
      token ? replayScript(setup, token, context) : new Search(setup, resolved, context).script(),
    );
  return settings.soak ? logged(settings.soak.folder, scenario, context.hint, execute) : execute();
}
