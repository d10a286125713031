/** Finds and opens the driver that `STUNTRIG_DRIVER` names. It takes no device from the pool. */
import { resolve } from 'node:path';
import { messageOf, UsageError } from '../../core/errors.ts';
import type { Settings } from '../../core/settings.ts';
import type { DeviceDriver } from '../../core/station.ts';
import { locateBuilt } from '../common/addon.ts';
import type { DeviceInfo } from './api.ts';
import { ChipError, codeOf } from './error.ts';
import { chipAddon, WorkerThread } from './native.ts';
import { Op } from './protocol.ts';
import type { Reply, Request } from './runtime.ts';

const REMEDIES: Readonly<Record<string, string>> = {
  opencl:
    "Install an OpenCL loader and your GPU's OpenCL driver. With no GPU, on Debian or Ubuntu: " +
    'apt-get install ocl-icd-libopencl1 pocl-opencl-icd',
  cuda: "Install NVIDIA's driver, which has libcuda.so.1, and check it with nvidia-smi.",
  host: 'Run `npx stuntrig build --force`.',
};
const VENDOR_REMEDY =
  'STUNTRIG_DRIVER must be opencl, cuda, host, or the path of a library that implements ' +
  'stuntrig_driver.h and finds a device.';
const PROBE = Uint8Array.of(0x5a, 0xa5, 0x0f, 0xf0);

export class ChipDriver implements DeviceDriver {
  readonly path: string;
  readonly name: string;
  /** The key in a callable's `code` that it loads. */
  readonly target: string;
  readonly devices: readonly number[];
  /** The executable that a child worker runs. */
  readonly childProgram: string = locateBuilt('stuntrig-chip');
  readonly #names = new Map<number, string>();

  constructor(path: string) {
    const { name, target, deviceCount } = chipAddon().inspectChipDriver(path);
    if (deviceCount < 1) throw new Error('it finds no device');
    this.path = path;
    this.name = name;
    this.target = target;
    this.devices = Object.freeze(Array.from({ length: deviceCount }, (_, device) => device));
  }

  get description(): string {
    return this.describe(this.devices);
  }

  /** For reports: the driver and those devices, by name. */
  describe(devices: readonly number[]): string {
    const named = devices.map((device) => `device ${device} (${this.#nameOf(device)})`);
    return `the ${this.name} driver, ${named.join(', ')}`;
  }

  info(device: number): DeviceInfo {
    return { device, ...chipAddon().describeChipDevice(this.path, device, true) };
  }

  memoryInUse(device: number): number | undefined {
    const { totalBytes, freeBytes } = this.info(device);
    return freeBytes === undefined ? undefined : totalBytes - freeBytes;
  }

  /** No context outlives its worker, so this only has to show that a new one works. */
  async recover(device: number): Promise<void> {
    const thread = new WorkerThread(this);
    const ask = async (op: keyof typeof Op, rest?: Partial<Request>): Promise<Reply> => {
      const reply = await thread.send({ op: Op[op], ...rest });
      if (reply.status < 0) throw new ChipError(op, codeOf(reply.status), reply.text);
      return reply;
    };
    try {
      await ask('init', { id: device });
      const { value: id } = await ask('malloc', { size: PROBE.length });
      await ask('copyTo', { id, payload: PROBE });
      const { data } = await ask('copyFrom', { id, size: PROBE.length });
      await ask('finalize');
      if (Buffer.compare(data, PROBE) === 0) return;
      throw new ChipError(
        'copyFrom',
        'device',
        'the device gave back other bytes than it was given',
      );
    } finally {
      thread.close();
    }
  }

  #nameOf(device: number): string {
    let name = this.#names.get(device);
    if (name === undefined) {
      name = chipAddon().describeChipDevice(this.path, device, false).name;
      this.#names.set(device, name);
    }
    return name;
  }
}

/** A library is never unloaded, so each is opened once. */
const opened = new Map<string, ChipDriver>();

/** Throws, with the remedy, if the addon, the driver or a device is missing. */
export function openDeviceDriver({ driver = 'opencl' }: Pick<Settings, 'driver'>): ChipDriver {
  const remedy = Object.hasOwn(REMEDIES, driver) ? REMEDIES[driver] : undefined;
  const key = remedy ? driver : resolve(driver);
  let found = opened.get(key);
  if (found !== undefined) return found;
  // A missing addon has a remedy of its own.
  chipAddon();
  try {
    found = new ChipDriver(remedy ? locateBuilt(`libstuntrig-${driver}.so`) : key);
  } catch (cause) {
    const problem = `The chip driver "${driver}" cannot be used: ${messageOf(cause)}.`;
    throw new UsageError(`${problem}\n${remedy ?? VENDOR_REMEDY}`, { cause });
  }
  opened.set(key, found);
  return found;
}
