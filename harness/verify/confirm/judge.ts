/** Compares a run on the real sides with its recording, and gives the answer. */
import { isDeepStrictEqual } from 'node:util';
import type { CallRecord } from '../../core/declare/stand-in.ts';
import type { Finding } from '../../core/findings.ts';
import type { BaseRig } from '../../core/rig/base-rig.ts';
import { isHang } from '../../report/failing-entry.ts';
import { siteText } from '../../support/call-site.ts';
import { messageOf } from '../../support/errors.ts';
import { count } from '../../support/text.ts';
import type { ForcedRun } from './force.ts';
import type { Recording } from './record.ts';

export interface Judgement {
  readonly answer: 'confirmed' | 'not-reproduced' | 'diverged';
  readonly step?: number;
  readonly headline: string;
}

export function judge(recording: Recording, forced: ForcedRun): Judgement {
  const { findings, steps } = recording.run;
  const { run, departure } = forced;
  const [sought] = findings;
  const found = run.rig.state.ledger.findings;
  const isFound = sought !== undefined && recurs(recording, forced);
  // Code that does not fail at the failing step is bound to do something else there.
  const isKept =
    departure === undefined ||
    (sought !== undefined && departure.step >= steps + (departure.isBlocked && !isFound ? 1 : 0));
  if (!isKept) {
    const cause = unlikeCalls(forced).find(({ step, ended }) => ended && step <= departure.step);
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
function recurs({ run }: Recording, { run: { rig } }: ForcedRun): boolean {
  const [sought] = run.findings;
  return rig.state.ledger.findings.some((real) => {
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
export function unlikeCalls({ run: { rig, pacer } }: ForcedRun): UnlikeCall[] {
  return (rig.state.trace?.entries ?? []).flatMap(({ what: real, starts, step, opens }) => {
    const onFake =
      typeof real === 'string' || starts ? undefined : pacer.expectations.get(real)?.call;
    if (onFake === undefined || typeof real === 'string') return [];
    const ended = real.status !== onFake.status;
    const isUnlike =
      real.status === 'returned' && !opens && !isDeepStrictEqual(real.result, onFake.result);
    return ended || isUnlike ? { step, ended, onFake, real } : [];
  });
}
