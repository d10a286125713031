/**
 * First come, first served. Without a queue, a worker that locks again as soon as it has unlocked
 * starves those that poll, and a test that needs several devices never finds them all free.
 */
import fs from 'node:fs';
import { join } from 'node:path';
import { wallClockMs } from '../../support/real-time.ts';
import { identityOf, livenessOf, OWN_PID } from '../process-identity.ts';
import { type Claim, filesOf, numberLock } from './claim.ts';
import { discard, filesLike, readNote, saveNote } from './folder.ts';

/** A waiter renews its ticket as it polls. One that is stopped, or died unseen, loses its turn. */
const TICKET_LIFE_MS = 5000;

let ticketsMade = 0;

export class Ticket {
  readonly #dir: string;
  readonly #path: string;
  readonly #note: object;

  constructor(dir: string, claims: readonly Claim[]) {
    const order = `${wallClockMs()}.${String(++ticketsMade).padStart(9, '0')}`;
    this.#dir = dir;
    this.#path = join(dir, `waiting-${order}-${identityOf(OWN_PID)}`);
    this.#note = {
      // All that a job on an earlier version reads or writes.
      devices: claims.map((it) => it.device),
      exclusive: claims.flatMap((it) => it.exclusive),
      shared: claims.flatMap((it) => it.shared),
    };
  }

  /** Joins the queue, or stays in it. */
  renew(): void {
    const seconds = wallClockMs() / 1000;
    try {
      fs.utimesSync(this.#path, seconds, seconds);
    } catch {
      saveNote(this.#path, this.#note);
    }
  }

  /** Returns a test of whether a claim would take what those ahead are waiting for. */
  spokenFor(): (claim: Claim) => boolean {
    const exclusive: unknown[] = [];
    const shared: unknown[] = [];
    for (const { path, groups } of filesLike(this.#dir, /^waiting-[\d.]+-(.+)$/)) {
      if (path >= this.#path) break;
      const renewedMs = fs.statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
      if (livenessOf(groups[0]!) === 'ended' || wallClockMs() - renewedMs > TICKET_LIFE_MS) {
        discard(path);
        continue;
      }
      const note = readNote(path) ?? {};
      const byNumber = [note['devices'] ?? []].flat().map((it) => numberLock(Number(it)));
      exclusive.push(...[note['exclusive'] ?? byNumber].flat());
      shared.push(...[note['shared']].flat());
    }
    return (claim) =>
      filesOf(claim).some((file) => exclusive.includes(file)) ||
      claim.exclusive.some((file) => shared.includes(file));
  }

  leave(): void {
    discard(this.#path);
  }
}
