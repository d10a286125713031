import { createRig, defineBackend, defineSide } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { describe, onTestFinished, vi } from 'vitest';
import { readSettings } from '../../harness/core/settings.ts';
import { closeFailure } from '../support/failures.ts';

describe('close', () => {
  test('runs every cleanup, and their errors do not hide the first finding', async () => {
    const rig = createRig();
    const ran: number[] = [];
    rig.onClose(() => ran.push(1));
    rig.onClose(() => Promise.reject(new Error('late')));
    rig.onClose(() => {
      throw new Error('early');
    });
    await rig.resource('conn').api.create();
    const failure = await closeFailure(rig);
    expect(failure.kinds).toEqual(['cleanup', 'leak']);
    expect(failure.message).toMatch(/^leak[^]*cleanup: early[^]*cleanup: late/);
    expect(ran).toEqual([1]);
    await expect(rig.close()).resolves.toBeUndefined();
  });

  test('lets a release that nobody awaited finish', async () => {
    const rig = createRig();
    const { api } = rig.resource('conn');
    void api.create().then(async (conn) => {
      await api.use(conn);
      await api.destroy(conn);
    });
    await expect(rig.close()).resolves.toBeUndefined();
  });

  test('leaves the api inert: a late release does nothing, any other call is refused', async () => {
    const rig = createRig();
    const { api, calls } = rig.resource('conn');
    const conn = await api.create();
    await closeFailure(rig);
    await expect(api.destroy(conn)).resolves.toBeUndefined();
    await expect(api.create()).rejects.toThrow('after its rig had closed');
    expect(calls()).toHaveLength(1);
  });

  test('works under vi.useFakeTimers', async () => {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const rig = createRig();
    await rig.resource('conn').api.create();
    await rig.idle();
    expect((await closeFailure(rig)).kinds).toEqual(['leak']);
  });
});

test('idle waits out awaits, ticks and immediates of any length', async ({ rig }) => {
  let done = false;
  void (async () => {
    for (let turn = 0; turn < 20; turn++) {
      for (let tick = 0; tick < 500; tick++) await Promise.resolve();
      await new Promise((resolve) => process.nextTick(resolve));
      await new Promise((resolve) => setImmediate(resolve));
    }
    done = true;
  })();
  await rig.idle();
  expect(done).toBe(true);
});

test('idle waits for a real side to answer', async () => {
  await using rig = createRig({ mode: 'hardware' });
  const real = () => ({ slow: () => new Promise((resolve) => setTimeout(resolve, 20)) });
  const { api, calls } = await rig.use(defineBackend({ name: 'x', real, ops: { slow: {} } }));
  void api.slow();
  await rig.idle();
  expect(calls('slow')).toMatchObject([{ status: 'returned' }]);
});

test("a fake's events fire by themselves unless it withholds them", async ({ rig }) => {
  const kettle = await rig.use(
    defineBackend({
      name: 'kettle',
      ops: { heat: { sync: true } },
      fake: (context) => {
        let [heating, paused, boiled] = [false, true, 0];
        const fire = () => void ([heating, boiled] = [false, boiled + 1]);
        return defineSide({
          api: { heat: () => void (heating = true) },
          events: () => (heating && !paused ? [{ actor: 'water', label: 'boils', fire }] : []),
          controls: {
            boiled: () => boiled,
            unpause: () => {
              paused = false;
              context.wake();
            },
          },
        });
      },
    }),
  );
  kettle.api.heat();
  await rig.idle();
  expect(kettle.boiled()).toBe(0);
  kettle.unpause();
  await new Promise((resolve) => setImmediate(resolve));
  expect(kettle.boiled()).toBe(1);
});

test('a polling loop lets timers run', async ({ rig }) => {
  const flag = rig.word('flag');
  setTimeout(() => void flag.store(1), 1);
  while ((await flag.load()) === 0);
  expect(await flag.load()).toBe(1);
});

test('words behave like Atomics on an int32', async ({ rig }) => {
  const { add, compareExchange, load, store } = rig.word('x');
  await store(2 ** 31 - 1);
  expect(await add(1)).toBe(2 ** 31 - 1);
  expect([await compareExchange(0, 5), await load()]).toEqual([-(2 ** 31), -(2 ** 31)]);
  await compareExchange(-(2 ** 31), 5);
  expect(await rig.word('x').load()).toBe(5);
});

test('concurrently waits for all, gives their outcomes, and rejects with what is not allowed', async ({
  rig,
}) => {
  const order: string[] = [];
  const actors = {
    a: () => Promise.reject(new RangeError('a')),
    b: () => rig.step().then(() => order.push('b')),
  };
  expect(await rig.concurrently(actors, { mayReject: [RangeError] })).toMatchObject({
    a: { status: 'rejected' },
    b: { status: 'fulfilled', value: 1 },
  });
  await expect(rig.concurrently(actors, { mayReject: [TypeError] })).rejects.toThrow(RangeError);
  expect(order).toEqual(['b', 'b']);
  await expect(rig.concurrently({ a: rig.step() } as any)).rejects.toThrow('must be a function');
});

describe('hardware mode', () => {
  test('does not fall back when the real side fails', async () => {
    await using rig = createRig({ mode: 'hardware' });
    const real = () => Promise.reject(new Error('no driver'));
    const backend = defineBackend<object>({ name: 'x', ops: {}, fake: () => ({}), real });
    await expect(rig.use(backend)).rejects.toThrow('no driver');
  });

  test('asks the runner to skip what only a fake can serve, and fails if it cannot', async () => {
    const reasons: string[] = [];
    await using rig = createRig({ mode: 'hardware', skip: (reason) => reasons.push(reason) });
    await rig.resource('conn').api.create();
    const backend = defineBackend<object>({ name: 'x', ops: {} });
    await expect(rig.use(backend)).rejects.toThrow('cannot run in hardware mode');
    expect(reasons).toEqual(['x has no real side']);
  });
});

describe('settings', () => {
  test.for([' Hardware\r', '"hardware"', 'HARDWARE'])('mode %j', (STUNTRIG_MODE) => {
    expect(readSettings({ STUNTRIG_MODE }).mode).toBe('hardware');
  });

  test('empty is unset, and a shard may have spaces', () => {
    expect(
      readSettings({ STUNTRIG_MODE: '', STUNTRIG_SEED: ' ', STUNTRIG_SHARD: '2 / 8' }),
    ).toEqual({
      mode: 'fake',
      shard: { index: 2, count: 8 },
      strict: false,
    });
  });

  test.for([
    ['STUNTRIG_MODE', 'hardwar'],
    ['STUNTRIG_SEED', '1.5'],
    ['STUNTRIG_SHARD', '0/2'],
    ['STUNTRIG_SHARD', '3/2'],
    ['STUNTRIG_SHARD', '2'],
  ])('%s=%s is refused by name', ([name, value]) => {
    expect(() => readSettings({ [name]: value })).toThrow(`${name} is "${value}"`);
  });
});
