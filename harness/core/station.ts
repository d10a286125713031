/** What a rig needs from the machine that it runs on: devices, and a witness to its native calls. */
import type { CallRecord } from './calls.ts';
import type { Origin } from './findings.ts';
import type { Settings } from './settings.ts';
import { UsageError } from './errors.ts';

/** What the device pool needs from a driver. It is used after the side that gave it has closed. */
export interface DeviceDriver {
  /** For messages, such as `opencl`. */
  readonly name: string;
  /** Every device that the driver has. */
  readonly devices: readonly number[];
  /** The driver's own figure in bytes, or `undefined` if it has none. */
  memoryInUse?(device: number): number | undefined | Promise<number | undefined>;
  /** Replaces this process's context on the device, and throws if the new one does not work. */
  recover?(device: number): void | Promise<void>;
}

export interface NativeCall {
  readonly backend: string;
  /** A call through the seam, or what else the side is doing, such as `opening`. */
  readonly what: CallRecord | string;
  readonly origin?: Origin;
  /** Whether it may rightly go on for ever. */
  readonly waits?: boolean | undefined;
}

export interface Station {
  /** The rig's devices. The first request decides how many it has. */
  devices(count: number | undefined, driver?: DeviceDriver): Promise<readonly number[]>;
  deviceFailed(device: number, cause: unknown): void;
  /** Runs a real side's code, so that a crash or a hang in it can be reported. */
  witness<T>(call: NativeCall, work: () => T): T;
}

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
export function fakeStation(settings: Settings): Station {
  return {
    devices: async (count) => fakeDevices(settings, count),
    deviceFailed: () => {},
    witness: (_, work) => work(),
  };
}
