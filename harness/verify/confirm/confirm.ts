/** Does a failure that was found on the fakes happen on the real sides too? */
import type { CallRecord } from '../../core/declare/stand-in.ts';
import type { FailureKind } from '../../core/errors.ts';
import { kindsOf } from '../../core/findings.ts';
import { decodeToken } from '../../explore/replay/token.ts';
import type { Scenario } from '../../explore/run/base-run.ts';
import type { SearchOutcome } from '../../explore/search/failure.ts';
import { entryText } from '../../report/calls.ts';
import type { ReplayHint } from '../../report/replay-command.ts';
import { type FailureFacts, searchReport } from '../../report/search-report.ts';
import { shareRun } from '../../report/trace/write.ts';
import { UsageError } from '../../support/errors.ts';
import { loadLazySides } from '../../support/lazy.ts';
import { printable, table } from '../../support/text.ts';
import { type Conditions, force, type ForcedRun } from './force.ts';
import { judge, type Judgement, unlikeCalls } from './judge.ts';
import { record, type Recording } from './record.ts';

export interface Confirmation {
  /**
   * `confirmed`: in the fake's order, the real sides failed as the fakes had. `not-reproduced`:
   * in that order they did not. `diverged`: that order could not be kept.
   */
  readonly answer: 'confirmed' | 'not-reproduced' | 'diverged';
  /** For `diverged`: the step, as the report of the search numbers it. */
  readonly step?: number;
  /** All that the run on the real sides found. */
  readonly kinds: readonly FailureKind[];
  readonly report: string;
}

const SHOWN_DIFFERENCES = 3;
/** These are verdicts on a search, and say nothing that a real side could bear out. */
const UNCONFIRMABLE = new Set<FailureKind>(['escape', 'nondeterminism']);

/** As the outcome of a replay, it fails unless the real sides kept the order and passed. */
export async function confirmToken(
  scenario: Scenario,
  token: string,
  conditions: Conditions,
  hint?: ReplayHint,
): Promise<SearchOutcome & { readonly confirmation: Confirmation }> {
  await loadLazySides('fake', 'real');
  const recording = await record(
    scenario,
    decodeToken(token),
    conditions.settings,
    conditions.signals,
  );
  const { kind } = recording.run.findings.find((it) => UNCONFIRMABLE.has(it.kind)) ?? {};
  if (kind !== undefined) {
    throw new UsageError(`This token's run fails as ${kind}, so it has no order to force.`);
  }
  const forced = await force(scenario, recording, conditions);
  const judgement = judge(recording, forced);
  const { answer, step, headline } = judgement;
  const real = [...forced.run.rig.state.ledger.findings];
  const steps = answer === 'confirmed' ? recording.run.steps : (step ?? real[0]?.step ?? 0);
  const report = reportOf(recording, forced, judgement, { findings: real, steps, token, hint });

  const diverged = { kind: 'diverged', message: headline, evidence: [], step: steps };
  const findings = answer === 'diverged' ? [diverged] : real;
  const failure = {
    kinds: kindsOf(findings),
    run: 1,
    token,
    steps,
    faults: recording.run.faults,
    report,
  };
  shareRun(findings, failure);
  return {
    runs: 1,
    exhausted: false,
    summary: report,
    verdicts: findings.length > 0 ? [{ findings, failure, causes: recording.run.causes }] : [],
    confirmation: { answer, ...(step !== undefined && { step }), kinds: kindsOf(real), report },
  };
}

function reportOf(
  recording: Recording,
  forced: ForcedRun,
  { answer, step, headline }: Judgement,
  facts: Pick<FailureFacts, 'findings' | 'steps' | 'token' | 'hint'>,
): string {
  const { state, seams } = forced.run.rig;
  const kinds = kindsOf(facts.findings).join(', ');
  const paragraphs = [printable(headline)];
  if (answer !== 'confirmed') paragraphs.push(...differences(recording, forced, step));
  if (answer === 'diverged') {
    const ending = kinds ? `found: ${printable(kinds)}` : 'passed';
    paragraphs.push(`Left to go on in its own order, the run ${ending}.`);
  } else if (kinds) {
    paragraphs.push(
      searchReport({
        ...facts,
        run: 1,
        replayed: true,
        isOneRuns: true,
        shrunkFrom: undefined,
        trace: state.trace,
        offsets: recording.run.choices.offsets(),
        faults: seams.flatMap((seam) => seam.faults.injected),
      }),
    );
  }
  const sides = seams
    .filter(({ side }) => side.mode === 'hardware')
    .map(({ parts, plan }) => parts?.description ?? plan.name);
  const ranOn = printable(sides.join('; ')) || 'no real side, since the scenario uses none';
  return [...paragraphs, `Ran on: ${ranOn}`].join('\n\n');
}

/** The last few answers that differ, which is where to look for the fake's mistake. */
function differences(
  recording: Recording,
  forced: ForcedRun,
  upTo = recording.run.steps,
): string[] {
  const textIn = (rig: typeof recording.run.rig, call: CallRecord): string =>
    entryText(rig.state.trace!.entries.findLast(({ what }) => what === call)!);
  const rows = unlikeCalls(forced)
    .filter(({ step }) => step <= upTo)
    .slice(-SHOWN_DIFFERENCES)
    .flatMap(({ step, onFake, real }) => [
      [String(step), 'fake', textIn(recording.run.rig, onFake)],
      ['', 'real', textIn(forced.run.rig, real)],
    ]);
  return rows.length > 0 ? [['Answers that differ, by step:', ...table(rows, [0])].join('\n')] : [];
}
