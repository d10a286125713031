import { vectorAdd } from 'stuntrig';
import { describe, expect } from 'vitest';
import { ADD, fails, KILLED, prepareTask, refused, test } from './fixture.ts';

const CAPACITY = 64 * 1024;

describe("a child's commands", () => {
  test('add vectors', async ({ api, child }) => {
    const { buffer, task, result } = await prepareTask(api, child);
    await api.request(child, task);
    expect(await result()).toEqual([2, 4, 6]);
    expect(await api.request(child, { op: 'memoryInUse' })).toMatchObject({ value: 12 });
    await api.request(child, { op: 'free', buffer });
    expect(await api.request(child, { op: 'memoryInUse' })).toMatchObject({ value: 0 });
  });

  test('fail as a direct worker does, and leave the mailbox idle', async ({ api, child }) => {
    const { task } = await prepareTask(api, child);
    await fails('duplicate', api.request(child, { op: 'register', id: ADD, callable: vectorAdd }));
    await fails('out-of-memory', api.request(child, { op: 'malloc', sizeBytes: 2 ** 50 }));
    await api.request(child, { op: 'unregister', id: ADD });
    await fails('unknown-callable', api.request(child, task));
    expect(await api.loadState(child)).toBe('IDLE');
  });

  test('carry 64 KiB and no more', async ({ api, child }) => {
    const { value: buffer } = await api.request(child, { op: 'malloc', sizeBytes: 2 * CAPACITY });
    const data = new Uint8Array(CAPACITY).map((_, at) => at % 251);
    const at = { buffer, offsetBytes: 5 };
    await api.request(child, { op: 'copyTo', ...at, data });
    const read = await api.request(child, { op: 'copyFrom', ...at, sizeBytes: CAPACITY });
    expect(Buffer.from(data).equals(read.data)).toBe(true);

    const callable = { ...vectorAdd, code: { other: ' '.repeat(CAPACITY) } };
    for (const command of [
      { op: 'copyTo', buffer, data: new Uint8Array(CAPACITY + 1) },
      { op: 'copyFrom', buffer, sizeBytes: CAPACITY + 1 },
      { op: 'register', id: ADD, callable },
    ] as const) {
      await fails('too-large', api.storeCommand(child, command));
    }
  });

  test('are checked for misuse of buffers', async ({ rig, api, child }) => {
    const { buffer, task } = await prepareTask(api, child);
    await refused(
      rig,
      'out-of-range',
      api.request(child, { op: 'copyFrom', buffer, sizeBytes: 13 }),
    );
    await refused(rig, 'foreign-handle', api.request(child, { op: 'free', buffer: 0xdead }));
    await api.request(child, { op: 'free', buffer });
    await refused(rig, 'double-release', api.request(child, { op: 'free', buffer }));
    await refused(rig, 'use-after-release', api.request(child, task));
  });

  test('come one at a time', async ({ rig, chips, api, child }) => {
    const hold = chips.holdChild(child, 'execute');
    const first = api.request(child, { op: 'malloc', sizeBytes: 4 });
    await hold.reached;
    await refused(rig, 'mailbox-busy', api.storeCommand(child, { op: 'reset' }));
    hold.resume();
    expect(await first).toMatchObject({ value: 1 });
  });

  test('fail once the child is dead', async ({ api, child }) => {
    expect(await api.kill(child)).toEqual(KILLED);
    await fails('child-died', api.request(child, { op: 'reset' }));
    await fails('child-died', api.request(child, { op: 'reset' }));
  });

  test('wait for the start', async ({ api, device }) => {
    const child = await api.spawnChild(device);
    await fails('not-initialized', api.request(child, { op: 'reset' }));
    await api.kill(child);
    await api.releaseChild(child);
  });

  test('and states are checked by name', async ({ api, child }) => {
    await expect(api.storeCommand(child, { op: 'poll' } as never)).rejects.toThrow(/op must be/);
    await expect(api.storeState(child, 'idle' as never)).rejects.toThrow(/one of IDLE/);
  });
});
