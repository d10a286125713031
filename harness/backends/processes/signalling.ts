/** The one path of a signal, by pid or through a pidfd, with what `strict` does around it. */
import type { Evidence } from '../../backend.ts';
import type { Signal } from './api.ts';
import { CALLER_ID } from './codes.ts';
import type { DecoyRecord } from './decoy-table.ts';
import type { ProcessesInternals } from './internals.ts';
import { OUT_OF_REACH } from './numbering.ts';
import { isMeantToEnd, signalNumber } from './signals.ts';

export type SignalOp = 'kill' | 'pidfdSendSignal';

/** The processes that a call addresses, zombies included. */
function targetsOf(internals: ProcessesInternals, op: SignalOp, to: number): DecoyRecord[] {
  const { decoys, engine, referents } = internals;
  if (op === 'pidfdSendSignal' || to > 0) {
    const target = op === 'kill' ? decoys.byPid(to) : referents.get(to);
    return target && target.state !== 'gone' ? [target] : [];
  }
  const groupOf = ({ pid }: DecoyRecord): number | undefined => {
    const stat = engine.stat(OUT_OF_REACH.toEngine(pid));
    return typeof stat === 'number' ? undefined : OUT_OF_REACH.fromEngine(stat.pgid);
  };
  const group = to === 0 ? groupOf(decoys.byId(CALLER_ID)) : -to;
  return decoys.records.filter((it) => it.state !== 'gone' && (to === -1 || groupOf(it) === group));
}

/** Comes before any fault, so that a signal which is refused is known to have been tried. */
export function noteAttempt(
  internals: ProcessesInternals,
  op: SignalOp,
  [to, signal]: readonly [number, (Signal | undefined)?],
  evidence: () => Evidence,
): void {
  if (internals.endings === undefined || !isMeantToEnd(signalNumber(op, signal))) return;
  internals.endings.noteAttempt(targetsOf(internals, op, to), evidence());
}

/** `send` makes the call, and throws if it fails. */
export function signalling(
  internals: ProcessesInternals,
  op: SignalOp,
  [to, signal]: readonly [number, (Signal | undefined)?],
  send: () => void,
): void {
  const { variations, endings } = internals;
  if (variations === undefined || endings === undefined) return send();
  const number = signalNumber(op, signal);
  if (number === 0) endings.noteLook(targetsOf(internals, op, to));
  if (!isMeantToEnd(number)) return send();
  for (const target of targetsOf(internals, op, to)) variations.beforeSignal(target, number);
  // Again, since a fork may have joined the group.
  const targets = targetsOf(internals, op, to);
  send();
  endings.noteSent(targets, number, op === 'kill' && to <= 0);
}
