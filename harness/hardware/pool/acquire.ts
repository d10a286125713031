/** Waits for devices, and takes all that are needed or none, so that two tests cannot deadlock. */
import { UsageError } from '../../support/errors.ts';
import { realNowMs, realSetTimeout, wallClockMs } from '../../support/real-time.ts';
import { count as counted, printable, timeText } from '../../support/text.ts';
import { type Claim, clash } from './claim.ts';
import { holderAgainst, tryLock } from './locks.ts';
import { Ticket } from './queue.ts';
import { retiredDevices } from './retirement.ts';

export interface DeviceRequest {
  readonly dir: string;
  /** The devices to choose from. */
  readonly pool: readonly Claim[];
  readonly count: number;
  readonly test: string | undefined;
  readonly waitMs: number;
  /** How to get a longer wait. */
  readonly remedy: string;
  readonly signal: AbortSignal;
}

export interface HeldLocks {
  readonly devices: readonly number[];
  release(): void;
}

const POLL_MS = 15;
/** Trying a lock starts a process, so a holder's note is believed for this many polls. */
const POLLS_PER_TRY = 64;
const FIRST_NOTICE_MS = 1000;
const NOTICE_EVERY_MS = 30_000;

export async function acquire(request: DeviceRequest): Promise<HeldLocks> {
  const { dir, count, signal } = request;
  const ticket = new Ticket(dir, request.pool);
  const startMs = realNowMs();
  let noticeMs = FIRST_NOTICE_MS;
  try {
    for (let polls = 1; ; polls++) {
      signal.throwIfAborted();
      const usable = inService(request);
      const isSpokenFor = ticket.spokenFor();
      const doubts = polls % POLLS_PER_TRY === 0;
      const free = usable.filter(
        (claim) => !isSpokenFor(claim) && (doubts || !holderAgainst(dir, claim)?.isVisible),
      );
      const locks = lockAll(request, free);
      if (locks !== undefined) return locks;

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

function inService({ dir, pool, count }: DeviceRequest): Claim[] {
  const retired = retiredDevices(dir);
  const usable = pool.filter(({ device }) => !retired.has(device));
  if (usable.length >= count) return usable;
  const reasons = [...retired].map(([device, why]) => `  device ${device}: ${printable(why)}`);
  throw new UsageError(
    `This test needs ${counted(count, 'device')}, but this run has retired ` +
      `${pool.length - usable.length} of its ${pool.length}:\n${reasons.join('\n')}`,
  );
}

function lockAll(
  { dir, count, test }: DeviceRequest,
  candidates: readonly Claim[],
): HeldLocks | undefined {
  const held: Claim[] = [];
  const unlocks: (() => void)[] = [];
  const release = (): void => {
    held.length = 0;
    for (const unlock of unlocks.splice(0)) unlock();
  };
  const lock = (claims: readonly Claim[]): boolean => {
    const unlock = tryLock(dir, claims, test);
    if (unlock === undefined) return false;
    unlocks.push(unlock);
    held.push(...claims);
    return true;
  };
  let locks: HeldLocks | undefined;
  try {
    for (const [index, claim] of candidates.entries()) {
      if (held.length === count || held.length + candidates.length - index < count) break;
      if (!held.some((it) => clash(it, claim))) {
        lock([claim]);
        continue;
      }
      // One device's number can be another's in other jobs. Only one lock can serve them both.
      const earlier = [...held];
      release();
      if (!lock([...earlier, claim])) lock(earlier);
    }
    if (held.length < count) return undefined;
    // Its last holder may have retired a device between our look at the list and our lock.
    const retired = retiredDevices(dir);
    const devices = held.map((it) => it.device);
    if (!devices.some((device) => retired.has(device))) locks = { devices, release };
    return locks;
  } finally {
    if (locks === undefined) release();
  }
}

function whoHolds(dir: string, claims: readonly Claim[]): string {
  const lines = claims.map((claim) => {
    const { device } = claim;
    const holder = holderAgainst(dir, claim);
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
