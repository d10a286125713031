/** The `explore` fixture: a search that knows which test it is in. */
import type { TestContext } from 'vitest';
import { passOrThrow, runningSearches, searchOrConfirm, type SearchResult } from '../check.ts';
import { FakeOnly } from '../core/errors.ts';
import type { Machine } from '../core/seam/machine.ts';
import { readSettings } from '../core/settings.ts';
import { TokenError } from '../explore/replay/token.ts';
import type { Scenario } from '../explore/run/base-run.ts';
import { type ExploreOptions, SEARCH_IS_FAKE_ONLY } from '../explore/search/options.ts';
import type { ReplayHint } from '../report/replay-command.ts';
import { UsageError } from '../support/errors.ts';
import { realNowMs } from '../support/real-time.ts';
import { withoutStacks } from './without-stacks.ts';

export type Explore = (scenario: Scenario, options?: ExploreOptions) => Promise<SearchResult>;

type ExploreContext = Pick<TestContext, 'task' | 'skip' | 'signal' | 'onTestFinished'>;

const hints = new WeakMap<object, ReplayHint>();

/** One object for each test, by which its searches are known. */
function hintFor(task: TestContext['task']): ReplayHint {
  if (!hints.has(task)) hints.set(task, { file: task.file.filepath, test: task.fullTestName });
  return hints.get(task)!;
}

/** A search that outlives its test could find anything, and the test would stay green. */
export function failUnawaited({
  task,
  signal,
  onTestFinished,
}: Omit<ExploreContext, 'skip'>): void {
  const earlier = [...runningSearches];
  const check = async (): Promise<void> => {
    // Among concurrent tests, only the fixture's searches say whose they are.
    const own = [...runningSearches].filter((it) =>
      it.hint ? it.hint === hints.get(task) : !task.concurrent && !earlier.includes(it),
    );
    await Promise.all(own.map((it) => it.abandon()));
    if (own.length === 0 || signal.aborted || task.result?.state !== 'pass') return;
    throw new UsageError(
      'The test ended while its search was still running. Await the search, or return it.',
    );
  };
  withoutStacks(() => onTestFinished(check, 0));
}

/** A confirmation runs on the test's own `machine`, so that it never waits for the test's devices. */
export function exploreIn(
  { task, skip, signal, onTestFinished }: ExploreContext,
  machine?: () => Machine,
): Explore {
  const hint = hintFor(task);
  // The test's timeout starts a moment later, once all its fixtures are there.
  const testEndMs = task.timeout > 0 ? realNowMs() + task.timeout : undefined;
  const context = { hint, signals: [signal], testEndMs };
  let replayed = false;
  return async (scenario, options = {}) => {
    const settings = readSettings();
    if (settings.mode === 'hardware' && settings.replay === undefined) skip(SEARCH_IS_FAKE_ONLY);
    try {
      const outcome = await searchOrConfirm(scenario, options, settings, context, machine);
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
