import { describe, expect } from 'vitest';
import { ADD, dispose, fails, openChild, openChip, prepareAdd, test } from './fixture.ts';

describe('devices', () => {
  test('have a name and a size', ({ chips, device }) => {
    const { name, totalBytes, freeBytes = 0 } = chips.deviceInfo(device);
    expect(name).not.toBe('');
    expect(totalBytes).toBeGreaterThan(2 ** 20);
    expect(freeBytes).toBeLessThanOrEqual(totalBytes);
    expect(() => chips.deviceInfo(999)).toThrow(/no device 999/);
  });

  test("share their memory among workers, and get a dead child's back", async ({
    chips,
    api,
    chip,
    device,
  }) => {
    chips.setDeviceMemory(device, { totalBytes: 1000, foreignBytes: 100 });
    const child = await openChild(api, device);
    await api.request(child, { op: 'malloc', sizeBytes: 600 });
    expect(chips.deviceInfo(device).freeBytes).toBe(300);
    await fails('out-of-memory', api.malloc(chip, 301));
    await dispose(api, child);
    await api.malloc(chip, 900);
  });

  test('stay poisoned for the next worker, until one resets', async ({
    chips,
    api,
    chip,
    device,
  }) => {
    chips.fail('run', { fault: 'poisonsDevice' });
    await fails('poisoned', api.run(chip, ADD, (await prepareAdd(api, chip)).args));
    await api.finalize(chip);

    const next = await openChip(api, device);
    await fails('poisoned', api.run(next, ADD, (await prepareAdd(api, next)).args));
    await api.reset(next);
    await api.run(next, ADD, (await prepareAdd(api, next)).args);
    await api.finalize(next);
  });
});
