/** What follows a kernel's fault on CUDA. The fake does the same with the fault `poisonsProcess`. */
import type { ChipCallable } from 'stuntrig';
import { describe, expect } from 'vitest';
import {
  ADD,
  dispose,
  fails,
  needsDriver,
  openChild,
  openChip,
  prepareAdd,
  prepareTask,
  test,
} from './fixture.ts';

const TRAP = 2;
const trap: ChipCallable = {
  name: 'faulty',
  bytesPerItem: [],
  reference() {},
  code: {
    ptx: '.version 6.0\n.target sm_50\n.address_size 64\n.visible .entry faulty() { trap; }',
  },
};

describe('a kernel that faults', () => {
  // The second time, on hardware, the test's process is spent already.
  test.for([1, 2])(
    'spends its process (%i)',
    async (_, { rig, chips, api, device, chip, skip }) => {
      needsDriver(rig, skip, 'cuda');
      const other = await openChip(api, device);
      const { a, args } = await prepareAdd(api, other);
      await api.register(chip, TRAP, trap);
      if (rig.mode === 'fake') chips.fail('run', { fault: 'poisonsProcess' });
      await fails('run-failed', api.run(chip, TRAP, { items: 1 }));

      await fails('poisoned', api.run(chip, TRAP, { items: 1 }));
      await fails('run-failed', api.run(other, ADD, args));
      await fails('device', api.malloc(other, 4));
      await fails('device', api.copyTo(other, a, Float32Array.of(1)));
      await fails('device', api.copyFrom(other, a));
      await fails('device', api.register(other, TRAP, trap));
      await api.free(other, a);
      await fails('device', api.reset(chip));
      expect(await api.memoryInUse(chip)).toBe(0);
      await fails('device', api.malloc(chip, 4));
      const late = api.createChip();
      await fails('device', api.init(late, device));

      const child = await openChild(api, device);
      const { task, result } = await prepareTask(api, child);
      await api.request(child, task);
      expect(await result()).toEqual([2, 4, 6]);
      await dispose(api, child);
      for (const it of [other, late]) await api.finalize(it);
    },
  );

  test('in a child spends only that child', async ({ rig, chips, api, chip, child, skip }) => {
    needsDriver(rig, skip, 'cuda');
    if (rig.mode === 'fake') chips.fail('request', { fault: 'poisonsProcess' });
    await api.request(child, { op: 'register', id: TRAP, callable: trap });
    await fails('run-failed', api.request(child, { op: 'run', id: TRAP, items: 1 }));
    await fails('device', api.request(child, { op: 'reset' }));
    await fails('device', api.request(child, { op: 'malloc', sizeBytes: 4 }));

    const { args, result } = await prepareAdd(api, chip);
    await api.run(chip, ADD, args);
    expect(await result()).toEqual([11, 22, 33]);
  });

  test('is the cause of what fails later', async ({ chips, api, chip }) => {
    chips.fail('launch', { fault: 'poisonsProcess' });
    await api.register(chip, TRAP, trap);
    await fails('run-failed', api.wait(chip, await api.launch(chip, TRAP, { items: 1 })));
    await expect(api.reset(chip)).rejects.toMatchObject({
      cause: { name: 'InjectedFault', op: 'launch', fault: 'poisonsProcess' },
    });
    expect(chips.deviceInfo(chips.devices[0]!).freeBytes).toBeUndefined();
  });
});
