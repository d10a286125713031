/** The `explore` fixture: a search that knows which test it is in. */
import type { TestContext } from 'vitest';
import { passOrThrow, searchOrConfirm, type SearchResult } from '../check.ts';
import { FakeOnly } from '../core/errors.ts';
import { readSettings } from '../core/settings.ts';
import type { Station } from '../core/station.ts';
import { SEARCH_IS_FAKE_ONLY } from '../explore/index.ts';
import type { ExploreOptions } from '../explore/options.ts';
import type { Scenario } from '../explore/run.ts';
import { TokenError } from '../explore/token.ts';

export type Explore = (scenario: Scenario, options?: ExploreOptions) => Promise<SearchResult>;

type Context = Pick<TestContext, 'task' | 'skip' | 'signal' | 'onTestFinished'>;

/** A confirmation runs on the test's own `station`, so that it never waits for the test's devices. */
export function exploreIn(
  { task, skip, signal, onTestFinished }: Context,
  station?: () => Station,
): Explore {
  const hint = { file: task.file.filepath, test: task.fullTestName };
  let replayed = false;
  return async (scenario, options = {}) => {
    const settings = readSettings();
    if (settings.mode === 'hardware' && settings.replay === undefined) skip(SEARCH_IS_FAKE_ONLY);
    try {
      const outcome = await searchOrConfirm(scenario, options, settings, { hint, signal }, station);
      replayed = true;
      return passOrThrow(outcome);
    } catch (error) {
      if (error instanceof FakeOnly) skip(error.message);
      if (!(error instanceof TokenError && error.reason === 'outdated')) throw error;
      // A test may make several searches, and STUNTRIG_REPLAY belongs to only one of them.
      onTestFinished(() => {
        if (!replayed) throw error;
      });
      return { runs: 1, exhausted: false, summary: error.message };
    }
  };
}
