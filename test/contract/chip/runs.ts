import { vectorAdd } from 'stuntrig';
import { describe, expect } from 'vitest';
import {
  ADD,
  bySevens,
  fails,
  floats,
  needsDriver,
  prepareAdd,
  ramp,
  refused,
  test,
} from './fixture.ts';

describe('runs', () => {
  test.for([1, 257, 100_003])('vector add is exact on %i items', async (items, { api, chip }) => {
    const a = new Float32Array(items).map((_, at) => Math.sin(at) * 1e3);
    const b = new Float32Array(items).map((_, at) => 1 / (at + 3));
    const buffers = await Promise.all([0, 1, 2].map(() => api.malloc(chip, 4 * items + 4)));
    await api.copyTo(chip, buffers[0]!, a);
    await api.copyTo(chip, buffers[1]!, b);
    await api.register(chip, ADD, vectorAdd);
    await api.run(chip, ADD, { buffers, items });
    const expected = [...a.map((value, at) => value + b[at]!), 0];
    expect(floats(await api.copyFrom(chip, buffers[2]!))).toEqual(expected);
  });

  test("a user's callable gets its scalars", async ({ rig, api, chip, skip }) => {
    needsDriver(rig, skip, 'opencl');
    const out = await api.malloc(chip, 24);
    await api.register(chip, 2, ramp);
    await api.run(chip, 2, { buffers: [out], scalars: [-3, 2 ** 40], items: 3 });
    const { buffer } = await api.copyFrom(chip, out);
    expect([...new BigInt64Array(buffer)].map(Number)).toEqual(
      [0, -3, -6].map((it) => it + 2 ** 40),
    );
  });

  test('runs are in order, and a copy waits for them', async ({ api, chip }) => {
    const { a, sum, args, result } = await prepareAdd(api, chip);
    await api.launch(chip, ADD, args);
    await api.launch(chip, ADD, { buffers: [sum, a, sum], items: 2 });
    expect(await result()).toEqual([12, 24, 33]);
  });

  test('a held run polls as running, and blocks a copy but not a malloc', async ({
    rig,
    chips,
    api,
    chip,
  }) => {
    const { args, result } = await prepareAdd(api, chip);
    chips.holdRuns(chip);
    const run = await api.launch(chip, ADD, args);
    const copied = result();
    await api.malloc(chip, 4);
    await rig.idle();
    expect(await api.poll(chip, run)).toBe('running');
    expect(chips.calls('copyFrom')).toMatchObject([{ status: 'pending' }]);
    chips.resumeRuns(chip);
    await rig.idle();
    expect(chips.calls('copyFrom')).toMatchObject([{ status: 'returned' }]);
    expect(await copied).toEqual([11, 22, 33]);
    expect(await api.poll(chip, run)).toBe('done');
  });

  test('a reset ends a held run, and fails its wait', async ({ rig, chips, api, chip }) => {
    chips.holdRuns(chip);
    const waited = fails('run-failed', api.run(chip, ADD, (await prepareAdd(api, chip)).args));
    await rig.idle();
    await api.reset(chip);
    await waited;
    await api.run(chip, ADD, (await prepareAdd(api, chip)).args);
  });

  test('finalize needs no wait before it', async ({ api, chip }) => {
    await api.launch(chip, ADD, (await prepareAdd(api, chip)).args);
    await expect(api.finalize(chip)).resolves.toBeUndefined();
  });

  test('arguments that do not fit the callable are turned down, with no poison', async ({
    rig,
    api,
    chip,
  }) => {
    const { a, args } = await prepareAdd(api, chip);
    await fails('bad-argument', api.run(chip, ADD, { buffers: [a, a], items: 1 }));
    await fails('bad-argument', api.run(chip, ADD, { ...args, scalars: [1] }));
    await fails('bad-argument', api.run(chip, ADD, { ...args, items: 0 }));
    await refused(rig, 'out-of-range', api.run(chip, ADD, { ...args, items: 4 }));
    await refused(rig, 'out-of-range', api.run(chip, ADD, { ...args, items: 2 ** 53 - 1 }));
    await api.run(chip, ADD, args);
  });

  test('a run takes at most 256 buffers and 128 scalars', async ({ api, chip }) => {
    const { a } = await prepareAdd(api, chip);
    const run = (buffers: number, scalars: number) =>
      api.run(chip, ADD, {
        buffers: Array(buffers).fill(a),
        scalars: Array(scalars).fill(0),
        items: 1,
      });
    await fails('bad-argument', run(256, 128));
    await fails('too-large', run(257, 0));
    await fails('too-large', run(3, 129));
  });

  test('a kernel that fails poisons the worker until a reset', async ({ rig, api, chip, skip }) => {
    needsDriver(rig, skip, 'opencl');
    const { args } = await prepareAdd(api, chip);
    await api.register(chip, 2, bySevens);
    await expect(api.run(chip, 2, { items: 8 })).rejects.toMatchObject({
      code: 'run-failed',
      isDeviceError: true,
    });
    await fails('poisoned', api.run(chip, ADD, args));
    await api.reset(chip);
    const again = await prepareAdd(api, chip);
    await api.run(chip, ADD, again.args);
    expect(await again.result()).toEqual([11, 22, 33]);
  });

  test('each run keeps its own outcome', async ({ chips, api, chip }) => {
    const { args, result } = await prepareAdd(api, chip);
    const good = await api.launch(chip, ADD, args);
    chips.fail('launch');
    const bad = await api.launch(chip, ADD, args);
    await fails('run-failed', api.wait(chip, bad));
    await fails('run-failed', api.poll(chip, bad));
    await api.wait(chip, good);
    expect(await result()).toEqual([11, 22, 33]);
  });
});
