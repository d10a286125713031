/** Compares a run on the real sides with its lesson, and gives the answer. */
import { isDeepStrictEqual } from 'node:util';
import type { BaseRig } from '../../core/base-rig.ts';
import type { CallRecord } from '../../core/calls.ts';
import { messageOf } from '../../core/errors.ts';
import type { Finding } from '../../core/findings.ts';
import { isHang } from '../../report/failing-entry.ts';
import { count, siteText } from '../../report/text.ts';
import type { Performance } from './force.ts';
import type { Lesson } from './learn.ts';

export interface Judgement {
  readonly answer: 'confirmed' | 'not-reproduced' | 'diverged';
  readonly step?: number;
  readonly headline: string;
}

export function judge(lesson: Lesson, performance: Performance): Judgement {
  const { findings, steps } = lesson.run;
  const { run, departure } = performance;
  const [sought] = findings;
  const found = run.rig.world.ledger.findings;
  const isFound = sought !== undefined && recurs(lesson, performance);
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
function recurs({ run }: Lesson, { run: { rig } }: Performance): boolean {
  const [sought] = run.findings;
  return rig.world.ledger.findings.some((real) => {
    if (real.kind !== sought?.kind) return false;
    if (isHang(real)) return true;
    // An error from within a binding is thrown at another line on each side.
    const op = opThatThrew(run.rig, sought);
    if (op !== undefined && op === opThatThrew(rig, real) && real.step === run.steps) return true;
    return real.step >= run.steps && isDeepStrictEqual(placesOf(sought), placesOf(real));
  });
}

function placesOf({ evidence }: Finding): string[] {
  return evidence.map(({ origin }) => siteText(origin.site));
}

function opThatThrew({ seams }: BaseRig, { cause }: Finding): string | undefined {
  const calls = seams.flatMap((seam) => seam.records);
  return calls.findLast((it) => it.status === 'threw' && it.result === messageOf(cause))?.op;
}

interface UnlikeCall {
  readonly step: number;
  /** One threw and the other did not. */
  readonly ended: boolean;
  readonly onFake: CallRecord;
  readonly real: CallRecord;
}

/** The calls whose answers differ, but for the handles that they open. */
export function unlikeCalls({ run: { rig, driver } }: Performance): UnlikeCall[] {
  return (rig.world.trace?.entries ?? []).flatMap(({ what: real, starts, step, opens }) => {
    const onFake = typeof real === 'string' || starts ? undefined : driver.cues.get(real)?.call;
    if (onFake === undefined || typeof real === 'string') return [];
    const ended = real.status !== onFake.status;
    const isUnlike =
      real.status === 'returned' && !opens && !isDeepStrictEqual(real.result, onFake.result);
    return ended || isUnlike ? { step, ended, onFake, real } : [];
  });
}
