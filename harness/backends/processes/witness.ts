/** Notes who really got each signal, and classes those that reached a bystander. */
import type { Objection } from '../../core/declaration.ts';
import type { HitClass, ReceivedSignal } from './api.ts';
import type { Member } from './roster.ts';

const WHY: Readonly<Record<HitClass, string>> = {
  'last-instant':
    'The pid was reissued between the check and the signal. No kill(pid) can close that window: ' +
    'use a pidfd, or call acceptLastInstant()',
  stale: 'The signal did not directly follow a check that found the old process',
};

/** The last call, if it read a process's identity. */
interface Check {
  readonly member: Member;
  readonly atMs: number;
  readonly turn: number;
}

export class Witness {
  readonly received: ReceivedSignal[] = [];
  acceptsLastInstant = false;
  #check: Check | undefined;
  readonly #unreported: string[] = [];
  #turn = 0;
  #countsTurn = false;

  /** A call has read who has that pid. It found nobody if `member` is missing. */
  noteCheck(member: Member | undefined): void {
    this.#check = member && { member, atMs: Date.now(), turn: this.#turn };
    if (this.#countsTurn) return;
    this.#countsTurn = true;
    // A tick that is queued from a microtask runs once every chain of `await`s has come to rest.
    void Promise.resolve().then(() => process.nextTick(() => this.#endTurn()));
  }

  noteOtherCall(): void {
    this.#check = undefined;
  }

  noteReceipt(member: Member, signal: string): void {
    const isInstant = this.#check?.member === member.former && !this.#hasSleptSinceCheck();
    const hit = member.former ? (isInstant ? 'last-instant' : 'stale') : null;
    member.signals.push(signal);
    this.received.push({ decoy: member, signal, hit });
    if (hit === null || (hit === 'last-instant' && this.acceptsLastInstant)) return;
    const victim = `${member.name}, which has the pid of ${member.former!.name} (${member.pid})`;
    this.#unreported.push(`${hit}: ${signal} reached ${victim}. ${WHY[hit]}`);
  }

  /** The finding for the call that has just ended. */
  objection(): Objection | undefined {
    if (this.#unreported.length === 0) return undefined;
    return { kind: 'wrong-process', message: this.#unreported.splice(0).join('; ') };
  }

  #endTurn(): void {
    this.#turn++;
    this.#countsTurn = false;
  }

  /** Time alone would count a slow machine, and a turn alone a callback. */
  #hasSleptSinceCheck(): boolean {
    const check = this.#check;
    return check !== undefined && check.turn !== this.#turn && check.atMs !== Date.now();
  }
}
