/** The `explore` fixture: a search that knows which test it is in. */
import type { TestContext } from 'vitest';
import { readSettings } from '../core/settings.ts';
import { passOrThrow, search, SEARCH_IS_FAKE_ONLY, type SearchResult } from '../explore/index.ts';
import type { ExploreOptions } from '../explore/options.ts';
import type { Scenario } from '../explore/run.ts';
import { TokenError } from '../explore/token.ts';

export type Explore = (scenario: Scenario, options?: ExploreOptions) => Promise<SearchResult>;

type Context = Pick<TestContext, 'task' | 'skip' | 'signal' | 'onTestFinished'>;

export function exploreIn({ task, skip, signal, onTestFinished }: Context): Explore {
  const hint = { file: task.file.filepath, test: fullName(task) };
  let replayed = false;
  return async (scenario, options = {}) => {
    const settings = readSettings();
    if (settings.mode === 'hardware') skip(SEARCH_IS_FAKE_ONLY);
    try {
      const outcome = await search(scenario, options, settings, { hint, signal });
      replayed = true;
      return passOrThrow(outcome);
    } catch (error) {
      if (!(error instanceof TokenError && error.reason === 'outdated')) throw error;
      // A test may make several searches, and STUNTRIG_REPLAY belongs to only one of them.
      onTestFinished(() => {
        if (!replayed) throw error;
      });
      return { runs: 1, exhausted: false, summary: error.message };
    }
  };
}

/** The text that `vitest -t` matches. */
function fullName(task: Context['task']): string {
  const names = [task.name];
  for (let suite = task.suite; suite; suite = suite.suite) names.unshift(suite.name);
  return names.join(' ');
}
