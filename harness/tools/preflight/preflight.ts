/** Waits until the devices have enough free memory, and otherwise says who has it. */
import { inspect } from 'node:util';
import { readSettings } from '../../core/settings.ts';
import { namesOf } from '../../hardware/devices/cards.ts';
import type { DeviceReading, MemoryGauge, MemoryReading } from '../../hardware/memory/gauge.ts';
import { type LockHolder, lockHolders } from '../../hardware/pool/locks.ts';
import { UsageError } from '../../support/errors.ts';
import { checkFields, checkInteger } from '../../support/schema.ts';
import { asBytes, cleaned, type Parser } from '../../support/spelling.ts';
import {
  clip,
  count as counted,
  listOf,
  printable,
  sizeText,
  table,
  timeText,
} from '../../support/text.ts';

export interface PreflightOptions {
  /** On each device: bytes, a size such as `8GiB`, or a share such as `90%`, the default. */
  readonly minFree?: number | string | undefined;
  /** As the tests number them. Default: `STUNTRIG_DEVICES`, or else every device that they see. */
  readonly devices?: readonly number[] | undefined;
  /** How many of them must have that much. Default: all. */
  readonly count?: number | undefined;
  /** Default: 60 s. With 0 it looks once. */
  readonly timeoutMs?: number | undefined;
  /** Default: the machine's cards, in either mode. A test passes `fakeGauge()`. */
  readonly gauge?: MemoryGauge | undefined;
}

export interface PreflightResult {
  /** `unmeasured`: there may well be enough, but too few devices could be read. */
  readonly verdict: 'ready' | 'short' | 'unmeasured';
  /** The last reading of the devices asked about. */
  readonly reading: MemoryReading;
  readonly report: string;
}

/** The bytes wanted on a device of that size. */
type Need = (totalBytes: number) => number;

const DEFAULT_TIMEOUT_MS = 60_000;
const POLL_MS = 500;
const COMMAND_WIDTH = 160;

export const asNeed: Parser<Need> = (text, refuse) => {
  const wrong = (): never => refuse('a size such as 512MiB or 8GB, or a share from 0% to 100%');
  const percent = /^(\d+(?:\.\d+)?)\s*%$/.exec(text)?.[1];
  if (percent !== undefined) {
    return Number(percent) > 100 ? wrong() : (total) => Math.ceil((total * Number(percent)) / 100);
  }
  const bytes = asBytes(text, wrong);
  return () => bytes;
};

export async function preflight(options: PreflightOptions = {}): Promise<PreflightResult> {
  const fields = ['minFree', 'devices', 'count', 'timeoutMs', 'gauge'];
  checkFields('The argument of preflight', options, fields);
  checkInteger('preflight: count', options.count, 1);
  checkInteger('preflight: timeoutMs', options.timeoutMs, 0);
  const settings = readSettings();
  const {
    minFree = '90%',
    timeoutMs = DEFAULT_TIMEOUT_MS,
    gauge = (await import('../../hardware/memory/visible.ts')).visibleGauge(settings),
  } = options;
  const need = asNeed(
    typeof minFree === 'number' ? `${minFree}B` : cleaned(minFree),
    (expected) => {
      throw new UsageError(`preflight: minFree is ${inspect(minFree)}, but must be ${expected}.`);
    },
  );
  const chosen = options.devices ?? settings.devices;
  const chooser = options.devices ? 'The list of devices' : 'STUNTRIG_DEVICES';

  // The ambient clock, so that a test on virtual time need not wait.
  const startMs = performance.now();
  for (;;) {
    const reading = narrowed(gauge.read(), chosen, chooser);
    const { verdict, mayImprove } = judge(reading, need, options.count);
    const waitedMs = performance.now() - startMs;
    if (!mayImprove || waitedMs >= timeoutMs) {
      const report = reportOf(verdict, reading, need, waitedMs, lockHolders(settings));
      return { verdict, reading, report };
    }
    await new Promise((resolve) => setTimeout(resolve, Math.min(POLL_MS, timeoutMs - waitedMs)));
  }
}

