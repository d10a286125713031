/** The machine that a plain test runs on. It lends devices, and on hardware reports crashes and hangs. */
import type { DeviceDriver } from '../core/declare/devices.ts';
import type { Ledger } from '../core/ledger/ledger.ts';
import type { Machine, NativeCall } from '../core/seam/machine.ts';
import { type Settings, usesHardware } from '../core/settings.ts';
import { messageOf, UsageError } from '../support/errors.ts';
import { realNowMs } from '../support/real-time.ts';
import { checkFields, checkInteger, checkValue, optional, shape } from '../support/schema.ts';
import { CrashRecorder, nativeCallText, type WatchedTest } from './crashes/recorder.ts';
import { DeviceLease, usesPool } from './pool/device-lease.ts';
import { currentTest, enterTest, leaveTest } from './pool/test-scope.ts';
import { OWN_PID, runPid } from './process-identity.ts';

export interface MachineOptions {
  /** How many devices the rig gets when it first asks for any. Default: 1. */
  readonly devices?: number | 'all' | undefined;
  /** The test's name. On hardware it is shown to those who wait, and it turns on crash reports. */
  readonly test?: string | undefined;
  /** The runner's timeout for the test, or 0 for none. It bounds a wait for devices, and a hang. */
  readonly timeoutMs?: number | undefined;
}

export const MACHINE_FIELDS: readonly string[] = ['devices', 'test', 'timeoutMs'];

const TEST_NAME = optional(shape("the test's name", (it) => typeof it === 'string'));
const DEFAULT_TIMEOUT_MS = 60_000;
/** On top of the timeout, for hooks and for closing the rig. */
const HANG_GRACE_MS = 10_000;

export class TestMachine implements Machine {
  /** Unset while the runner's timeout is not running. */
  startMs: number | undefined = realNowMs();
  readonly #settings: Settings;
  readonly #options: MachineOptions;
  readonly #pending = new Set<NativeCall>();
  readonly #watched: WatchedTest | undefined;
  readonly #unwatch: (() => void) | undefined;
  readonly #scope: object | undefined;
  #lease: DeviceLease | undefined;
  #closing = false;

  /** `scope` stands for the test, if its runner has entered it already. */
  constructor(settings: Settings, options: MachineOptions, scope?: object) {
    if (options.devices !== 'all') checkInteger('createRig: devices', options.devices, 1);
    checkInteger('createRig: timeoutMs', options.timeoutMs, 0);
    checkValue('createRig: test', options.test, TEST_NAME);
    this.#settings = settings;
    this.#options = options;
    if (scope === undefined && options.test !== undefined && usesPool(settings)) enterTest(this);
    this.#scope = scope ?? currentTest();
    if (options.test === undefined || !usesHardware(settings) || process.platform !== 'linux')
      return;
    this.#watched = { name: options.test, hangLimitMs: this.#hangLimitMs(), closing: false };
    this.#unwatch = CrashRecorder.start(settings).watch(this.#watched);
  }

  async devices(count: number | undefined, driver?: DeviceDriver): Promise<readonly number[]> {
    if (this.#closing) throw new UsageError('This rig has closed.');
    if (driver !== undefined) checkDriver(driver);
    const { devices, test, timeoutMs } = this.#options;
    // Its watchdog ends a worker whose run has gone, which frees the locks.
    if (usesHardware(this.#settings) && runPid() !== OWN_PID && process.platform === 'linux') {
      CrashRecorder.start(this.#settings);
    }
    this.#lease ??= new DeviceLease(this.#settings, {
      count: devices,
      test,
      scope: this.#scope,
      timeLeftMs: () =>
        timeoutMs && this.startMs !== undefined
          ? this.startMs + timeoutMs - realNowMs()
          : undefined,
      defaultDriver: (open) => this.#chipDriver(open),
    });
    return this.#lease.devices(count, driver);
  }

  deviceFailed(device: number, cause: unknown): void {
    if (this.#lease === undefined) throw new UsageError('This rig has asked for no devices.');
    this.#lease.failed(device, cause);
  }

  witness<T>(call: NativeCall, work: () => T): T {
    const leave = CrashRecorder.active()?.enter(call);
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
    this.#lease?.cancel();
  }

  /** Closes the sides, judges what they left, and gives the devices back. */
  async close(ledger: Ledger, closeSides: () => void | Promise<void>): Promise<void> {
    if (this.#watched) this.#watched.closing = true;
    if (this.#options.test !== undefined && this.#scope) leaveTest(this.#scope);
    await closeSides();
    const hung = [...this.#pending].filter(({ what }) => typeof what !== 'string');
    for (const call of hung) {
      const evidence = call.origin ? [{ role: 'called', origin: call.origin }] : [];
      const text = nativeCallText({ backend: call.backend, what: call.what });
      ledger.record('hang', `the native call ${text} never returned`, evidence);
    }
    try {
      const lease = this.#lease;
      if (lease === undefined) return;
      await this.witness({ backend: 'devices', what: 'checking after the test' }, () =>
        lease.close(ledger, hung[0] && nativeCallText(hung[0])),
      );
    } finally {
      this.#unwatch?.();
    }
  }

  #chipDriver(open: () => DeviceDriver): DeviceDriver {
    try {
      const call = { backend: 'chips', what: 'listing devices' };
      return this.witness(call, open);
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
