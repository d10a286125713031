import { vectorAdd } from 'stuntrig';
import { describe, expect } from 'vitest';
import {
  ADD,
  CLEAN,
  dispose,
  fails,
  KILLED,
  openChild,
  openChip,
  prepareAdd,
  prepareTask,
  test,
} from './fixture.ts';

const REGISTER = { op: 'register', id: ADD, callable: vectorAdd } as const;

describe('faults on a worker in this process', () => {
  test('a failed init can be retried', async ({ chips, api, device }) => {
    const chip = api.createChip();
    chips.fail('init');
    await expect(api.init(chip, device)).rejects.toMatchObject({
      code: 'device',
      cause: { name: 'InjectedFault', op: 'init', fault: 'failed' },
    });
    await api.init(chip, device);
    await api.finalize(chip);
  });

  test('out of memory allocates nothing', async ({ chips, api, chip }) => {
    chips.fail('malloc', { fault: 'oom' });
    await fails('out-of-memory', api.malloc(chip, 4));
    expect(await api.memoryInUse(chip)).toBe(0);
  });

  test('a partial register keeps its slot', async ({ chips, api, chip }) => {
    chips.fail('register', { fault: 'partial' });
    await fails('device', api.register(chip, ADD, vectorAdd));
    await fails('duplicate', api.register(chip, ADD, vectorAdd));
    await api.unregister(chip, ADD);
    await api.register(chip, ADD, vectorAdd);
  });

  test('a refused free or finalize leaves its handle live', async ({ chips, api, chip }) => {
    const buffer = await api.malloc(chip, 4);
    chips.fail('free', { fault: 'refused' });
    chips.fail('finalize', { fault: 'refused' });
    await fails('device', api.free(chip, buffer));
    await fails('device', api.finalize(chip));
    expect(await api.memoryInUse(chip)).toBe(4);
    await api.free(chip, buffer);
  });

  test('a failed run writes nothing, and poisons only its worker', async ({
    chips,
    api,
    chip,
    child,
  }) => {
    const { args, result } = await prepareAdd(api, chip);
    chips.fail('run');
    await expect(api.run(chip, ADD, args)).rejects.toMatchObject({
      code: 'run-failed',
      cause: { fault: 'failed' },
    });
    await fails('poisoned', api.launch(chip, ADD, args));
    expect(await result()).toEqual([0, 0, 0]);
    await api.request(child, (await prepareTask(api, child)).task);
  });

  test('free hangs only on a poisoned device', async ({ rig, chips, api, device }) => {
    const chip = await openChip(api, device);
    const { a, args } = await prepareAdd(api, chip);
    chips.fail('free', { fault: 'hangs' });
    await api.free(chip, await api.malloc(chip, 4));
    chips.fail('run');
    await fails('run-failed', api.run(chip, ADD, args));
    void api.free(chip, a);
    await rig.idle();
    expect(chips.calls('free').map((call) => call.status)).toEqual(['returned', 'pending']);
    rig.ledger.expect('leak');
  });

  test('a run hangs until it is resumed', async ({ rig, chips, api, chip }) => {
    const { args, result } = await prepareAdd(api, chip);
    chips.fail('run', { fault: 'hangs' });
    const running = api.run(chip, ADD, args);
    await rig.idle();
    expect(chips.calls('run')).toMatchObject([{ status: 'pending' }]);
    chips.resumeRuns(chip);
    await running;
    expect(await result()).toEqual([11, 22, 33]);
  });
});

describe('faults on a child', () => {
  test('the init of the second child fails', async ({ chips, api, device }) => {
    chips.fail('spawnChild', { fault: 'initFails', nth: 2 });
    const first = await openChild(api, device);
    const second = await api.spawnChild(device);
    await expect(api.waitReady(second)).rejects.toMatchObject({
      code: 'device',
      cause: { fault: 'initFails' },
    });
    expect(await api.waitExit(second)).toEqual({ code: 1, signal: null });
    for (const child of [first, second]) await dispose(api, child);
  });

  test('its init crashes without a word', async ({ chips, api, device }) => {
    chips.fail('spawnChild', { fault: 'initCrashes' });
    const child = await api.spawnChild(device);
    await fails('child-died', api.waitReady(child));
    expect(chips.inspectChild(child)).toMatchObject({ state: 'IDLE', exit: KILLED });
    await api.releaseChild(child);
  });

  test('its init hangs', async ({ rig, chips, api, device }) => {
    chips.fail('spawnChild', { fault: 'initHangs' });
    const child = await api.spawnChild(device);
    await rig.idle();
    expect(chips.inspectChild(child)).toMatchObject({ state: 'IDLE', heldAt: 'init' });
    chips.resumeChild(child);
    await api.waitReady(child);
    await dispose(api, child);
  });

  test('its exit hangs', async ({ rig, chips, api, device }) => {
    chips.fail('spawnChild', { fault: 'exitHangs' });
    const child = await openChild(api, device);
    await api.storeState(child, 'SHUTDOWN');
    await rig.idle();
    expect(await api.pollExit(child)).toBeUndefined();
    chips.resumeChild(child);
    expect(await api.waitExit(child)).toEqual(CLEAN);
    await api.releaseChild(child);
  });

  test('it dies in a task', async ({ chips, api, child }) => {
    const { task } = await prepareTask(api, child);
    chips.fail('request', { fault: 'childDies' });
    await fails('child-died', api.request(child, task));
    expect(chips.inspectChild(child)).toMatchObject({ state: 'TASK_READY', exit: KILLED });
  });

  test('it hangs in a command, and is deaf to a shutdown', async ({ rig, chips, api, child }) => {
    chips.fail('storeCommand', { fault: 'childHangs' });
    await api.storeCommand(child, REGISTER);
    await api.storeState(child, 'CONTROL_REQUEST');
    await rig.idle();
    await api.storeShutdown(child);
    await rig.idle();
    expect(chips.inspectChild(child)).toMatchObject({ heldAt: 'execute', exit: undefined });
  });

  test('its malloc runs out, and its register fails late', async ({ chips, api, child }) => {
    chips.fail('request', { fault: 'failed', times: 2 });
    await fails('out-of-memory', api.request(child, { op: 'malloc', sizeBytes: 4 }));
    await fails('device', api.request(child, REGISTER));
    await fails('duplicate', api.request(child, REGISTER));
  });

  test('its failed task poisons it until a reset', async ({ chips, api, child }) => {
    const { task } = await prepareTask(api, child);
    chips.fail('request', { fault: 'failed' });
    await fails('run-failed', api.request(child, task));
    await fails('poisoned', api.request(child, task));
    await api.request(child, { op: 'reset' });
    await api.request(child, (await prepareTask(api, child)).task);
  });
});
