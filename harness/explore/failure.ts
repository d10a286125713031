/** From a failing run to a verdict: confirm it, shrink it, and replay it with full diagnostics. */
import { type FailureKind, type Finding, kindsOf } from '../core/findings.ts';
import type { ReplayHint } from '../report/replay-command.ts';
import { searchReport } from '../report/search-report.ts';
import { shareRun } from '../report/trace/write.ts';
import type { SearchOptions } from './options.ts';
import { Run, type RunMode, type Stage } from './run.ts';
import type { Script } from './session.ts';
import { shrink } from './shrink.ts';
import { Follow } from './strategies/follow.ts';
import { encodeToken, tokenFor } from './token.ts';

export interface Failure {
  /** Of the shrunk run; sorted, each kind once. */
  readonly kinds: readonly FailureKind[];
  /** The run that first failed, from 1. */
  readonly run: number;
  readonly token: string;
  /** The number of steps in the shrunk run, up to its first finding. */
  readonly steps: number;
  readonly report: string;
}

export interface Verdict {
  readonly failure: Failure;
  readonly findings: readonly Finding[];
}

export interface Outcome {
  readonly runs: number;
  readonly exhausted: boolean;
  readonly summary: string;
  readonly verdict: Verdict | undefined;
}

export interface SearchContext {
  readonly hint?: ReplayHint | undefined;
  /** The test runner's, beside any that the options give. */
  readonly signal?: AbortSignal | undefined;
  /** Search on past failures that lack this kind, and fall back on the first of them. */
  readonly wanted?: FailureKind | undefined;
}

/** Where a failure came from. */
export interface Provenance {
  readonly run: number;
  readonly hint: ReplayHint | undefined;
  readonly replayed?: boolean;
}

/** Past the last unusual choice, a token vouches for at most this many steps. */
const PRINTS_PAST_THE_CHOICES = 48;
/** Stacks are captured until shortly after the failing step, since the run may never end. */
const DETAIL_PAST_THE_FAILURE = 200;

export function repeatOf(stage: Stage, run: Run, mode: RunMode): Run {
  return new Run(stage, run.rules, new Follow(run.choices.values), mode);
}

export function* withDetail(stage: Stage, run: Run): Script<Run> {
  const isEndless = run.choices.taken.length >= run.rules.maxSteps;
  const detailedSteps = isEndless ? run.failingAt + DETAIL_PAST_THE_FAILURE : Infinity;
  const detailed = repeatOf(stage, run, { detailedSteps, watched: true });
  yield detailed;
  return detailed;
}

/** The step at which two runs of the same choices parted, if they did. */
export function partingStep(first: Run, second: Run): number | undefined {
  const [a, b] = [first.choices, second.choices];
  const prints = b.fingerprints();
  const at = a.fingerprints().findIndex((print, index) => print !== prints[index]);
  if (at >= 0) return a.taken[at]!.step;
  return b.taken[a.taken.length]?.step;
}

export function nondeterminism(what: string): Finding {
  const causes =
    'Look for state that outlives a run, such as a cache, a counter or a shared object.';
  return { kind: 'nondeterminism', message: `${what}\n${causes}`, evidence: [], step: 0 };
}

export function* diagnose(
  stage: Stage,
  failing: Run,
  options: SearchOptions,
  from: Provenance,
): Script<Verdict> {
  const escaped = (run: Run): boolean => run.findings.some((finding) => finding.kind === 'escape');
  const failsAlike = (a: Run, b: Run): boolean =>
    kindsOf(a.findings).join() === kindsOf(b.findings).join();
  let shortest = failing;
  let detailed = yield* withDetail(stage, failing);
  // Each run that escapes starts real work, so such a failure is not shrunk.
  if (escaped(detailed)) return verdictOf(detailed, detailed.findings, from);
  if (escaped(failing)) return verdictOf(failing, failing.findings, from);

  if (options.shrink && failsAlike(failing, detailed)) {
    shortest = yield* shrink(stage, failing, options.shrinkLimitMs);
    if (shortest !== failing) detailed = yield* withDetail(stage, shortest);
  }
  if (failsAlike(shortest, detailed) || escaped(detailed)) {
    return verdictOf(detailed, detailed.findings, from, options.shrink ? failing.steps : undefined);
  }
  const step = partingStep(shortest, detailed);
  const again =
    detailed.findings.length > 0 ? `gave ${kindsOf(detailed.findings).join(', ')}` : 'passed';
  const where = step === undefined ? '' : `, having diverged at step ${step}`;
  const finding = nondeterminism(
    `a run failed, but with the same choices it then ${again}${where}`,
  );
  return verdictOf(shortest, [finding, ...shortest.findings], from);
}

export function verdictOf(
  run: Run,
  findings: readonly Finding[],
  from: Provenance,
  shrunkFrom?: number,
): Verdict {
  const { taken, values, lastUnusual } = run.choices;
  const prints = run.choices.fingerprints();
  const { steps, failingAt } = run;
  const vouchedFor = Math.min(failingAt, lastUnusual + PRINTS_PAST_THE_CHOICES) + 1;
  const token = encodeToken(tokenFor(run.rules, values, prints.slice(0, vouchedFor)));
  const report = searchReport({
    ...from,
    findings,
    token,
    steps,
    shrunkFrom,
    isOneRuns: run.findings.length > 0,
    trace: run.rig.world.trace,
    offsets: new Map(
      taken.flatMap(({ step, offset }) => (offset === undefined ? [] : [[step, offset]])),
    ),
    faults: run.rig.seams.flatMap((seam) => seam.faults.injected),
  });
  const failure = { kinds: kindsOf(findings), run: from.run, token, steps, report };
  shareRun(findings, failure);
  return { findings, failure };
}
