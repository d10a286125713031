import { describe, expect } from 'vitest';
import { ADD, fails, openChip, prepareAdd, refused, test } from './fixture.ts';

describe('device memory', () => {
  test('starts zeroed, also where a freed buffer was', async ({ api, chip }) => {
    const first = await api.malloc(chip, 64);
    await api.copyTo(chip, first, new Uint8Array(64).fill(7));
    await api.free(chip, first);
    expect(await api.copyFrom(chip, await api.malloc(chip, 64))).toEqual(new Uint8Array(64));
  });

  test('is copied at offsets, and from a part of an array', async ({ api, chip }) => {
    const buffer = await api.malloc(chip, 6);
    await api.copyTo(chip, buffer, Uint8Array.of(9, 1, 2, 3, 9).subarray(1, 4), 2);
    expect([...(await api.copyFrom(chip, buffer))]).toEqual([0, 0, 1, 2, 3, 0]);
    expect([...(await api.copyFrom(chip, buffer, { offsetBytes: 3 }))]).toEqual([2, 3, 0]);
    const span = { offsetBytes: 1, sizeBytes: 2 };
    expect([...(await api.copyFrom(chip, buffer, span))]).toEqual([0, 1]);
  });

  test('takes an empty copy at its very end', async ({ api, chip }) => {
    const buffer = await api.malloc(chip, 4);
    await api.copyTo(chip, buffer, new Uint8Array(0), 4);
    expect(await api.copyFrom(chip, buffer, { offsetBytes: 4 })).toHaveLength(0);
  });

  test('carries 8 MiB intact', async ({ api, chip }) => {
    const data = new Uint32Array(2 * 1024 * 1024).map((_, at) => at * 2654435761);
    const buffer = await api.malloc(chip, data.byteLength);
    await api.copyTo(chip, buffer, data);
    expect(Buffer.from(data.buffer).equals(await api.copyFrom(chip, buffer))).toBe(true);
  });

  test('in use is counted for each worker', async ({ api, chip, device }) => {
    const other = await openChip(api, device);
    const buffer = await api.malloc(chip, 100);
    await api.malloc(chip, 28);
    expect([await api.memoryInUse(chip), await api.memoryInUse(other)]).toEqual([128, 0]);
    await api.free(chip, buffer);
    expect(await api.memoryInUse(chip)).toBe(28);
    await api.finalize(other);
  });

  test('runs out, and the worker goes on', async ({ chips, api, chip, device }) => {
    await fails('out-of-memory', api.malloc(chip, chips.deviceInfo(device).totalBytes + 1));
    await fails('out-of-memory', api.malloc(chip, Number.MAX_SAFE_INTEGER));
    await fails('bad-argument', api.malloc(chip, 0));
    expect((await api.malloc(chip, 4)).sizeBytes).toBe(4);
  });

  test('cannot be reached out of range', async ({ rig, api, chip }) => {
    const buffer = await api.malloc(chip, 4);
    const far = Number.MAX_SAFE_INTEGER;
    await refused(rig, 'out-of-range', api.copyTo(chip, buffer, Uint8Array.of(1, 1), 3));
    await refused(rig, 'out-of-range', api.copyFrom(chip, buffer, { sizeBytes: 5 }));
    await refused(
      rig,
      'out-of-range',
      api.copyFrom(chip, buffer, { offsetBytes: far, sizeBytes: far }),
    );
    expect([...(await api.copyFrom(chip, buffer))]).toEqual([0, 0, 0, 0]);
  });

  test('cannot be freed twice, or used once freed', async ({ rig, api, chip }) => {
    const buffer = await api.malloc(chip, 4);
    await api.free(chip, buffer);
    await refused(rig, 'double-release', api.free(chip, buffer));
    rig.ledger.expect('use-after-release');
    await fails('freed', api.copyFrom(chip, buffer));
  });

  test('belongs to one worker', async ({ rig, api, chip, device }) => {
    const other = await openChip(api, device);
    await api.malloc(other, 4);
    const buffer = await api.malloc(chip, 4);
    await refused(rig, 'foreign-handle', api.copyFrom(other, buffer));
    await refused(rig, 'foreign-handle', api.free(other, buffer));
    await api.free(chip, buffer);
    expect(await api.memoryInUse(other)).toBe(4);
    await api.finalize(other);
  });

  test('cannot be freed while a launched run uses it', async ({ rig, api, chip }) => {
    const { a, args } = await prepareAdd(api, chip);
    const spare = await api.malloc(chip, 4);
    const run = await api.launch(chip, ADD, args);
    await refused(rig, 'release-in-use', api.free(chip, a));
    await api.free(chip, spare);
    await api.wait(chip, run);
    await api.free(chip, a);
  });

  test('is lost in a reset, with the callables', async ({ rig, api, chip }) => {
    const { a, b, args } = await prepareAdd(api, chip);
    await api.reset(chip);
    expect(await api.memoryInUse(chip)).toBe(0);
    await fails('unknown-callable', api.run(chip, ADD, args));
    await refused(rig, 'use-after-release', api.copyFrom(chip, a));
    await refused(rig, 'double-release', api.free(chip, b));
  });
});
