import { type ChipApi, chipBackend, type ChipChild, createRig } from 'stuntrig';
import { describe, expect } from 'vitest';
import { CLEAN, dispose, KILLED, openChild, prepareTask, refused, test } from './fixture.ts';

const MALLOC = { op: 'malloc', sizeBytes: 4 } as const;

async function terminate(api: ChipApi, child: ChipChild) {
  await api.storeShutdown(child);
  await api.storeState(child, 'SHUTDOWN');
}

describe("a child's mailbox", () => {
  test('says when the child is ready', async ({ api, device }) => {
    const child = await api.spawnChild(device);
    expect(await api.waitState(child, 'IDLE')).toBe('INIT_READY');
    expect(await api.loadError(child)).toBeUndefined();
    expect(await api.loadShutdown(child)).toBe(false);
    expect(await api.pollExit(child)).toBeUndefined();
    await dispose(api, child);
  });

  test('ends the wait for a start that the parent answers by hand', async ({ chips, device }) => {
    const { api } = chips;
    chips.fail('spawnChild', { fault: 'initHangs' });
    const child = await api.spawnChild(device);
    const waiting = api.waitReady(child);
    await api.storeState(child, 'IDLE');
    await expect(waiting).resolves.toBeUndefined();
    await dispose(api, child);
  });

  test('has the error of a failed init', async ({ api }) => {
    const child = await api.spawnChild(999);
    expect(await api.waitExit(child)).toEqual({ code: 1, signal: null });
    expect(await api.loadState(child)).toBe('INIT_FAILED');
    expect(await api.loadError(child)).toMatchObject({ op: 'init', code: 'bad-device' });
    await api.clearError(child);
    expect(await api.loadError(child)).toBeUndefined();
    await api.releaseChild(child);
  });

  test('serves a task word by word, to a parent that polls', async ({ api, child }) => {
    const { task, result } = await prepareTask(api, child);
    await api.storeCommand(child, task);
    await api.clearError(child);
    await api.storeState(child, 'TASK_READY');
    await expect.poll(() => api.loadState(child), { timeout: 30_000 }).toBe('TASK_DONE');
    expect(await api.loadError(child)).toBeUndefined();
    await api.storeState(child, 'IDLE');
    expect(await result()).toEqual([2, 4, 6]);
  });

  test('turns down no command at all, and one under the wrong state', async ({ api, child }) => {
    await api.storeState(child, 'CONTROL_REQUEST');
    expect(await api.waitState(child, 'CONTROL_REQUEST')).toBe('CONTROL_DONE');
    expect(await api.loadError(child)).toMatchObject({ code: 'bad-argument' });
    await api.storeCommand(child, MALLOC);
    await api.storeState(child, 'TASK_READY');
    expect(await api.waitState(child, 'TASK_READY')).toBe('TASK_DONE');
    expect(await api.loadError(child)).toMatchObject({ code: 'bad-argument' });
  });

  test('shows each access of a child that is stepped', async ({ chips, api, child }) => {
    const seen = [];
    let hold = chips.holdChild(child, 'loadState');
    await hold.reached;
    await api.storeCommand(child, MALLOC);
    await api.storeState(child, 'CONTROL_REQUEST');
    for (const step of [
      'loadShutdown',
      'execute',
      'storeResult',
      'storeState',
      'loadState',
    ] as const) {
      const next = chips.holdChild(child, step);
      hold.resume();
      await (hold = next).reached;
      const { heldAt, state } = chips.inspectChild(child);
      seen.push([heldAt, state, (await api.loadResult(child)).value]);
    }
    expect(seen).toEqual([
      ['loadShutdown', 'CONTROL_REQUEST', 0],
      ['execute', 'CONTROL_REQUEST', 0],
      ['storeResult', 'CONTROL_REQUEST', 0],
      ['storeState', 'CONTROL_REQUEST', 1],
      ['loadState', 'CONTROL_DONE', 1],
    ]);
  });

  test('a hold that the child never reaches fails the test', async () => {
    const rig = createRig();
    const { holdChild } = await rig.use(chipBackend);
    holdChild('next', 'execute');
    await expect(rig.close()).rejects.toMatchObject({ kinds: ['unfired'] });
  });

  test('is kept while the child lives', async ({ rig, api, child }) => {
    await refused(rig, 'release-in-use', api.releaseChild(child));
    expect(await api.request(child, MALLOC)).toMatchObject({ value: 1 });
  });

  test('is gone once released', async ({ rig, api, device }) => {
    const child = await openChild(api, device);
    await dispose(api, child);
    await refused(rig, 'use-after-release', api.loadState(child));
    await refused(rig, 'double-release', api.releaseChild(child));
  });

  test('leaks with a child that is left running', async ({ rig, api, device }) => {
    await openChild(api, device);
    rig.ledger.expect('leak');
  });
});

