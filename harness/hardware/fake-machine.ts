/** The devices of a rig that never leaves the fakes. */
import type { Machine } from '../core/seam/machine.ts';
import type { Settings } from '../core/settings.ts';
import { UsageError } from '../support/errors.ts';

/** The first `count` fake devices. Each rig has its own, so nothing needs locking. */
export function fakeDevices({ devices }: Settings, count = 1): readonly number[] {
  if (devices === undefined) return Array.from({ length: count }, (_, device) => device);
  checkEnough(count, devices, 'STUNTRIG_DEVICES names');
  return devices.slice(0, count);
}

export function checkEnough(count: number, devices: readonly number[], source: string): void {
  if (count <= devices.length) return;
  const has = devices.length === 0 ? 'none' : `only ${devices.length} (${devices.join(', ')})`;
  throw new UsageError(
    `This test needs ${count} device${count === 1 ? '' : 's'}, but ${source} ${has}.`,
  );
}

/** For runs that never leave the fakes. */
export function fakeMachine(settings: Settings): Machine {
  return {
    devices: async (count) => fakeDevices(settings, count),
    deviceFailed: () => {},
    witness: (_, work) => work(),
  };
}
