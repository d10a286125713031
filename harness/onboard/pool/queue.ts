/**
 * First come, first served. Without a queue, a worker that locks again as soon as it has unlocked
 * starves those that poll, and a test that needs several devices never finds them all free.
 */
import fs from 'node:fs';
import { join } from 'node:path';
import { fateOf, identityOf, OWN_PID } from '../identity.ts';
import { wallClockMs } from '../locks.ts';
import { discard, filesLike, readNote, saveNote } from './folder.ts';

/** A waiter renews its ticket as it polls. One that is stopped, or died unseen, loses its turn. */
const TICKET_LIFE_MS = 5000;

let ticketsMade = 0;

export class Ticket {
  readonly #dir: string;
  readonly #path: string;
  readonly #devices: readonly number[];

  constructor(dir: string, devices: readonly number[]) {
    const order = `${wallClockMs()}.${String(++ticketsMade).padStart(9, '0')}`;
    this.#dir = dir;
    this.#path = join(dir, `waiting-${order}-${identityOf(OWN_PID)}`);
    this.#devices = devices;
  }

  /** Joins the queue, or stays in it. */
  renew(): void {
    const seconds = wallClockMs() / 1000;
    try {
      fs.utimesSync(this.#path, seconds, seconds);
    } catch {
      saveNote(this.#path, { devices: this.#devices });
    }
  }

  /** The devices that those ahead are waiting for. */
  spokenFor(): Set<unknown> {
    const devices = new Set<unknown>();
    for (const { path, groups } of filesLike(this.#dir, /^waiting-[\d.]+-(.+)$/)) {
      if (path >= this.#path) break;
      const renewedMs = fs.statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
      if (fateOf(groups[0]!) === 'ended' || wallClockMs() - renewedMs > TICKET_LIFE_MS) {
        discard(path);
        continue;
      }
      for (const device of [readNote(path)?.['devices']].flat()) devices.add(device);
    }
    return devices;
  }

  leave(): void {
    discard(this.#path);
  }
}
