/** How drivers are found, what a missing one says, and what only a real one can get wrong. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type ChipCallable, vectorAdd } from 'stuntrig';
import { beforeEach, describe, expect, test } from 'vitest';
import { openDeviceDriver } from '../../harness/hardware/devices/driver.ts';
import { chipAddon, WorkerThread } from '../../harness/backends/chip/real/native.ts';
import { Op, Status } from '../../harness/backends/chip/codes.ts';
import {
  buildLibrary,
  FIXTURES_DIR,
  NATIVE_DIR,
  onDriver,
  runNode,
} from '../backends/chip/native-support.ts';
import { needs } from '../support/prerequisites.ts';
import { scratchDir } from '../support/scratch.ts';

beforeEach(({ skip }) => needs(skip, 'addon'));

async function openChip(driver: string) {
  const { rig, chips } = await onDriver(driver);
  const chip = chips.api.createChip();
  await chips.api.init(chip, chips.devices[0]!);
  return { rig, chips, api: chips.api, chip };
}

function libraryOf(text: string): string {
  const source = join(scratchDir(), 'driver.c');
  writeFileSync(source, `#include "stuntrig_driver.h"\n${text}\n`);
  return buildLibrary(source, 'libdriver.so', '-I', join(NATIVE_DIR, 'chip'));
}

describe("a vendor's library", () => {
  beforeEach(({ skip }) => needs(skip, 'compiler'));

  test('built from the model serves a child, and is named in a report', async () => {
    const model = join(NATIVE_DIR, 'chip', 'drivers', 'host.c');
    const library = buildLibrary(model, 'my driver.so', '-I', join(NATIVE_DIR, 'chip'));
    const { rig, chips } = await onDriver(library);
    const child = await chips.api.spawnChild(chips.devices[0]!);
    await chips.api.waitReady(child);
    await chips.api.request(child, { op: 'register', id: 0, callable: vectorAdd });
    await expect(rig.close()).rejects.toThrow(/the host driver, device (\d) \(host memory \1\)/);
  });

  test('that is missing, is no driver or is incomplete says so', () => {
    const open = (driver: string) => () => openDeviceDriver({ driver });
    expect(open('./missing.so')).toThrow(/missing\.so.*No such file[^]*STUNTRIG_DRIVER/);
    expect(open(libraryOf('int other;'))).toThrow('does not export stuntrig_driver_v1');
    const empty =
      'const stuntrig_driver* stuntrig_driver_v1(void) { static stuntrig_driver d; return &d; }';
    expect(open(libraryOf(empty))).toThrow('leaves a member of its driver NULL');
  });
});

describe('the host driver', () => {
  test('runs a kernel from a library, and passes on its failure', async ({ skip }) => {
    needs(skip, 'compiler');
    const { api, chip } = await openChip('host');
    const host = buildLibrary(join(FIXTURES_DIR, 'kernels.c'), 'libkernels.so');
    const fill = { name: 'fill', bytesPerItem: [1], scalars: 1, code: { host } };
    await expect(api.register(chip, 0, { ...fill, name: 'nope' })).rejects.toThrow(
      /undefined symbol/,
    );
    await api.register(chip, 0, fill);
    const buffers = [await api.malloc(chip, 3)];
    await api.run(chip, 0, { buffers, scalars: [9], items: 2 });
    expect([...(await api.copyFrom(chip, buffers[0]!))]).toEqual([9, 9, 0]);
    await expect(api.run(chip, 0, { buffers, scalars: [-1], items: 1 })).rejects.toThrow(
      'run failed (run-failed): the kernel returned 7',
    );
    await api.finalize(chip);
  });

  test('has a memory figure of its own', async () => {
    const { chips, api, chip } = await openChip('host');
    const driver = openDeviceDriver({ driver: 'host' });
    await api.malloc(chip, 1000);
    expect(driver.memoryInUse(chips.devices[0]!)).toBe(1000);
    await api.finalize(chip);
    expect(driver.memoryInUse(chips.devices[0]!)).toBe(0);
    await expect(driver.recover(4)).rejects.toThrow('there is no such device');
  });

  test("keeps a test off the devices that are not its rig's", async () => {
    const { chips, api, chip } = await openChip('host');
    const [other, another] = [api.createChip(), (chips.devices[0]! + 1) % 4];
    await expect(api.init(other, another)).rejects.toMatchObject({ code: 'bad-device' });
    for (const it of [chip, other]) await api.finalize(it);
  });

  test('is safe from requests that the API would never make', async () => {
    const driver = openDeviceDriver({ driver: 'host' });
    const thread = new WorkerThread(driver);
    await thread.send({ op: Op.init, id: 0 });
    const far = Number.MAX_SAFE_INTEGER;
    for (const op of [0, Op.register, Op.free, Op.copyFrom, Op.run, Op.poll, 99]) {
      const reply = await thread.send({ op, id: far, size: far, offset: far, buffers: [-1, far] });
      expect(reply.status).toBeLessThan(Status.ok);
    }
    expect(() => thread.send({ op: Op.malloc, size: -1 })).toThrow(Error);
    expect(() => thread.send({ op: Op.malloc, size: NaN })).toThrow(TypeError);
    await thread.send({ op: Op.finalize });
    thread.close();
    expect(() => thread.send({ op: Op.finalize })).toThrow('closed');
    expect(() => new (chipAddon().ChipChild)(['/no/such/program'], 0)).toThrow('posix_spawn');
  });
});

describe('the OpenCL driver', () => {
  beforeEach(({ skip }) => needs(skip, () => openDeviceDriver({ driver: 'opencl' })));

  test.for<[Partial<ChipCallable>, RegExp]>([
    [{ code: { opencl: 'kernel void vector_add() { oops; }' } }, /does not compile[^]*oops/],
    [{ name: 'other' }, /has no kernel other/],
    [{ bytesPerItem: [4, 4] }, /must take 2 buffers, then 0 scalars/],
    [{ bytesPerItem: [4, 4], scalars: 1 }, /must take 2 buffers, then 1 scalars/],
    [{ code: { ptx: '' } }, /has no code\.opencl/],
  ])('turns down a callable with %j', async ([change, message]) => {
    const { api, chip } = await openChip('opencl');
    await expect(api.register(chip, 0, { ...vectorAdd, ...change })).rejects.toMatchObject({
      code: 'bad-callable',
      message: expect.stringMatching(message),
    });
    await api.finalize(chip);
  });

  const kernelOf = (parameters: string, preamble = ''): ChipCallable => ({
    name: 'k',
    bytesPerItem: [8],
    scalars: 1,
    code: { opencl: `${preamble} kernel void k(${parameters}) {}` },
  });

  test.for([
    ['global long* out, int value', '2 (int) is no long'],
    ['global long* out, double value', '2 (double) is no long'],
    ['global long* out, float2 value', '2 (float2) is no long'],
    ['global long* out, real value', '2 (real) is no long'],
    ['global long* out, local long* value', '2 (long*) is no long'],
    ['local long* out, long value', '1 (long*) is no global or constant pointer'],
    ['read_only image2d_t out, long value', '1 (image2d_t) is no global or constant pointer'],
  ])('turns down a kernel of (%s)', async ([parameters, why]) => {
    const { api, chip } = await openChip('opencl');
    const callable = kernelOf(parameters!, 'typedef double real;');
    await expect(api.register(chip, 0, callable)).rejects.toMatchObject({
      code: 'bad-callable',
      message: expect.stringContaining(`parameter ${why}`),
    });
    await api.finalize(chip);
  });

  test.for(['constant float4* in, const ulong value', 'global void* out, count value'])(
    'takes a kernel of (%s)',
    async (parameters) => {
      const { api, chip } = await openChip('opencl');
      const callable = kernelOf(parameters, 'typedef long count;');
      await expect(api.register(chip, 0, callable)).resolves.toBeUndefined();
      await api.finalize(chip);
    },
  );

  test('cannot measure free memory, which is not 0', () => {
    expect(openDeviceDriver({ driver: 'opencl' }).info(0).freeBytes).toBeUndefined();
  });

  test('with no device fails with the remedy', () => {
    const script = `import('./harness/hardware/devices/driver.ts')
      .then((it) => it.openDeviceDriver({})).catch((error) => console.log(error.message))`;
    const env = { OCL_ICD_VENDORS: scratchDir(), OCL_ICD_FILENAMES: '' };
    expect(runNode(['--import', 'tsx', '-e', script], env)).toMatch(
      /"opencl" cannot be used: it finds no device[^]*apt-get install .*pocl-opencl-icd/,
    );
  });
});
