/** Waits for devices, and takes all that are needed or none, so that two tests cannot deadlock. */
import { UsageError } from '../../core/errors.ts';
import { realNowMs, realSetTimeout } from '../../core/real-time.ts';
import { count as counted, printable } from '../../report/text.ts';
import { timeText } from '../amounts.ts';
import { holderOf, tryLock, wallClockMs } from '../locks.ts';
import { Ticket } from './queue.ts';
import { retiredDevices } from './retirement.ts';

export interface Request {
  readonly dir: string;
  /** The devices to choose from. */
  readonly pool: readonly number[];
  readonly count: number;
  readonly test: string | undefined;
  readonly waitMs: number;
  /** How to get a longer wait. */
  readonly remedy: string;
  readonly signal: AbortSignal;
}

export interface Lease {
  readonly devices: readonly number[];
  release(): void;
}

const POLL_MS = 15;
/** Trying a lock starts a process, so a holder's note is believed for this many polls. */
const POLLS_PER_TRY = 64;
const FIRST_NOTICE_MS = 1000;
const NOTICE_EVERY_MS = 30_000;

export async function acquire(request: Request): Promise<Lease> {
  const { dir, count, signal } = request;
  const ticket = new Ticket(dir, request.pool);
  const startMs = realNowMs();
  let noticeMs = FIRST_NOTICE_MS;
  try {
    for (let polls = 1; ; polls++) {
      signal.throwIfAborted();
      const usable = inService(request);
      const spokenFor = ticket.spokenFor();
      const doubts = polls % POLLS_PER_TRY === 0;
      const free = usable.filter(
        (device) => !spokenFor.has(device) && (doubts || !holderOf(dir, device)?.isVisible),
      );
      const lease = lockAll(request, free);
      if (lease !== undefined) return lease;

      const waitedMs = realNowMs() - startMs;
      const wanted = `${counted(count, 'device')}${request.test ? ` for ${printable(request.test)}` : ''}`;
      if (waitedMs >= request.waitMs) {
        throw new UsageError(
          `Waited ${timeText(waitedMs)} in vain for ${wanted}:\n${whoHolds(dir, usable)}\n${request.remedy}`,
        );
      }
      if (waitedMs >= noticeMs) {
        process.stderr.write(`stuntrig: waiting for ${wanted}:\n${whoHolds(dir, usable)}\n`);
        noticeMs += NOTICE_EVERY_MS;
      }
      ticket.renew();
      await new Promise((resolve) => realSetTimeout(resolve, POLL_MS));
    }
  } finally {
    ticket.leave();
  }
}

function inService({ dir, pool, count }: Request): number[] {
  const retired = retiredDevices(dir);
  const usable = pool.filter((device) => !retired.has(device));
  if (usable.length >= count) return usable;
  const reasons = [...retired].map(([device, why]) => `  device ${device}: ${printable(why)}`);
  throw new UsageError(
    `This test needs ${counted(count, 'device')}, but this run has retired ` +
      `${pool.length - usable.length} of its ${pool.length}:\n${reasons.join('\n')}`,
  );
}

function lockAll({ dir, count, test }: Request, candidates: readonly number[]): Lease | undefined {
  const unlocks = new Map<number, () => void>();
  const release = (): void => {
    for (const unlock of unlocks.values()) unlock();
    unlocks.clear();
  };
  let lease: Lease | undefined;
  try {
    for (const [index, device] of candidates.entries()) {
      if (unlocks.size === count || unlocks.size + candidates.length - index < count) break;
      const unlock = tryLock(dir, device, test);
      if (unlock !== undefined) unlocks.set(device, unlock);
    }
    if (unlocks.size < count) return undefined;
    // Its last holder may have retired a device between our look at the list and our lock.
    const retired = retiredDevices(dir);
    const devices = [...unlocks.keys()];
    if (!devices.some((device) => retired.has(device))) lease = { devices, release };
    return lease;
  } finally {
    if (lease === undefined) release();
  }
}

function whoHolds(dir: string, devices: readonly number[]): string {
  const lines = devices.map((device) => {
    const holder = holderOf(dir, device);
    if (holder === undefined) {
      return `  device ${device} is kept for an earlier test, or locked by another program`;
    }
    const { pid, test, sinceMs, isVisible } = holder;
    const where = isVisible
      ? pid === process.pid
        ? ' (this process)'
        : ''
      : ' of another container';
    const purpose = test === undefined ? '' : `, in ${printable(test)}`;
    return `  device ${device} is held by pid ${pid}${where} for ${timeText(wallClockMs() - sinceMs)}${purpose}`;
  });
  return lines.join('\n');
}
