import {
  type Chip,
  type ChipApi,
  type ChipCallable,
  type ChipChild,
  type ChipErrorCode,
  type FailureKind,
  type Rig,
  vectorAdd,
} from 'stuntrig';
import { expect, test as base } from 'stuntrig/vitest';
import { readSettings } from '../../../harness/core/settings.ts';

interface Fixtures {
  api: ChipApi;
  device: number;
  /** An initialized worker. */
  chip: Chip;
  /** A child that is ready for commands. */
  child: ChipChild;
}

export const test = base.extend<Fixtures>({
  api: ({ chips }, use) => use(chips.api),
  device: ({ chips }, use) => use(chips.devices[0]!),
  chip: async ({ api, device }, use) => {
    const chip = await openChip(api, device);
    await use(chip);
    await api.finalize(chip);
  },
  child: async ({ api, device }, use) => {
    const child = await openChild(api, device);
    await use(child);
    await dispose(api, child);
  },
});

export async function openChip(api: ChipApi, device: number) {
  const chip = api.createChip();
  await api.init(chip, device);
  return chip;
}

export async function openChild(api: ChipApi, device: number, stickyShutdown = true) {
  const child = await api.spawnChild(device, { stickyShutdown });
  await api.waitReady(child);
  return child;
}

export async function dispose(api: ChipApi, child: ChipChild) {
  await api.kill(child);
  await api.releaseChild(child);
}

export async function fails(code: ChipErrorCode, call: Promise<unknown>) {
  await expect(call).rejects.toMatchObject({ name: 'ChipError', code });
}

/** The caller gets a `Misuse`, and the ledger a finding of that kind. */
export async function refused(rig: Rig, kind: FailureKind, call: Promise<unknown>) {
  rig.ledger.expect(kind);
  await expect(call).rejects.toMatchObject({ name: 'Misuse', kind });
}

/** For a test whose kernels are written only for some targets. */
export function needsDriver(rig: Rig, skip: (note: string) => void, ...drivers: string[]) {
  const { driver = 'opencl' } = readSettings();
  if (rig.mode === 'hardware' && !drivers.includes(driver)) skip(`no kernel for ${driver}`);
}

export const floats = (bytes: Uint8Array) => [...new Float32Array(bytes.buffer)];

export const ADD = 1;
export const CLEAN = { code: 0, signal: null };
export const KILLED = { code: null, signal: 'SIGKILL' };

/** Registers vector add, with inputs whose sum is 11, 22, 33. */
export async function prepareAdd(api: ChipApi, chip: Chip) {
  await api.register(chip, ADD, vectorAdd);
  const a = await api.malloc(chip, 12);
  const b = await api.malloc(chip, 12);
  const sum = await api.malloc(chip, 12);
  await api.copyTo(chip, a, Float32Array.of(1, 2, 3));
  await api.copyTo(chip, b, Float32Array.of(10, 20, 30));
  const result = async () => floats(await api.copyFrom(chip, sum));
  return { a, b, sum, args: { buffers: [a, b, sum], items: 3 }, result };
}

/** The same in a child, where it doubles 1, 2, 3 in place. */
export async function prepareTask(api: ChipApi, child: ChipChild) {
  await api.request(child, { op: 'register', id: ADD, callable: vectorAdd });
  const { value: buffer } = await api.request(child, { op: 'malloc', sizeBytes: 12 });
  await api.request(child, { op: 'copyTo', buffer, data: Float32Array.of(1, 2, 3) });
  const result = async () =>
    floats((await api.request(child, { op: 'copyFrom', buffer, sizeBytes: 12 })).data);
  const task = { op: 'run', id: ADD, buffers: [buffer, buffer, buffer], items: 3 } as const;
  return { buffer, task, result };
}

/** `out[i] = scale * i + bias`, over 64-bit integers. */
export const ramp: ChipCallable = {
  name: 'ramp',
  bytesPerItem: [8],
  scalars: 2,
  reference({ buffers, scalars: [scale, bias], items }) {
    const out = new BigInt64Array(buffers[0]!);
    for (let item = 0; item < items; item++) out[item] = BigInt(scale! * item + bias!);
  },
  code: {
    opencl: `kernel void ramp(global long* out, long scale, long bias) {
      out[get_global_id(0)] = scale * (long)get_global_id(0) + bias;
    }`,
  },
};

/** It fails unless the items are a multiple of 7. */
export const bySevens: ChipCallable = {
  name: 'by_sevens',
  bytesPerItem: [],
  reference({ items }) {
    if (items % 7 !== 0) throw new RangeError('not a multiple of 7');
  },
  code: { opencl: '__attribute__((reqd_work_group_size(7, 1, 1))) kernel void by_sevens() {}' },
};
