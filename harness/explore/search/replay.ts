import { describeDivergence } from '../replay/divergence.ts';
import { type Token, TokenError } from '../replay/token.ts';
import { Run, type RunSetup } from '../run/run.ts';
import type { RunScript } from '../run/run-loop.ts';
import { Follow } from '../strategies/follow.ts';
import { type SearchContext, type SearchOutcome, verdictOf, withDetail } from './failure.ts';
import { withEscapeLine } from './hidden-escapes.ts';

/** Stacks are captured for this many steps past those that the token describes. */
const DETAIL_PAST_THE_TOKEN = 2000;

/** One run, with full diagnostics. */
export function* replayScript(
  setup: RunSetup,
  token: Token,
  { hint }: SearchContext,
): RunScript<SearchOutcome> {
  const detailedSteps = token.prints.length + DETAIL_PAST_THE_TOKEN;
  const run = new Run(setup, token.bounds, new Follow(token.choices), {
    detailedSteps,
    watched: true,
    patient: true,
  });
  yield run;
  const where = describeDivergence(token, run);
  if (where) {
    throw new TokenError(
      'outdated',
      `The replay token is outdated: the run diverged ${where}. ` +
        'The code or the scenario has changed since the token was made, so search again.',
    );
  }
  const isPastDetail = run.findings.length > 0 && run.failingAt >= detailedSteps;
  const shown = isPastDetail ? yield* withDetail(setup, run) : run;
  const verdict =
    shown.findings.length > 0
      ? verdictOf(shown, yield* withEscapeLine(setup, shown), { run: 1, hint, replayed: true })
      : undefined;
  return {
    runs: 1,
    exhausted: false,
    summary: `Replayed 1 run, which ${verdict ? 'failed' : 'passed'}.`,
    verdicts: verdict ? [verdict] : [],
  };
}