function narrowed(
  { source, devices }: MemoryReading,
  chosen: readonly number[] | undefined,
  chooser: string,
): MemoryReading {
  if (typeof devices === 'string' || chosen === undefined) return { source, devices };
  const pick = (device: number): DeviceReading => {
    const found = devices.find((it) => it.device === device);
    if (found !== undefined) return found;
    const has = listOf(devices.map((it) => String(it.device)));
    throw new UsageError(`${chooser} names device ${device}, but ${source} has: ${has}.`);
  };
  return { source, devices: [...new Set(chosen)].map(pick) };
}

function judge(
  { devices }: MemoryReading,
  need: Need,
  count: number | undefined,
): { verdict: PreflightResult['verdict']; mayImprove: boolean } {
  if (typeof devices === 'string') return { verdict: 'unmeasured', mayImprove: false };
  const wanted = count ?? Math.max(devices.length, 1);
  if (wanted > devices.length) {
    throw new UsageError(
      `Preflight cannot find ${counted(wanted, 'device')} among ${devices.length}.`,
    );
  }
  const known = devices.flatMap(({ memory }) => (typeof memory === 'string' ? [] : memory));
  const unknown = devices.length - known.length;
  const ready = known.filter((it) => it.freeBytes >= need(it.totalBytes)).length;
  const largeEnough = known.filter((it) => it.totalBytes >= need(it.totalBytes)).length;
  if (ready >= wanted) return { verdict: 'ready', mayImprove: false };
  if (ready + unknown >= wanted)
    return { verdict: 'unmeasured', mayImprove: largeEnough >= wanted };
  return { verdict: 'short', mayImprove: largeEnough + unknown >= wanted };
}

function reportOf(
  verdict: PreflightResult['verdict'],
  { source, devices }: MemoryReading,
  need: Need,
  waitedMs: number,
  locks: readonly LockHolder[],
): string {
  const headline = {
    ready: `Enough device memory is free, by ${source}.`,
    short: `Too little device memory is free after ${timeText(waitedMs)}, by ${source}.`,
    unmeasured: `Cannot measure device memory with ${source}. This says nothing of how much is free.`,
  }[verdict];
  if (typeof devices === 'string') return `${headline}\n${printable(devices)}`;
  return [headline, ...devices.flatMap((it) => deviceLines(it, need, locks))].join('\n');
}

function deviceLines(reading: DeviceReading, need: Need, locks: readonly LockHolder[]): string[] {
  const { memory, holders, pciAddress } = reading;
  const device = pciAddress ? `${reading.device} (${printable(pciAddress)})` : reading.device;
  const names = namesOf(reading);
  const lock = locks.find(({ card, device: number }) =>
    card && names.length > 0 ? card.some((it) => names.includes(it)) : number === reading.device,
  );
  const locked = lock ? `; a test in pid ${lock.pid} has its lock` : '';
  if (typeof memory === 'string') {
    return [`device ${device}: cannot measure: ${printable(memory)}`, ...holderLines(holders)];
  }
  const { freeBytes, totalBytes } = memory;
  const line = `device ${device}: ${sizeText(freeBytes)} of ${sizeText(totalBytes)} free`;
  const needBytes = need(totalBytes);
  if (freeBytes >= needBytes) return [line + locked];
  const hopeless = needBytes > totalBytes ? ', which is more than it has' : '';
  return [`${line}, needs ${sizeText(needBytes)}${hopeless}${locked}`, ...holderLines(holders)];
}

function holderLines(holders: DeviceReading['holders']): string[] {
  if (typeof holders === 'string') return [`  cannot list its holders: ${printable(holders)}`];
  if (holders.length === 0) return ['  the driver lists no holder that is visible from here'];
  const rows = holders
    .toSorted((a, b) => (b.usedBytes ?? 0) - (a.usedBytes ?? 0))
    .map(({ pid, usedBytes, command }) => [
      `pid ${pid}`,
      usedBytes === undefined ? 'size unknown' : sizeText(usedBytes),
      clip(command ?? '(not visible from here)', COMMAND_WIDTH),
    ]);
  return table(rows, [1]);
}
