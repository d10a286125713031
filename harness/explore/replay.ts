import { type Outcome, type SearchContext, verdictOf, withDetail } from './failure.ts';
import { Run, type Stage } from './run.ts';
import type { Script } from './session.ts';
import { Follow } from './strategies/follow.ts';
import { divergence, type Token, TokenError } from './token.ts';

/** Stacks are captured for this many steps past those that the token describes. */
const DETAIL_PAST_THE_TOKEN = 2000;

/** One run, with full diagnostics. */
export function* replayScript(
  stage: Stage,
  token: Token,
  { hint }: SearchContext,
): Script<Outcome> {
  const detailedSteps = token.prints.length + DETAIL_PAST_THE_TOKEN;
  const run = new Run(stage, token.rules, new Follow(token.choices), {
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
  const shown = isPastDetail ? yield* withDetail(stage, run) : run;
  const verdict =
    shown.findings.length > 0
      ? verdictOf(shown, shown.findings, { run: 1, hint, replayed: true })
      : undefined;
  return {
    runs: 1,
    exhausted: false,
    summary: `Replayed 1 run, which ${verdict ? 'failed' : 'passed'}.`,
    verdict,
  };
}

/** Where the run left the token's path, as in "at step 3, …", if it did. */
export function describeDivergence(token: Token, run: Run): string | undefined {
  const { taken } = run.choices;
  const at = divergence(token, run.choices.fingerprints());
  if (at === undefined) return undefined;
  if (at < 0) return `at or before step ${taken[token.prints.length - 1]!.step}`;
  const offer = taken[at];
  if (offer === undefined) return `at step ${taken.at(-1)!.step + 1}, which no longer happens`;
  if (at === 0) return "at step 0, the scenario's start";
  const what = [offer.kind, offer.location, offer.name].filter(Boolean).join(' ');
  return `at step ${offer.step + (offer.isVisible ? 0 : 1)} (now: ${JSON.stringify(what)})`;
}
