/** Does a failure that was found on the fakes happen on the real sides too? */
import type { CallRecord } from '../../core/calls.ts';
import { UsageError } from '../../core/errors.ts';
import { type FailureKind, kindsOf } from '../../core/findings.ts';
import type { Outcome } from '../../explore/failure.ts';
import type { Scenario } from '../../explore/run.ts';
import { decodeToken } from '../../explore/token.ts';
import { entryText } from '../../report/calls.ts';
import type { ReplayHint } from '../../report/replay-command.ts';
import { type FailureFacts, searchReport } from '../../report/search-report.ts';
import { printable, table } from '../../report/text.ts';
import { shareRun } from '../../report/trace/write.ts';
import { type Conditions, force, type Performance } from './force.ts';
import { judge, type Judgement, unlikeCalls } from './judge.ts';
import { learn, type Lesson } from './learn.ts';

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
): Promise<Outcome & { readonly confirmation: Confirmation }> {
  const lesson = await learn(scenario, decodeToken(token), conditions.settings, conditions.signals);
  const { kind } = lesson.run.findings.find((it) => UNCONFIRMABLE.has(it.kind)) ?? {};
  if (kind !== undefined) {
    throw new UsageError(`This token's run fails as ${kind}, so it has no order to force.`);
  }
  const performance = await force(scenario, lesson, conditions);
  const judgement = judge(lesson, performance);
  const { answer, step, headline } = judgement;
  const real = [...performance.run.rig.world.ledger.findings];
  const steps = answer === 'confirmed' ? lesson.run.steps : (step ?? real[0]?.step ?? 0);
  const report = reportOf(lesson, performance, judgement, { findings: real, steps, token, hint });

  const diverged = { kind: 'diverged', message: headline, evidence: [], step: steps };
  const findings = answer === 'diverged' ? [diverged] : real;
  const failure = { kinds: kindsOf(findings), run: 1, token, steps, report };
  shareRun(findings, failure);
  return {
    runs: 1,
    exhausted: false,
    summary: report,
    verdict: findings.length > 0 ? { findings, failure } : undefined,
    confirmation: { answer, ...(step !== undefined && { step }), kinds: kindsOf(real), report },
  };
}

function reportOf(
  lesson: Lesson,
  performance: Performance,
  { answer, step, headline }: Judgement,
  facts: Pick<FailureFacts, 'findings' | 'steps' | 'token' | 'hint'>,
): string {
  const { world, seams } = performance.run.rig;
  const kinds = kindsOf(facts.findings).join(', ');
  const paragraphs = [printable(headline)];
  if (answer !== 'confirmed') paragraphs.push(...differences(lesson, performance, step));
  if (answer === 'diverged') {
    const ending = kinds ? `found: ${printable(kinds)}` : 'passed';
    paragraphs.push(`Left to go on in its own order, the run ${ending}.`);
  } else if (kinds) {
    const paired = lesson.run.choices.taken.filter(({ offset }) => offset !== undefined);
    paragraphs.push(
      searchReport({
        ...facts,
        run: 1,
        replayed: true,
        isOneRuns: true,
        shrunkFrom: undefined,
        trace: world.trace,
        offsets: new Map(paired.map((offer) => [offer.step, offer.offset!])),
        faults: seams.flatMap((seam) => seam.faults.injected),
      }),
    );
  }
  const sides = seams
    .filter(({ port }) => port.mode === 'hardware')
    .map(({ parts, plan }) => parts?.description ?? plan.name);
  const ranOn = printable(sides.join('; ')) || 'no real side, since the scenario uses none';
  return [...paragraphs, `Ran on: ${ranOn}`].join('\n\n');
}

/** The last few answers that differ, which is where to look for the fake's mistake. */
function differences(lesson: Lesson, performance: Performance, upTo = lesson.run.steps): string[] {
  const textIn = (rig: typeof lesson.run.rig, call: CallRecord): string =>
    entryText(rig.world.trace!.entries.findLast(({ what }) => what === call)!);
  const rows = unlikeCalls(performance)
    .filter(({ step }) => step <= upTo)
    .slice(-SHOWN_DIFFERENCES)
    .flatMap(({ step, onFake, real }) => [
      [String(step), 'fake', textIn(lesson.run.rig, onFake)],
      ['', 'real', textIn(performance.run.rig, real)],
    ]);
  return rows.length > 0 ? [['Answers that differ, by step:', ...table(rows, [0])].join('\n')] : [];
}
