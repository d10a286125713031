import { vectorAdd } from 'stuntrig';
import { describe, expect } from 'vitest';
import { ADD, fails, openChip, prepareAdd, refused, test } from './fixture.ts';

describe('a worker in this process', () => {
  test('is not initialized at first', async ({ api }) => {
    const chip = api.createChip();
    await fails('not-initialized', api.malloc(chip, 4));
    await fails('not-initialized', api.register(chip, ADD, vectorAdd));
    await fails('not-initialized', api.unregister(chip, ADD));
    await fails('not-initialized', api.run(chip, ADD, { items: 1 }));
    await fails('not-initialized', api.memoryInUse(chip));
    await fails('not-initialized', api.reset(chip));
    await api.finalize(chip);
  });

  test('stays fresh after an init on a bad device', async ({ api, device }) => {
    const chip = api.createChip();
    for (const bad of [-1, 999, 2 ** 32 + device]) await fails('bad-device', api.init(chip, bad));
    await api.init(chip, device);
    expect(await api.memoryInUse(chip)).toBe(0);
    await api.finalize(chip);
  });

  test('cannot be initialized twice', ({ api, chip, device }) =>
    fails('already-initialized', api.init(chip, device)));

  test('can be finalized before init, and again', async ({ rig, api, device }) => {
    const chip = api.createChip();
    await api.finalize(chip);
    await api.finalize(chip);
    rig.ledger.expect('use-after-release');
    await fails('finalized', api.init(chip, device));
  });

  test('is not initialized once finalized, and such a call is recorded', async ({
    rig,
    api,
    chip,
  }) => {
    await api.finalize(chip);
    rig.ledger.expect('use-after-release');
    await fails('not-initialized', api.malloc(chip, 4));
  });

  test('frees its buffers as it is finalized', async ({ rig, api, chip }) => {
    const buffer = await api.malloc(chip, 4);
    await api.finalize(chip);
    await refused(rig, 'use-after-release', api.free(chip, buffer));
  });

  test('cannot be finalized under a pending call', async ({ rig, chips, api, chip }) => {
    const hold = chips.hold('malloc');
    const pending = api.malloc(chip, 4);
    await hold.reached;
    await refused(rig, 'release-in-use', api.finalize(chip));
    hold.resume();
    await pending;
  });

  test('leaks if it is never finalized', async ({ rig, api, device }) => {
    await openChip(api, device);
    rig.ledger.expect('leak');
  });

  test('refuses a forged handle, and one of another kind', async ({ rig, api, chip, child }) => {
    for (const forged of [{}, 1, null, Object.create(chip), child]) {
      await refused(rig, 'foreign-handle', api.malloc(forged, 4));
    }
    await refused(rig, 'foreign-handle', api.loadState(chip as never));
  });

  test('names an argument of the wrong type', async ({ api, chip }) => {
    const buffer = await api.malloc(chip, 4);
    const calls = {
      sizeBytes: () => api.malloc(chip, 1.5),
      offsetBytes: () => api.copyFrom(chip, buffer, { offsetBytes: -1 }),
      data: () => api.copyTo(chip, buffer, [1] as never),
      name: () => api.register(chip, ADD, { ...vectorAdd, name: 'a\0b' }),
      items: () => api.run(chip, ADD, {} as never),
      scalar: () => api.run(chip, ADD, { scalars: [NaN], items: 1 }),
    };
    for (const [name, call] of Object.entries(calls)) {
      await expect(call()).rejects.toThrow(new RegExp(`${name} must be`));
    }
  });
});

describe('callables', () => {
  test('a duplicate id fails until it is unregistered', async ({ api, chip }) => {
    await api.register(chip, 7, vectorAdd);
    await fails('duplicate', api.register(chip, 7, vectorAdd));
    await api.unregister(chip, 7);
    await api.register(chip, 7, vectorAdd);
  });

  test('there are 64 slots', async ({ api, chip }) => {
    for (let id = 100; id < 164; id++) await api.register(chip, id, vectorAdd);
    await fails('table-full', api.register(chip, 0, vectorAdd));
    await api.unregister(chip, 130);
    await api.register(chip, 0, vectorAdd);
  });

  test('an unknown id can be unregistered, but not run', async ({ api, chip }) => {
    await api.unregister(chip, 9);
    await fails('unknown-callable', api.run(chip, 9, { items: 1 }));
  });

  test('one with nothing for this side takes no slot', async ({ api, chip }) => {
    await fails('bad-callable', api.register(chip, ADD, { name: 'empty', bytesPerItem: [] }));
    await api.register(chip, ADD, vectorAdd);
  });

  test('the table is closed while a run is outstanding, even one that has ended', async ({
    rig,
    api,
    chip,
  }) => {
    const run = await api.launch(chip, ADD, (await prepareAdd(api, chip)).args);
    await rig.idle();
    await fails('run-outstanding', api.register(chip, 2, vectorAdd));
    await fails('run-outstanding', api.unregister(chip, ADD));
    await api.wait(chip, run);
    await api.unregister(chip, ADD);
  });
});
