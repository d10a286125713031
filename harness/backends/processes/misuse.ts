/** Notes who really got each signal, and classes those that reached a bystander. */
import { type Objection, virtualTime } from '../../backend.ts';
import type { HitClass, ReceivedSignal } from './api.ts';
import type { DecoyRecord } from './decoy-table.ts';

const WHY: Readonly<Record<HitClass, string>> = {
  'last-instant':
    'The pid was reissued between the check and the signal. No kill(pid) can close that window: ' +
    'use a pidfd, or call acceptLastInstant()',
  stale: 'The signal did not directly follow a check that found the old process',
};

/** On real time, a turn lasts for this many ticks, which covers a read through a stream. */
const TICKS_PER_TURN = 64;

interface SignalMoment {
  /** Missing on real time, which no verdict may depend on. */
  readonly atMs: number | undefined;
  readonly turn: number;
}

/** A call that read a process's identity. */
interface IdentityCheck extends SignalMoment {
  readonly record: DecoyRecord;
}

export class SignalLog {
  readonly received: ReceivedSignal[] = [];
  acceptsLastInstant = false;
  /** The last call, if it was a check. */
  #check: IdentityCheck | undefined;
  /** The last check that found each bystander, unless a signal has followed it. */
  #bystanderChecks: Map<DecoyRecord, SignalMoment> | undefined;
  readonly #unreported: string[] = [];
  #turn = 0;
  #ticksLeft = 0;

  /** A call has read who has that pid. It found nobody if `record` is missing. */
  noteCheck(record: DecoyRecord | undefined): void {
    const atMs = virtualTime()?.elapsedMs;
    this.#check = record && { record, atMs, turn: this.#turn };
    if (record?.former) (this.#bystanderChecks ??= new Map()).set(record, this.#check!);
    if (this.#ticksLeft === 0) this.#awaitTick();
    this.#ticksLeft = atMs === undefined ? TICKS_PER_TURN : 1;
  }

  noteOtherCall(): void {
    this.#check = undefined;
  }

  noteReceipt(record: DecoyRecord, signal: string): void {
    const isInstant = this.#check?.record === record.former && this.#isFresh(this.#check);
    const hit = record.former ? (isInstant ? 'last-instant' : 'stale') : null;
    record.signals.push(signal);
    this.received.push({ decoy: record, signal, hit });
    if (hit === null || (hit === 'last-instant' && this.acceptsLastInstant)) return;
    const victim = `${record.name}, which has the pid of ${record.former!.name} (${record.pid})`;
    const why = this.#isFresh(this.#bystanderChecks?.get(record))
      ? `The code had just read the identity of \`${record.argv.join(' ')}\`, so its check is too ` +
        'weak, or goes unheeded. Compare whole arguments, or the start time'
      : WHY[hit];
    this.#bystanderChecks?.delete(record);
    this.#unreported.push(`${hit}: ${signal} reached ${victim}. ${why}`);
  }

  /** The finding for the call that has just ended. */
  objection(): Objection | undefined {
    if (this.#unreported.length === 0) return undefined;
    return { kind: 'wrong-process', message: this.#unreported.splice(0).join('; ') };
  }

  /** A tick that is queued from a microtask runs once every chain of `await`s has come to rest. */
  #awaitTick(): void {
    const tick = (): void => {
      if (--this.#ticksLeft > 0) this.#awaitTick();
      else this.#turn++;
    };
    void Promise.resolve().then(() => process.nextTick(tick));
  }

  /** Whether the code has not slept since. On real time, any turn of the event loop is a sleep. */
  #isFresh(moment: SignalMoment | undefined): boolean {
    if (moment === undefined) return false;
    const { turn, atMs } = moment;
    return turn === this.#turn || (atMs !== undefined && atMs === virtualTime()?.elapsedMs);
  }
}
