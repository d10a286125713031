import type { Run } from '../run/run.ts';
import { divergence, type Token } from './token.ts';

/** Where the run left the token's path, as in "at step 3, …", if it did. */
export function describeDivergence(token: Token, run: Run): string | undefined {
  const { taken } = run.choices;
  const at = divergence(token, run.choices.fingerprints());
  if (at === undefined) return undefined;
  if (at < 0) return `at or before step ${taken[token.prints.length - 1]!.number}`;
  const step = taken[at];
  if (step === undefined) return `at step ${taken.at(-1)!.number + 1}, which no longer happens`;
  if (at === 0) return "at step 0, the scenario's start";
  const what = [step.kind, step.location, step.name].filter(Boolean).join(' ');
  return `at step ${step.number + (step.isVisible ? 0 : 1)} (now: ${JSON.stringify(what)})`;
}