describe('shutdown', () => {
  test('by the state word alone', async ({ api, child }) => {
    await api.storeState(child, 'SHUTDOWN');
    expect(await api.waitExit(child)).toEqual(CLEAN);
    expect(await api.kill(child)).toEqual(CLEAN);
  });

  test('by the sticky word alone, unless that is switched off', async ({
    rig,
    api,
    child,
    device,
  }) => {
    const deaf = await openChild(api, device, false);
    for (const it of [child, deaf]) await api.storeShutdown(it);
    await rig.idle();
    expect([await api.pollExit(child), await api.pollExit(deaf)]).toEqual([CLEAN, undefined]);
    expect(await api.loadShutdown(deaf)).toBe(true);
    await dispose(api, deaf);
  });

  describe.for([true, false])('with stickyShutdown: %s', (sticky) => {
    const exit = sticky ? CLEAN : undefined;

    test("crossed by the child's answer", async ({ rig, chips, api, device }) => {
      const child = await openChild(api, device, sticky);
      const hold = chips.holdChild(child, 'execute');
      await api.storeCommand(child, MALLOC);
      await api.storeState(child, 'CONTROL_REQUEST');
      await hold.reached;
      await terminate(api, child);
      hold.resume();
      await rig.idle();
      const erased = { state: 'CONTROL_DONE', erasedBy: 'CONTROL_DONE', exit };
      expect(chips.inspectChild(child)).toMatchObject(erased);
      await dispose(api, child);
    });

    test.for(['CONTROL_REQUEST', 'IDLE'] as const)(
      "crossed by the parent's %s",
      async (state, { rig, chips, api, device }) => {
        const child = await openChild(api, device, sticky);
        const hold = chips.holdChild(child, 'loadState');
        await hold.reached;
        await api.storeCommand(child, MALLOC);
        await terminate(api, child);
        await api.storeState(child, state);
        hold.resume();
        await rig.idle();
        expect(chips.inspectChild(child)).toMatchObject({ erasedBy: state, exit });
        await dispose(api, child);
      },
    );
  });

  test('a child that is slow to exit is waited for', async ({ rig, chips, api, child }) => {
    const hold = chips.holdChild(child, 'exit');
    await terminate(api, child);
    await hold.reached;
    const exited = api.waitExit(child);
    await rig.idle();
    expect(await api.pollExit(child)).toBeUndefined();
    hold.resume();
    expect(await exited).toEqual(CLEAN);
  });

  test('a wait for the state ends when the child is killed', async ({ api, child }) => {
    const waited = api.waitState(child, 'IDLE');
    expect(await api.kill(child)).toEqual(KILLED);
    expect(await waited).toBe('IDLE');
  });

  test('a child dies with its parent, even while held', async ({ chips, api, child }) => {
    await chips.holdChild(child, 'loadState').reached;
    chips.orphanChild(child);
    expect(await api.waitExit(child)).toEqual({ code: 3, signal: null });
  });
});
