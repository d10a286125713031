import { readSettings } from '../../core/settings.ts';
import { UsageError } from '../../support/errors.ts';
import { checkFields, checkInteger } from '../../support/schema.ts';
import { listOf } from '../../support/text.ts';
import type { DeviceReading, MemoryGauge, MemoryHolder, MemoryReading } from './gauge.ts';

/** Devices whose memory and holders a test sets. */
export interface FakeGauge extends MemoryGauge {
  /** `usedBytes` is in use with no process to show for it. A string is why measuring fails. */
  setMemory(device: number, memory: { totalBytes: number; usedBytes?: number } | string): void;
  /** Their memory is in use too. A string is why listing them fails. */
  setHolders(device: number, holders: readonly MemoryHolder[] | string): void;
}

interface FakeDevice {
  memory: Parameters<FakeGauge['setMemory']>[1];
  holders: DeviceReading['holders'];
}

const DEFAULT_TOTAL_BYTES = 16 * 1024 ** 3;

/** Each device starts with 16 GiB, all free. The default is `STUNTRIG_DEVICES`, or else device 0. */
export function fakeGauge(devices: readonly number[] = readSettings().devices ?? [0]): FakeGauge {
  const states = new Map<number, FakeDevice>(
    devices.map((device) => [device, { memory: { totalBytes: DEFAULT_TOTAL_BYTES }, holders: [] }]),
  );
  const stateOf = (device: number): FakeDevice => {
    const state = states.get(device);
    if (state !== undefined) return state;
    throw new UsageError(
      `The gauge has no device ${device}. It has: ${listOf(devices.map(String))}.`,
    );
  };
  return {
    setMemory(device, memory) {
      if (typeof memory !== 'string') {
        checkFields('The memory in setMemory', memory, ['totalBytes', 'usedBytes']);
        checkInteger('setMemory: totalBytes', memory.totalBytes ?? null, 0);
        checkInteger('setMemory: usedBytes', memory.usedBytes, 0);
      }
      stateOf(device).memory = memory;
    },
    setHolders(device, holders) {
      for (const holder of typeof holders === 'string' ? [] : holders) {
        checkFields('A holder in setHolders', holder, ['pid', 'usedBytes', 'command']);
        checkInteger('setHolders: usedBytes', holder.usedBytes, 0);
      }
      stateOf(device).holders = holders;
    },
    read: (): MemoryReading => ({
      source: 'the fake gauge',
      devices: [...states].map(([device, state]) => readingOf(device, state)),
    }),
  };
}

function readingOf(device: number, { memory, holders }: FakeDevice): DeviceReading {
  if (typeof memory === 'string') return { device, memory, holders };
  const { totalBytes, usedBytes = 0 } = memory;
  const listed = typeof holders === 'string' ? [] : holders;
  const used = listed.reduce((sum, holder) => sum + (holder.usedBytes ?? 0), usedBytes);
  return { device, memory: { totalBytes, freeBytes: Math.max(totalBytes - used, 0) }, holders };
}
