/** Each failure here needs one kind of choice, which the real side would not make by itself. */
import assert from 'node:assert/strict';
import { expect, test } from 'vitest';
import { confirm, type ExploreOptions, InjectedFault, type Rig, type Scenario } from 'stuntrig';
import { failureOf, storeWith } from './store.ts';

const store = storeWith();

async function expectConfirmed(scenario: Scenario, options?: ExploreOptions) {
  const { token, kinds, report: found } = await failureOf(scenario, options);
  const { report, ...answer } = await confirm(scenario, token);
  expect(answer, report).toEqual({ answer: 'confirmed', kinds });
  return { found, report };
}

async function opened(rig: Rig, backend = store) {
  const standIn = await rig.use(backend);
  standIn.mayFail();
  return { ...standIn, file: await standIn.api.open() };
}

test('the order of calls, and the real side gets them in it', async () => {
  const log: string[] = [];
  const logged = storeWith({}, log);
  await expectConfirmed(async (rig) => {
    const { api, file } = await opened(rig, logged);
    let hasRead = false;
    await rig.concurrently({
      reader: () => api.read(file).then(() => (hasRead = true)),
      opener: async () => api.close(await api.open()),
      async checker() {
        await api.close(await api.open());
        assert(hasRead);
      },
    });
    await api.close(file);
  });
  expect(log.indexOf('close')).toBeLessThan(log.indexOf('read'));
});

test('a fault, on the call that had it', async () => {
  const { report } = await expectConfirmed(async (rig) => {
    const { api, file, mayFail } = await opened(rig);
    mayFail('read');
    await api.read(file).catch(() => {});
    await api.read(file).catch(() => {});
    await rig.concurrently(
      { last: () => api.read(file).then(() => api.close(file)) },
      { mayReject: [InjectedFault] },
    );
  });
  expect(report).toContain('leak: file#1');
});

test('a choice, and words', () =>
  expectConfirmed(async (rig) => {
    const word = rig.word('count');
    const step = rig.choose('step', [0, 0, 1]);
    const add = async () => word.store((await word.load()) + step);
    await rig.concurrently({ a: add, b: add });
    assert.equal(await word.load(), 2 * step);
  }));

test('an hour-long timer that overtakes a call', async () => {
  const { report } = await expectConfirmed(async (rig) => {
    const { api, file } = await opened(rig);
    const startMs = Date.now();
    const timer = setTimeout(() => void api.close(file), 3_600_000);
    await api.read(file);
    clearTimeout(timer);
    if (Date.now() < startMs + 3_600_000) await api.close(file);
  });
  expect(report).toMatch(/release-in-use[^]*3600s/);
});

test('a call that ends just before a timer', async () => {
  const { report } = await expectConfirmed(async (rig) => {
    const { api, file } = await opened(rig);
    const startMs = Date.now();
    const timer = setTimeout(() => {}, 5000);
    await api.read(file);
    if (Date.now() !== startMs + 4999) await api.close(file);
    clearTimeout(timer);
  });
  expect(report).toMatch(/leak[^]*4.999s/);
});

test('an interval, an immediate and random numbers', () =>
  expectConfirmed(async (rig) => {
    const { api, file } = await opened(rig);
    let ticks = 0;
    const interval = setInterval(() => ticks++, 1000);
    for (let left = Math.floor(Math.random() * 20); left > 0; left--) await api.read(file);
    await new Promise((resolve) => setImmediate(resolve));
    clearInterval(interval);
    await api.close(file);
    assert(ticks < 2);
  }));

test('the moment of a finalizer', () =>
  expectConfirmed(async (rig) => {
    const { api, file } = await opened(rig);
    const registry = new FinalizationRegistry<object>((it) => void api.close(it));
    const owner = {};
    registry.register(owner, file);
    rig.drop(owner);
    await api.read(file);
    await rig.collect();
  }));

test.for([0, 1, 3, 6])('two answers in one tick, %i microtasks apart', async (apart) => {
  const { found } = await expectConfirmed(
    async (rig) => {
      const { api, file } = await opened(rig);
      let ticks = -1;
      await rig.concurrently({
        async counter() {
          await api.read(file);
          for (ticks = 0; ticks < 12; ticks++) await Promise.resolve();
        },
        async sampler() {
          await api.status(file);
          assert.notEqual(ticks, apart);
        },
      });
      await api.close(file);
    },
    { strategy: 'exhaustive' },
  );
  expect(found).toContain('same tick');
});

test('an unhandled rejection', () =>
  expectConfirmed(async (rig) => {
    const { api, file, mayFail } = await opened(rig);
    mayFail('read');
    void api.read(file);
    await rig.idle();
    await api.close(file);
  }));

test('a deadlock', async () => {
  const { report } = await expectConfirmed(async (rig) => {
    const { api, file } = await opened(rig);
    let wake = () => {};
    await rig.concurrently({
      sleeper: () => api.read(file).then(() => new Promise<void>((resolve) => (wake = resolve))),
      waker: () => api.status(file).then(() => wake()),
    });
    await api.close(file);
  });
  expect(report).toContain('stuck: sleeper');
});

test.for(['async', 'sync'])('an endless %s loop', (kind) =>
  expectConfirmed(
    async (rig) => {
      const { api, file } = await opened(rig);
      await api.close(file);
      while (api.size() === 1) if (kind === 'async') await rig.step();
    },
    { maxSteps: 100 },
  ),
);

test('a poll waits for a real side that is slower than its fake', () => {
  let polls = 0;
  const slow = storeWith({ status: async () => (++polls < 5 ? 'busy' : 'ready') });
  return expectConfirmed(async (rig) => {
    const { api, file } = await opened(rig, slow);
    while ((await api.status(file)) !== 'ready') await rig.step();
    await api.read(file);
  });
});
