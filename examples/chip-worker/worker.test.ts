import { chipBackend, ChipError, vectorAdd } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { describe } from 'vitest';
import * as host from './host.ts';
import { closeAndKeepError, newWorker } from './scenarios.ts';

const { Children, Overdue, Worker, WrongState } = host;

async function add(worker: host.Worker, rank: number, left: Float32Array, right: Float32Array) {
  const id = await worker.register(vectorAdd);
  const a = await worker.malloc(left.byteLength, rank);
  const b = await worker.malloc(left.byteLength, rank);
  await worker.copyTo(a, left);
  await worker.copyTo(b, right);
  await worker.run(id, [a, b, a], left.length);
  const sum = new Float32Array((await worker.copyFrom(a)).buffer);
  await worker.free(a);
  await worker.free(b);
  await worker.unregister(id);
  return sum;
}

describe.for(['direct', 'children'] as const)('a Worker over %s', (path) => {
  const lastRank = path === 'direct' ? 0 : 1;
  /** The operation through which a registration reaches a chip. */
  const op = path === 'direct' ? 'register' : 'storeCommand';

  test('adds vectors', async ({ chips }) => {
    const worker = newWorker(host, chips, path);
    await worker.init();
    const left = new Float32Array(1000).map((_, at) => at / 7);
    const right = left.map((value) => 100 - value * value);
    const expected = left.map((value, at) => value + (right[at] ?? NaN));
    expect(await add(worker, lastRank, left, right)).toEqual(expected);
    await worker.close();
  });

  test('installs what was registered before init, once for equal content', async ({ chips }) => {
    const worker = newWorker(host, chips, path);
    const id = await worker.register(vectorAdd);
    await worker.unregister(await worker.register({ ...vectorAdd, name: 'other' }));
    expect(chips.calls()).toEqual([]);
    await worker.init();
    expect(await worker.register({ ...vectorAdd })).toBe(id);
    await worker.unregister(id);
    expect(chips.calls(op)).toHaveLength(lastRank + 1);

    const buffer = await worker.malloc(4);
    await worker.run(id, [buffer, buffer, buffer], 1);
    await worker.unregister(id);
    await expect(worker.run(id, [buffer, buffer, buffer], 1)).rejects.toMatchObject({
      code: 'unknown-callable',
    });
    await worker.close();
  });

  test('grants no lease once closed, and waits for one in flight', async ({ rig, chips }) => {
    const worker = newWorker(host, chips, path);
    await worker.init();
    const register = chips.hold(op);
    const registering = worker.register(vectorAdd);
    await register.reached;
    const closing = worker.close();
    await expect(worker.malloc(4)).rejects.toThrow(WrongState);
    await rig.idle();
    expect([...chips.calls('finalize'), ...chips.calls('storeShutdown')]).toEqual([]);
    register.resume();
    await Promise.all([registering, closing]);
  });

  test('can be closed during its init', async ({ chips }) => {
    const worker = newWorker(host, chips, path);
    const init = expect(worker.init()).rejects.toThrow(WrongState);
    await worker.close();
    await init;
    expect(worker.state).toBe('CLOSED');
  });

  test('leaves nothing behind, whatever fails', ({ explore }) =>
    explore(
      async (rig) => {
        const worker = newWorker(host, await rig.use(chipBackend), path);
        const use = async () => {
          await worker.init();
          expect([
            ...(await add(worker, lastRank, Float32Array.of(1), Float32Array.of(2))),
          ]).toEqual([3]);
        };
        await rig.concurrently({ use }, { mayReject: [ChipError, host.ChildDied] });
        await worker.close();
      },
      { runs: 300 },
    ));
});

test('a refused finalize fails both closers, and a third close succeeds', async ({ chips }) => {
  const worker = newWorker(host, chips, 'direct');
  await worker.init();
  chips.fail('finalize', { fault: 'refused' });
  const outcomes = await Promise.allSettled([worker.close(), worker.close()]);
  expect(outcomes.map((it) => it.status)).toEqual(['rejected', 'rejected']);
  await worker.close();
  await worker.close();
  expect(chips.calls('finalize').map((it) => it.status)).toEqual(['threw', 'returned']);
});

test('a refused free can be retried', async ({ chips }) => {
  const worker = newWorker(host, chips, 'direct');
  await worker.init();
  const buffer = await worker.malloc(4);
  chips.fail('free', { fault: 'refused' });
  await expect(worker.free(buffer)).rejects.toThrow(ChipError);
  await worker.free(buffer);
  await expect(worker.free(buffer)).rejects.toThrow(WrongState);
  await worker.close();
});

test('a child that outlives the deadline is named, and keeps its mailbox', async ({
  rig,
  chips,
  clock,
}) => {
  const device = chips.devices[0];
  const children = new Children(chips.api, [device, device], { deadlineMs: 1000 });
  const worker = new Worker(children);
  chips.fail('spawnChild', { fault: 'exitHangs' });
  await worker.init();

  const closing = expect(worker.close()).rejects.toThrow('did not exit in 1000 ms: 0.');
  await rig.idle();
  await clock.advance(1000);
  await closing;
  expect([...children.mailboxes.keys()]).toEqual([0]);

  chips.resumeChild(children.mailboxes.get(0)!.child);
  await worker.close();
  expect(children.mailboxes.size).toBe(0);
});

test('a child whose init hangs is killed at the deadline, with its sibling', async ({
  rig,
  chips,
  clock,
}) => {
  const device = chips.devices[0];
  const worker = new Worker(new Children(chips.api, [device, device], { deadlineMs: 1000 }));
  chips.fail('spawnChild', { fault: 'initHangs', nth: 2 });
  const init = expect(worker.init()).rejects.toThrow(Overdue);
  await rig.idle();
  await clock.advance(1000);
  await init;
  expect(chips.calls('releaseChild')).toHaveLength(2);
});

test('a closed Worker that an error keeps alive holds no chip and no callable', async ({ rig }) => {
  const remains = await closeAndKeepError(host, rig);
  await expect(remains.chip).toBeCollected();
  await expect(remains.callable).toBeCollected();
  expect(remains.worker.deref()).toBeInstanceOf(Worker);
  expect(remains.error).toBeInstanceOf(WrongState);
});
