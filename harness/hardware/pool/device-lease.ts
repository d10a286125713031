/** One rig's use of devices, from its first request to their return to the pool. */
import { join } from 'node:path';
import { inspect } from 'node:util';
import type { DeviceDriver } from '../../core/declare/devices.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { type Settings, usesHardware } from '../../core/settings.ts';
import { messageOf, UsageError } from '../../support/errors.ts';
import { listOf, printable } from '../../support/text.ts';
import { checkEnough, fakeDevices } from '../fake-machine.ts';
import type { HeldLocks } from './acquire.ts';
import type { Claim } from './claim.ts';
import { lockDirOf, prepare } from './folder.ts';
import { type Baseline, leakOn, measure, recover } from './health.ts';
import type * as Locking from './locking.ts';

export interface LeaseTerms {
  /** How many devices the test said that it needs. */
  readonly count: number | 'all' | undefined;
  readonly test: string | undefined;
  /** Stands for the test that the rig was made for, or in. */
  readonly scope: object | undefined;
  /** What is left of the test's own timeout, if a wait would count against it. */
  timeLeftMs(): number | undefined;
  /** Opens the driver that lists the devices when neither a side nor the settings do. */
  defaultDriver(open: () => DeviceDriver): DeviceDriver;
}

const DEFAULT_WAIT_MS = 600_000;

/** The leases of named tests in this process. A rig made inside such a test shares its devices. */
const lenders = new Set<DeviceLease>();

/** Whether devices are locked. Fake ones are only if `STUNTRIG_DEVICES` defines them. */
export function usesPool(settings: Settings): boolean {
  return usesHardware(settings) || (settings.devices !== undefined && process.platform === 'linux');
}

export function checkKnown(devices: readonly number[], driver: DeviceDriver): void {
  const unknown = devices.find((device) => !driver.devices.includes(device));
  if (unknown === undefined) return;
  throw new UsageError(
    `STUNTRIG_DEVICES names device ${unknown}, but ${driver.name} has: ${listOf(driver.devices.map(String))}.`,
  );
}

export class DeviceLease {
  readonly #settings: Settings;
  readonly #terms: LeaseTerms;
  readonly #dir: string;
  readonly #abort = new AbortController();
  readonly #drivers = new Map<DeviceDriver, Promise<Baseline>>();
  readonly #failures = new Map<number, string>();
  /** Loaded by the first request that has to lock. Nothing else uses it before that. */
  #locking!: typeof Locking;
  #granted: Promise<readonly number[]> | undefined;
  #locks: HeldLocks | undefined;
  #lender: DeviceLease | undefined;
  /** The claims that it holds, and the locks on any that a later driver's cards added. */
  readonly #held: Claim[] = [];
  readonly #laterLocks: HeldLocks[] = [];

  constructor(settings: Settings, terms: LeaseTerms) {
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
    if (!this.#locks?.devices.includes(device)) {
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
    const locks = this.#locks;
    try {
      if (!usesHardware(this.#settings)) return;
      for (const device of locks?.devices ?? []) {
        if (hung !== undefined) this.#retire(device, `${hung} never returned`);
        else await this.#examine(device, ledger);
      }
    } finally {
      for (const it of [locks, ...this.#laterLocks]) it?.release();
    }
  }

  async #take(asked: number | undefined, driver?: DeviceDriver): Promise<readonly number[]> {
    const settings = this.#settings;
    const { count: stated, test } = this.#terms;
    const least = Math.max(asked ?? 1, typeof stated === 'number' ? stated : 1);
    if (!usesPool(settings)) {
      const devices = fakeDevices(settings, least);
      return (this.#locks = { devices, release: () => {} }).devices;
    }
    const lender = test === undefined ? this.#findLender() : undefined;
    if (lender) {
      this.#lender = lender;
      return lender.devices(least);
    }

    const { openDeviceDriver, retiredDevices } = (this.#locking = await import('./locking.ts'));
    this.#abort.signal.throwIfAborted();
    const open = (): DeviceDriver => openDeviceDriver(settings);
    const lister = settings.devices ? undefined : (driver ?? this.#terms.defaultDriver(open));
    const pool = settings.devices ?? lister!.devices;
    checkEnough(least, pool, lister ? `${lister.name} has` : 'STUNTRIG_DEVICES names');
    for (const dir of new Set([lockDirOf(settings), this.#dir])) prepare(dir);
    const retired = retiredDevices(this.#dir);
    const all = pool.filter((device) => !retired.has(device)).length;
    const count = Math.max(least, stated === 'all' ? all : 0);
    const locks = await this.#acquire(this.#claims(pool, driver ?? lister), count);
    if (test !== undefined) lenders.add(this);
    return (this.#locks = locks).devices;
  }

  /** A runner may start a test's body where its scope does not reach. A sole lender is then that test. */
  #findLender(): DeviceLease | undefined {
    const { scope } = this.#terms;
    const candidates = [...lenders].filter(
      (it) => it.#dir === this.#dir && (scope === undefined || it.#terms.scope === scope),
    );
    return scope !== undefined || candidates.length === 1 ? candidates.at(-1) : undefined;
  }

  /** Where no side has given its driver yet, the numbers are the chip driver's. */
  #claims(devices: readonly number[], driver: DeviceDriver | undefined): Claim[] {
    const settings = this.#settings;
    const { cardsOfDriver, claimOn, guessCard } = this.#locking;
    if (!usesHardware(settings)) return devices.map((device) => claimOn(device, new Map()));
    const cards = new Map(
      driver?.devices.map((it) => [it, driver.card?.(it)]) ?? cardsOfDriver(settings).entries(),
    );
    return devices.map((device) => claimOn(device, cards, () => guessCard(device, settings)));
  }

  async #acquire(pool: readonly Claim[], count: number): Promise<HeldLocks> {
    const { signal } = this.#abort;
    const { test } = this.#terms;
    const locks = await this.#locking.acquire({
      dir: this.#dir,
      pool,
      count,
      test,
      signal,
      ...this.#patience(),
    });
    if (signal.aborted) locks.release();
    signal.throwIfAborted();
    this.#held.push(...pool.filter((it) => locks.devices.includes(it.device)));
    return locks;
  }

  /** A driver that comes after the locks were taken may have other cards behind the same numbers. */
  async #lockCardsOf(driver: DeviceDriver, devices: readonly number[]): Promise<void> {
    if (!usesHardware(this.#settings)) return;
    const missing = this.#claims(devices, driver)
      .map((claim) => this.#locking.beyond(claim, this.#held, driver.name))
      .filter((claim) => claim.exclusive.length > 0);
    if (missing.length > 0) this.#laterLocks.push(await this.#acquire(missing, missing.length));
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
    if (!this.#drivers.has(known)) {
      const baseline = this.#lockCardsOf(known, devices).then(
        () => measure(known, devices),
        (error: unknown) => {
          // It never had the cards, so there is nothing to examine after the test.
          this.#drivers.delete(known);
          throw error;
        },
      );
      this.#drivers.set(known, baseline);
    }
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
    this.#locking.retire(this.#dir, device, reason);
    process.stderr.write(
      `stuntrig: device ${device} is retired for this run: ${printable(reason)}\n`,
    );
  }
}
