/** Finds and opens the driver that `STUNTRIG_DRIVER` names. It takes no device from the pool. */
import { resolve } from 'node:path';
import type { Card, DeviceDriver } from '../../core/declare/devices.ts';
import type { Settings } from '../../core/settings.ts';
import { messageOf, UsageError } from '../../support/errors.ts';
import { settlesWithin } from '../../support/real-time.ts';
import { locateBuilt } from '../addon.ts';
import { namesOf, numbersAmong, withoutRenumbering } from './cards.ts';
import { askFreshProcess, probeInFreshProcess } from './fresh-process.ts';
import { deviceAddon, type ProbeReply } from './native.ts';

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
const OWN_PROBE_LIMIT_MS = 3000;

/** Adds the numbers that each card has in a process whose variables hide or reorder none. */
function withOtherNumbers(path: string, seen: readonly Card[]): Card[] {
  const isNamed = seen.some((card) => namesOf(card).length > 0);
  const env = isNamed ? withoutRenumbering(process.env) : undefined;
  const all = (env && askFreshProcess('inspectChipDriver', [path], env)?.cards) ?? seen;
  return seen.map((card) => ({ ...card, otherNumbers: numbersAmong(all, card) }));
}

/** A library is never unloaded, so each is opened once. */
const opened = new Map<string, LoadedDriver>();

function remedyFor(driver: string): string | undefined {
  return Object.hasOwn(REMEDIES, driver) ? REMEDIES[driver] : undefined;
}

function libraryOf(driver: string): string {
  return remedyFor(driver) ? locateBuilt(`libstuntrig-${driver}.so`) : resolve(driver);
}

/**
 * The driver's cards by device number, or none if it cannot be used. It is not loaded into this
 * process for that, since the caller may have no other use for it.
 */
export function cardsOfDriver({ driver = 'opencl' }: Pick<Settings, 'driver'>): readonly Card[] {
  let path;
  try {
    path = libraryOf(driver);
  } catch {
    return [];
  }
  let cards = listed.get(path);
  if (cards === undefined) {
    cards = withOtherNumbers(path, askFreshProcess('inspectChipDriver', [path])?.cards ?? []);
    listed.set(path, cards);
  }
  return cards;
}

const listed = new Map<string, readonly Card[]>();

export interface DeviceInfo {
  readonly device: number;
  readonly name: string;
  readonly totalBytes: number;
  /** `undefined` if the driver cannot measure it. */
  readonly freeBytes: number | undefined;
}

/** A library that implements stuntrig_driver.h, open in this process. */
export class LoadedDriver implements DeviceDriver {
  readonly path: string;
  readonly name: string;
  /** The key in a callable's `code` that it loads. */
  readonly target: string;
  readonly devices: readonly number[];
  /** Whether the driver no longer works in this process, though the cards do. */
  isSpent = false;
  readonly #names = new Map<number, string>();
  readonly #seen: readonly Card[];
  #cards: readonly Card[] | undefined;

  constructor(path: string) {
    const { name, target, cards } = deviceAddon().inspectChipDriver(path);
    if (cards.length < 1) throw new Error('it finds no device');
    this.path = path;
    this.name = name;
    this.target = target;
    this.devices = Object.freeze([...cards.keys()]);
    this.#seen = cards;
  }

  card(device: number): Card | undefined {
    return (this.#cards ??= withOtherNumbers(this.path, this.#seen))[device];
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
    const args: [string, number, boolean] = [this.path, device, true];
    const fresh = this.isSpent ? askFreshProcess('describeChipDevice', args) : undefined;
    const { name, totalBytes, freeBytes } = fresh ?? deviceAddon().describeChipDevice(...args);
    return { device, name, totalBytes, freeBytes };
  }

  memoryInUse(device: number): number | undefined {
    const { totalBytes, freeBytes } = this.info(device);
    return freeBytes === undefined ? undefined : totalBytes - freeBytes;
  }

  /**
   * No context outlives its worker, so this only has to show that a new one works. If it works only
   * in a fresh process, the card is sound and this process is spent.
   */
  async recover(device: number): Promise<void> {
    if (!this.isSpent && (await this.#worksHere(device))) return;
    const { status, text } = await probeInFreshProcess(this.path, device);
    if (status < 0) throw new Error(text || 'the driver reported an error');
    if (this.isSpent) return;
    this.isSpent = true;
    process.stderr.write(
      `stuntrig: device ${device} is sound, but the ${this.name} driver no longer works in this ` +
        'process. Its later tests get their chip workers from a fresh one. Other code that uses ' +
        'the driver here will fail, so give a test whose kernel faults a file of its own.\n',
    );
  }

  async #worksHere(device: number): Promise<boolean> {
    let onReply!: (reply: ProbeReply) => void;
    const reply = new Promise<ProbeReply>((settle) => (onReply = settle));
    const thread = new (deviceAddon().ChipThread)(this.path, onReply);
    try {
      thread.probe(device);
      return (await settlesWithin(reply, OWN_PROBE_LIMIT_MS)) && (await reply).status >= 0;
    } finally {
      thread.close();
    }
  }

  #nameOf(device: number): string {
    let name = this.#names.get(device);
    if (name === undefined) {
      name = deviceAddon().describeChipDevice(this.path, device, false).name;
      this.#names.set(device, name);
    }
    return name;
  }
}

/** Throws, with the remedy, if the addon, the driver or a device is missing. */
export function openDeviceDriver({ driver = 'opencl' }: Pick<Settings, 'driver'>): LoadedDriver {
  const remedy = remedyFor(driver);
  const key = remedy ? driver : resolve(driver);
  let found = opened.get(key);
  if (found !== undefined) return found;
  // A missing addon has a remedy of its own.
  deviceAddon();
  try {
    found = new LoadedDriver(libraryOf(driver));
  } catch (cause) {
    const problem = `The chip driver "${driver}" cannot be used: ${messageOf(cause)}.`;
    throw new UsageError(`${problem}\n${remedy ?? VENDOR_REMEDY}`, { cause });
  }
  opened.set(key, found);
  return found;
}
