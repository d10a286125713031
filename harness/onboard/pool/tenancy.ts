/** One rig's use of devices, from its first request to their return to the pool. */
import { join } from 'node:path';
import { inspect } from 'node:util';
import { messageOf, UsageError } from '../../core/errors.ts';
import type { Ledger } from '../../core/ledger.ts';
import { type Settings, usesHardware } from '../../core/settings.ts';
import { checkEnough, type DeviceDriver, fakeDevices } from '../../core/station.ts';
import { listOf } from '../../core/usage.ts';
import { printable } from '../../report/text.ts';
import { acquire, type Lease } from './acquire.ts';
import { lockDirOf, prepare } from './folder.ts';
import { type Baseline, leakOn, measure, recover } from './health.ts';
import { retire, retiredDevices } from './retirement.ts';

export interface Terms {
  /** How many devices the test said that it needs. */
  readonly count: number | 'all' | undefined;
  readonly test: string | undefined;
  /** What is left of the test's own timeout, if a wait would count against it. */
  timeLeftMs(): number | undefined;
  /** Lists the machine's devices when neither a side nor the settings do. */
  defaultDriver(): DeviceDriver;
}

const DEFAULT_WAIT_MS = 600_000;

/** Those of named tests in this process. A rig made inside such a test shares its devices. */
const lenders = new Set<Tenancy>();

export function checkKnown(devices: readonly number[], driver: DeviceDriver): void {
  const unknown = devices.find((device) => !driver.devices.includes(device));
  if (unknown === undefined) return;
  throw new UsageError(
    `STUNTRIG_DEVICES names device ${unknown}, but ${driver.name} has: ${listOf(driver.devices.map(String))}.`,
  );
}

export class Tenancy {
  readonly #settings: Settings;
  readonly #terms: Terms;
  readonly #dir: string;
  readonly #abort = new AbortController();
  readonly #drivers = new Map<DeviceDriver, Promise<Baseline>>();
  readonly #failures = new Map<number, string>();
  #granted: Promise<readonly number[]> | undefined;
  #lease: Lease | undefined;
  #lender: Tenancy | undefined;

  constructor(settings: Settings, terms: Terms) {
    this.#settings = settings;
    this.#terms = terms;
    // Fake devices have locks of their own, so that a headless job never holds up a real one.
    this.#dir = join(lockDirOf(settings), usesHardware(settings) ? '' : 'fake');
  }

  async devices(count: number | undefined, driver?: DeviceDriver): Promise<readonly number[]> {
    if (driver) checkKnown(this.#settings.devices ?? [], driver);
    const devices = await (this.#granted ??= this.#take(count, driver));
    if (count !== undefined && count > devices.length) {
      throw new UsageError(
        `This rig has ${devices.length} of the ${count} devices asked for, and cannot wait for ` +
          'more while it holds some. Ask first, with marks({ devices }) or createRig({ devices }).',
      );
    }
    if (driver) await (this.#lender ?? this).#attach(driver, devices);
    return devices.slice(0, count);
  }

  failed(device: number, cause: unknown): void {
    if (this.#lender) return this.#lender.failed(device, cause);
    if (!this.#lease?.devices.includes(device)) {
      throw new UsageError(`Device ${inspect(device)} is not one of this rig's.`);
    }
    if (!this.#failures.has(device)) this.#failures.set(device, messageOf(cause));
  }

  cancel(): void {
    this.#abort.abort(new UsageError('This rig closed while it was waiting for a device.'));
  }

  /** `hung` names a call that never came back, and so may still be running on the devices. */
  async close(ledger: Ledger, hung: string | undefined): Promise<void> {
    lenders.delete(this);
    const lease = this.#lease;
    try {
      if (!usesHardware(this.#settings)) return;
      for (const device of lease?.devices ?? []) {
        if (hung !== undefined) this.#retire(device, `${hung} never returned`);
        else await this.#examine(device, ledger);
      }
    } finally {
      lease?.release();
    }
  }

  async #take(asked: number | undefined, driver?: DeviceDriver): Promise<readonly number[]> {
    const settings = this.#settings;
    const { count: stated, test } = this.#terms;
    const least = Math.max(asked ?? 1, typeof stated === 'number' ? stated : 1);
    if (!usesHardware(settings) && (!settings.devices || process.platform !== 'linux')) {
      const devices = fakeDevices(settings, least);
      return (this.#lease = { devices, release: () => {} }).devices;
    }
    const lender =
      test === undefined ? [...lenders].findLast((it) => it.#dir === this.#dir) : undefined;
    if (lender) {
      this.#lender = lender;
      return lender.devices(least);
    }

    const lister = settings.devices ? undefined : (driver ?? this.#terms.defaultDriver());
    const pool = settings.devices ?? lister!.devices;
    checkEnough(least, pool, lister ? `${lister.name} has` : 'STUNTRIG_DEVICES names');
    for (const dir of new Set([lockDirOf(settings), this.#dir])) prepare(dir);
    const retired = retiredDevices(this.#dir);
    const all = pool.filter((device) => !retired.has(device)).length;
    const count = Math.max(least, stated === 'all' ? all : 0);
    const { signal } = this.#abort;
    const lease = await acquire({ dir: this.#dir, pool, count, test, signal, ...this.#patience() });
    if (signal.aborted) lease.release();
    signal.throwIfAborted();
    if (test !== undefined) lenders.add(this);
    return (this.#lease = lease).devices;
  }

  #patience(): { waitMs: number; remedy: string } {
    const waitMs = this.#settings.deviceWaitMs ?? DEFAULT_WAIT_MS;
    // The margin lets this error, which names the holders, come before the runner's.
    const allowedMs = (this.#terms.timeLeftMs() ?? Infinity) * 0.9;
    if (waitMs <= allowedMs) return { waitMs, remedy: 'STUNTRIG_DEVICE_WAIT sets the limit.' };
    return {
      waitMs: allowedMs,
      remedy:
        "The test's timeout is running out. Give the test or its suite marks({ devices: 1 }), " +
        'and it waits before its timeout starts.',
    };
  }

  #attach(driver: DeviceDriver, devices: readonly number[]): Promise<Baseline> {
    checkKnown(devices, driver);
    // Sides that share a driver may each bring an object of their own for it.
    const known = [...this.#drivers.keys()].find((it) => it.name === driver.name) ?? driver;
    if (!this.#drivers.has(known)) this.#drivers.set(known, measure(known, devices));
    return this.#drivers.get(known)!;
  }

  async #examine(device: number, ledger: Ledger): Promise<void> {
    const toleranceBytes = this.#settings.leakToleranceBytes ?? 0;
    try {
      for (const [driver, baseline] of this.#failures.has(device) ? [] : this.#drivers) {
        const before = (await baseline).get(device);
        if (before === undefined) continue;
        const leak = await leakOn(driver, device, before, toleranceBytes);
        if (leak !== undefined) ledger.record('device-leak', leak, []);
      }
    } catch (error) {
      this.failed(device, error);
      ledger.record('cleanup', `device ${device} cannot be measured: ${messageOf(error)}`, []);
    }
    const failure = this.#failures.get(device);
    if (failure === undefined) return;
    const problem = await recover([...this.#drivers.keys()], device);
    if (problem !== undefined) this.#retire(device, `${failure}; ${problem}`);
  }

  #retire(device: number, why: string): void {
    const reason = this.#terms.test === undefined ? why : `${why} (in ${this.#terms.test})`;
    retire(this.#dir, device, reason);
    process.stderr.write(
      `stuntrig: device ${device} is retired for this run: ${printable(reason)}\n`,
    );
  }
}
