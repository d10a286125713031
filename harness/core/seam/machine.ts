/** What a rig needs from the machine that it runs on: devices, and a witness to its native calls. */
import type { DeviceDriver } from '../declare/devices.ts';
import type { CallRecord } from '../declare/stand-in.ts';
import type { Origin } from '../findings.ts';

export interface NativeCall {
  readonly backend: string;
  /** A call through the seam, or what else the side is doing, such as `opening`. */
  readonly what: CallRecord | string;
  readonly origin?: Origin;
  /** Whether it may rightly go on for ever. */
  readonly waits?: boolean | undefined;
}

export interface Machine {
  /** The rig's devices. The first request decides how many it has. */
  devices(count: number | undefined, driver?: DeviceDriver): Promise<readonly number[]>;
  deviceFailed(device: number, cause: unknown): void;
  /** Runs a real side's code, so that a crash or a hang in it can be reported. */
  witness<T>(call: NativeCall, work: () => T): T;
}
