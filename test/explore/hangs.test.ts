import { setTimeout as sleep } from 'node:timers/promises';
import { check, defineBackend, type Scenario } from 'stuntrig';
import { expect, test } from 'vitest';
import { lineHere } from '../support/failures.ts';
import { failureOf, never, passes, withRival } from './support.ts';

test('a deadlock names each stuck actor, its last call and its handles', async () => {
  const line = lineHere(4);
  const failure = await failureOf((rig) => {
    const { api, mayFail } = rig.resource('conn');
    mayFail();
    return rig.concurrently({ holder: () => api.create().then(never), done() {}, idle: never });
  });
  expect(failure.kinds).toEqual(['deadlock']);
  expect(failure.report).toMatch(new RegExp(`stuck: holder .*${line}.*create\\(\\).*holds conn#1`));
  expect(failure.report).toMatch(/stuck: idle/);
  expect(failure.report).not.toMatch(/stuck: done/);
});

test.for<[string, () => void]>([
  ['an interval', () => void setInterval(() => {}, 1000)],
  ['an unreferenced interval', () => void setInterval(() => {}, 1).unref()],
  [
    'a timer that sets itself again',
    function again() {
      setTimeout(again, 1000).unref();
    },
  ],
])('%s neither hides a deadlock nor keeps a run alive', async ([, housekeep]) => {
  const failure = await failureOf((rig) => (housekeep(), withRival(rig, never)), {
    maxSteps: 2000,
  });
  expect(failure.kinds).toEqual(['deadlock']);
  expect(failure.steps).toBeLessThan(5);
  await passes((rig) => (housekeep(), withRival(rig, () => rig.step())));
});

test('a long timeout arrives although a short interval runs', () =>
  passes(
    async (rig) => {
      const heartbeat = setInterval(() => {}, 10);
      await withRival(rig, () => sleep(60_000));
      clearInterval(heartbeat);
    },
    { runs: 2, maxSteps: 2000 },
  ));

const loops: [string, Scenario][] = [
  [
    'polls a word',
    async (rig) => {
      while ((await rig.word('flag').load()) === 0);
    },
  ],
  [
    'steps',
    async (rig) => {
      for (;;) await rig.step('again');
    },
  ],
  [
    'sleeps',
    async () => {
      for (;;) await sleep(10);
    },
  ],
  [
    'yields',
    async () => {
      for (;;) await new Promise((resolve) => setImmediate(resolve));
    },
  ],
  [
    'idles',
    async (rig) => {
      for (;;) await rig.idle();
    },
  ],
  [
    'ticks',
    async () => {
      for (;;) await new Promise((resolve) => process.nextTick(resolve));
    },
  ],
];
test.for(loops)('a task that %s for ever is a livelock', async ([, loop]) => {
  const failure = await failureOf((rig) => withRival(rig, () => loop(rig)), { maxSteps: 2000 });
  expect(failure.kinds).toEqual(['livelock']);
  expect(failure.steps).toBeLessThan(10);
});

test.for(['exhaustive', 'dpor', 'auto'] as const)(
  '%s finishes a loop that polls',
  async (strategy) => {
    const result = await passes(
      (rig) => {
        const flag = rig.word('flag');
        return rig.concurrently({
          async waiter() {
            while ((await flag.load()) === 0);
          },
          setter: () => flag.store(1),
        });
      },
      { strategy, sameTick: false },
    );
    expect(result.exhausted).toBe(true);
  },
);

test('a poller that gives up is not held back', async () => {
  const failure = await failureOf(
    (rig) => {
      const flag = rig.word('flag');
      return rig.concurrently({
        async waiter() {
          for (let tries = 0; tries < 20; tries++) if ((await flag.load()) === 1) return;
          throw new Error('gave up');
        },
        setter: () => flag.store(1),
      });
    },
    { strategy: 'exhaustive', sameTick: false },
  );
  expect(failure.report).toMatch(/gave up/);
});

test.for(['random', 'pct', 'auto'] as const)(
  '%s is fair to a loop on a plain variable',
  (strategy) =>
    passes(
      (rig) => {
        let done = false;
        return rig.concurrently({
          async waiter() {
            for (;;) {
              if (done) return;
              await rig.step('wait');
            }
          },
          setter: () => (done = true),
        });
      },
      { strategy, runs: 30 },
    ),
);

test.for([
  [{}, true],
  [{ sync: true }, true],
  [{ fake: () => [] }, true],
  [{ fake: (_sql, _done) => [] }, false],
  [{ callback: true }, false],
  [{ callback: false }, false],
])('a deadlock points at a callback that a stub ignores: %o', async ([query, isNamed]) => {
  const db = defineBackend({ name: 'db', ops: { query, ping: {} } });
  const { failure } = await check(async (rig) => {
    const { api } = await rig.use(db);
    void api.query('select 1', () => {});
    await api.ping();
    await new Promise(() => {});
  });
  expect(failure.kinds).toEqual(['deadlock']);
  expect(/db\.query was given a function.*`callback: true`/.test(failure.report)).toBe(isNamed);
  expect(failure.report).not.toContain('db.ping was given');
});
