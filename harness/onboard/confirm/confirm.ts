/** Does a failure that was found on the fakes happen on the real sides too? */
import { isDeepStrictEqual } from 'node:util';
import type { CallRecord } from '../../core/calls.ts';
import { UsageError } from '../../core/errors.ts';
import { type FailureKind, type Finding, kindsOf } from '../../core/findings.ts';
import type { Outcome } from '../../explore/failure.ts';
import type { Scenario } from '../../explore/run.ts';
import { decodeToken } from '../../explore/token.ts';
import { entryText } from '../../report/calls.ts';
import { isHang } from '../../report/failing-entry.ts';
import type { ReplayHint } from '../../report/replay-command.ts';
import { searchReport } from '../../report/search-report.ts';
import { count, printable, siteText, table } from '../../report/text.ts';
import { shareRun } from '../../report/trace/write.ts';
import { type Conditions, force, type Performance } from './force.ts';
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
  const { rig } = performance.run;
  const { world, seams } = rig;
  const { findings: real } = world.ledger;
  const { answer, step, headline } = answerOf(lesson, performance);

  const steps = answer === 'confirmed' ? lesson.run.steps : (step ?? real[0]?.step ?? 0);
  const diverged = { kind: 'diverged', message: headline, evidence: [], step: steps };
  const findings = answer === 'diverged' ? [diverged] : [...real];
  const sides = seams.filter(({ port }) => port.mode === 'hardware');
  const descriptions = sides.map(({ parts, plan }) => parts?.description ?? plan.name);
  const paragraphs = [
    printable(headline),
    ...(answer === 'confirmed' ? [] : differences(lesson, performance, step)),
    answer === 'diverged' &&
      `Left to go on in its own order, the run ${real.length > 0 ? `found: ${kindsOf(real).join(', ')}` : 'passed'}.`,
    answer !== 'diverged' &&
      real.length > 0 &&
      searchReport({
        findings,
        token,
        steps,
        hint,
        run: 1,
        replayed: true,
        isOneRuns: true,
        shrunkFrom: undefined,
        trace: world.trace,
        offsets: new Map(
          lesson.run.choices.taken.flatMap((it) =>
            it.offset === undefined ? [] : [[it.step, it.offset]],
          ),
        ),
        faults: seams.flatMap((seam) => seam.faults.injected),
      }),
    `Ran on: ${printable(descriptions.join('; ')) || 'no real side, since the scenario uses none'}`,
  ];
  const report = paragraphs.filter(Boolean).join('\n\n');
  const confirmation = {
    answer,
    ...(step !== undefined && { step }),
    kinds: kindsOf(real),
    report,
  };
  const failure = { kinds: kindsOf(findings), run: 1, token, steps, report };
  shareRun(findings, failure);
  const verdict = findings.length > 0 ? { findings, failure } : undefined;
  return { runs: 1, exhausted: false, summary: report, verdict, confirmation };
}

function answerOf(
  lesson: Lesson,
  performance: Performance,
): Pick<Confirmation, 'answer' | 'step'> & { headline: string } {
  const { findings, steps } = lesson.run;
  const { run, departure } = performance;
  const [sought] = findings;
  const found = run.rig.world.ledger.findings;
  const isFound = sought !== undefined && found.some((it) => isSame(sought, it, steps));
  // Code that does not fail at the failing step is bound to do something else there.
  const isKept =
    departure === undefined ||
    (sought !== undefined && departure.step >= steps + (departure.isBlocked && !isFound ? 1 : 0));
  if (!isKept) {
    const cause = unlikeCalls(performance).find(
      ({ step, ended }) => ended && step <= departure.step,
    );
    const step = cause?.step ?? departure.step;
    const then =
      step < departure.step ? `a call ended otherwise, and at step ${departure.step} ` : '';
    const headline = `Diverged at step ${step} of ${steps}: ${then}${departure.reason}.`;
    return { answer: 'diverged', step, headline };
  }
  const order = `in the same order of ${count(steps, 'step')}`;
  if (isFound) {
    return { answer: 'confirmed', headline: `Confirmed on hardware: ${sought.kind}, ${order}.` };
  }
  const instead = found.length > 0 ? 'failed in another way' : 'passed';
  const fakes = sought ? `The fakes gave ${sought.kind}` : 'It passes on the fakes too';
  const headline = `Not reproduced on hardware: ${order}, the run ${instead}. ${fakes}.`;
  return { answer: 'not-reproduced', headline };
}

/** Messages hold pids and addresses, so findings are told apart by where and when they were made. */
function isSame(onFake: Finding, real: Finding, steps: number): boolean {
  if (real.kind !== onFake.kind) return false;
  if (isHang(real)) return true;
  const places = ({ evidence }: Finding): string[] =>
    evidence.map((it) => siteText(it.origin.site));
  // An error from within a binding is thrown at another line on each side.
  const isFromBinding = ({ kind, cause }: Finding): boolean =>
    kind === 'assertion' && (cause as Error | undefined)?.name !== 'AssertionError';
  if (isFromBinding(onFake) && isFromBinding(real) && real.step === steps) return true;
  return real.step >= steps && isDeepStrictEqual(places(onFake), places(real));
}

interface UnlikeCall {
  readonly step: number;
  /** One threw and the other did not. */
  readonly ended: boolean;
  readonly onFake: CallRecord;
  readonly real: CallRecord;
}

/** The calls whose answers differ, but for the handles that they open. */
function unlikeCalls({ run: { rig, driver } }: Performance): UnlikeCall[] {
  return (rig.world.trace?.entries ?? []).flatMap(({ what: real, starts, step, opens }) => {
    const onFake = typeof real === 'string' || starts ? undefined : driver.cues.get(real)?.call;
    if (onFake === undefined || typeof real === 'string') return [];
    const ended = real.status !== onFake.status;
    const isUnlike =
      real.status === 'returned' && !opens && !isDeepStrictEqual(real.result, onFake.result);
    return ended || isUnlike ? { step, ended, onFake, real } : [];
  });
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
