/** A plain test's station: the device pool, and on hardware the watch for crashes and hangs. */
import { openDeviceDriver } from '../backends/chip/driver.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import type { Ledger } from '../core/ledger.ts';
import { realNowMs } from '../core/real-time.ts';
import { type Settings, usesHardware } from '../core/settings.ts';
import type { DeviceDriver, NativeCall, Station } from '../core/station.ts';
import { checkFields, checkInteger } from '../core/usage.ts';
import { nativeCallText, Recorder, type WatchedTest } from './crashes/recorder.ts';
import { Tenancy } from './pool/tenancy.ts';

export interface StationOptions {
  /** How many devices the rig gets when it first asks for any. Default: 1. */
  readonly devices?: number | 'all' | undefined;
  /** The test's name. On hardware it is shown to those who wait, and it turns on crash reports. */
  readonly test?: string | undefined;
  /** The runner's timeout for the test, or 0 for none. It bounds a wait for devices, and a hang. */
  readonly timeoutMs?: number | undefined;
}

export const STATION_FIELDS: readonly string[] = ['devices', 'test', 'timeoutMs'];

const DEFAULT_TIMEOUT_MS = 60_000;
/** On top of the timeout, for hooks and for closing the rig. */
const HANG_GRACE_MS = 10_000;

export class RunnerStation implements Station {
  /** Unset while the runner's timeout is not running. */
  startMs: number | undefined = realNowMs();
  readonly #settings: Settings;
  readonly #options: StationOptions;
  readonly #pending = new Set<NativeCall>();
  readonly #watched: WatchedTest | undefined;
  readonly #unwatch: (() => void) | undefined;
  #tenancy: Tenancy | undefined;
  #closing = false;

  constructor(settings: Settings, options: StationOptions) {
    if (options.devices !== 'all') checkInteger('createRig: devices', options.devices, 1);
    checkInteger('createRig: timeoutMs', options.timeoutMs, 0);
    if (options.test !== undefined && typeof options.test !== 'string') {
      throw new UsageError("createRig: test must be the test's name.");
    }
    this.#settings = settings;
    this.#options = options;
    if (options.test === undefined || !usesHardware(settings) || process.platform !== 'linux')
      return;
    this.#watched = { name: options.test, hangLimitMs: this.#hangLimitMs(), closing: false };
    this.#unwatch = Recorder.start(settings).watch(this.#watched);
  }

  async devices(count: number | undefined, driver?: DeviceDriver): Promise<readonly number[]> {
    if (this.#closing) throw new UsageError('This rig has closed.');
    if (driver !== undefined) checkDriver(driver);
    const { devices, test, timeoutMs } = this.#options;
    this.#tenancy ??= new Tenancy(this.#settings, {
      count: devices,
      test,
      timeLeftMs: () =>
        timeoutMs && this.startMs !== undefined
          ? this.startMs + timeoutMs - realNowMs()
          : undefined,
      defaultDriver: () => this.#chipDriver(),
    });
    return this.#tenancy.devices(count, driver);
  }

  deviceFailed(device: number, cause: unknown): void {
    if (this.#tenancy === undefined) throw new UsageError('This rig has asked for no devices.');
    this.#tenancy.failed(device, cause);
  }

  witness<T>(call: NativeCall, work: () => T): T {
    const leave = Recorder.active()?.enter(call);
    const done = (): void => {
      this.#pending.delete(call);
      leave?.();
    };
    let result: T | undefined;
    try {
      return (result = work());
    } finally {
      if (result instanceof Promise) {
        if (!call.waits) this.#pending.add(call);
        result.then(done, done);
      } else done();
    }
  }

  /** A rig that is closing has no more use for devices that it has not got yet. */
  cancelWait(): void {
    this.#closing = true;
    this.#tenancy?.cancel();
  }

  /** Closes the sides, judges what they left, and gives the devices back. */
  async close(ledger: Ledger, closeSides: () => void | Promise<void>): Promise<void> {
    if (this.#watched) this.#watched.closing = true;
    await closeSides();
    const hung = [...this.#pending].filter(({ what }) => typeof what !== 'string');
    for (const call of hung) {
      const evidence = call.origin ? [{ role: 'called', origin: call.origin }] : [];
      const text = nativeCallText({ backend: call.backend, what: call.what });
      ledger.record('hang', `the native call ${text} never returned`, evidence);
    }
    try {
      const tenancy = this.#tenancy;
      if (tenancy === undefined) return;
      await this.witness({ backend: 'devices', what: 'checking after the test' }, () =>
        tenancy.close(ledger, hung[0] && nativeCallText(hung[0])),
      );
    } finally {
      this.#unwatch?.();
    }
  }

  #chipDriver(): DeviceDriver {
    try {
      const call = { backend: 'chips', what: 'listing devices' };
      return this.witness(call, () => openDeviceDriver(this.#settings));
    } catch (cause) {
      throw new UsageError(
        `Set STUNTRIG_DEVICES, as in 0,2-4, or let the chip driver list the devices. ${messageOf(cause)}`,
        { cause },
      );
    }
  }

  #hangLimitMs(): number {
    const { hangTimeoutMs } = this.#settings;
    if (hangTimeoutMs !== undefined) return hangTimeoutMs || Infinity;
    const { timeoutMs = DEFAULT_TIMEOUT_MS } = this.#options;
    return timeoutMs === 0 || isDebugged() ? Infinity : timeoutMs + HANG_GRACE_MS;
  }
}

/** A breakpoint stops the event loop as a hang does. Node may be built without the inspector. */
function isDebugged(): boolean {
  return (
    process.features.inspector && process.getBuiltinModule('node:inspector').url() !== undefined
  );
}

function checkDriver(driver: DeviceDriver): void {
  checkFields('The argument of devices()', driver);
  if (typeof driver.name === 'string' && Array.isArray(driver.devices)) return;
  throw new UsageError('The argument of devices() needs a `name` and an array of `devices`.');
}
