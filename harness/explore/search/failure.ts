/** From a failing run to a verdict: confirm it, shrink it, and replay it with full diagnostics. */
import type { FailureKind } from '../../core/errors.ts';
import { type Finding, kindsOf } from '../../core/findings.ts';
import type { Machine } from '../../core/seam/machine.ts';
import type { ReplayHint } from '../../report/replay-command.ts';
import { searchReport } from '../../report/search-report.ts';
import { shareRun } from '../../report/trace/write.ts';
import { realNowMs } from '../../support/real-time.ts';
import { encodeToken, tokenFor } from '../replay/token.ts';
import { Run, type RunMode, type RunSetup } from '../run/run.ts';
import type { RunScript } from '../run/run-loop.ts';
import { Follow } from '../strategies/follow.ts';
import { FRESH_STATE } from './first-run.ts';
import { slowImportIn, withEscapeLine } from './hidden-escapes.ts';
import { Bug } from './identity.ts';
import { detailedStepsFor, shrink } from './shrink.ts';

export interface Failure {
  /** Of the shrunk run; sorted, each kind once. */
  readonly kinds: readonly FailureKind[];
  /** The run that first failed, from 1. */
  readonly run: number;
  readonly token: string;
  /** The number of steps in the shrunk run, up to its first finding. */
  readonly steps: number;
  /** The faults that the explorer injected in the shrunk run, as `op:fault`. */
  readonly faults: readonly string[];
  readonly report: string;
}

export interface SearchVerdict {
  readonly failure: Failure;
  /** The one that the report is about comes first. */
  readonly findings: readonly Finding[];
  /** The run's `causes`. */
  readonly causes: readonly string[];
}

export interface SearchOutcome {
  readonly runs: number;
  readonly exhausted: boolean;
  readonly summary: string;
  /** At most one, unless the search kept going. */
  readonly verdicts: readonly SearchVerdict[];
  /** For a search that kept going: the reports of all its verdicts, as one. */
  readonly report?: string | undefined;
  /** Why a pass says less than the test asked for. */
  readonly warnings?: readonly string[];
}

export interface SearchContext {
  /** What gives a run its devices. */
  readonly machine: Machine;
  readonly hint?: ReplayHint | undefined;
  /** The test runner's, beside any that the options give. */
  readonly signals?: readonly AbortSignal[];
  /** When the test times out, in real time. */
  readonly testEndMs?: number | undefined;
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

export function repeatOf(setup: RunSetup, run: Run, mode: RunMode): Run {
  return new Run(setup, run.bounds, new Follow(run.choices.values), { leads: run.leads, ...mode });
}

export function* withDetail(setup: RunSetup, run: Run): RunScript<Run> {
  const detailed = repeatOf(setup, run, { detailedSteps: detailedStepsFor(run), watched: true });
  yield detailed;
  return detailed;
}

/** The step at which two runs of the same choices parted, if they did. */
export function partingStep(first: Run, second: Run): number | undefined {
  const [a, b] = [first.choices, second.choices];
  const prints = b.fingerprints();
  const at = a.fingerprints().findIndex((print, index) => print !== prints[index]);
  if (at >= 0) return a.taken[at]!.number;
  return b.taken[a.taken.length]?.number;
}

export function nondeterminism(what: string): Finding {
  const causes =
    'Look for state that outlives a run, such as a cache, a counter or a shared object.';
  return {
    kind: 'nondeterminism',
    message: `${what}\n${causes}\n${FRESH_STATE}`,
    evidence: [],
    step: 0,
  };
}

export const hasEscaped = (run: Run): boolean => run.findings.some(({ kind }) => kind === 'escape');

/** `shrinkLimitMs` is undefined if the run is not to be shrunk. */
export function* diagnose(
  setup: RunSetup,
  failing: Run,
  shrinkLimitMs: number | undefined,
  from: Provenance,
): RunScript<SearchVerdict> {
  const failsAlike = (a: Run, b: Run): boolean =>
    kindsOf(a.findings).join() === kindsOf(b.findings).join();
  const first = yield* withDetail(setup, failing);
  // Each run that escapes starts real work, so such a failure is not shrunk.
  if (hasEscaped(first)) return verdictOf(first, yield* withEscapeLine(setup, first), from);
  if (hasEscaped(failing)) return verdictOf(failing, yield* withEscapeLine(setup, failing), from);
  const slowImport = yield* slowImportIn(setup, failing);
  if (slowImport) return verdictOf(failing, [slowImport], from);

  let [shortest, detailed] = [failing, first];
  if (shrinkLimitMs !== undefined && failsAlike(failing, first)) {
    const bug = new Bug(first.lead!, first);
    const deadlineMs = realNowMs() + shrinkLimitMs;
    shortest = yield* shrink(setup, failing, bug, { deadlineMs, detailed: false });
    if (shortest !== failing) detailed = yield* withDetail(setup, shortest);
    if (failsAlike(shortest, detailed) && !detailed.findings.some(bug.is)) {
      // It has slipped to a finding that reads the same, at other lines.
      shortest = detailed = yield* shrink(setup, first, bug, { deadlineMs, detailed: true });
    }
    detailed.leads = bug.is;
  }
  if (failsAlike(shortest, detailed) || hasEscaped(detailed)) {
    const shrunkFrom = shrinkLimitMs === undefined ? undefined : first;
    const { lead, findings } = detailed;
    return verdictOf(detailed, [lead!, ...findings.filter((it) => it !== lead)], from, shrunkFrom);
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
  shrunkFrom?: Run,
): SearchVerdict {
  const { values, lastUnusual } = run.choices;
  const prints = run.choices.fingerprints();
  const { steps, failingAt, faults } = run;
  const vouchedFor = Math.min(failingAt, lastUnusual + PRINTS_PAST_THE_CHOICES) + 1;
  const token = encodeToken(tokenFor(run.bounds, values, prints.slice(0, vouchedFor)));
  const report = searchReport({
    ...from,
    findings,
    token,
    steps,
    shrunkFrom: shrunkFrom?.steps,
    foundAs: shrunkFrom?.lead,
    isOneRuns: run.findings.length > 0,
    trace: run.rig.state.trace,
    offsets: run.choices.offsets(),
    faults,
  });
  const failure = { kinds: kindsOf(findings), run: from.run, token, steps, faults, report };
  shareRun(findings, failure);
  return { findings, failure, causes: run.causes };
}
