import { randomBytes, randomInt, randomUUID } from 'node:crypto';
import timers, { clearTimeout as clearNamed } from 'node:timers';
import { scheduler, setInterval as every, setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { check, type Scenario } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { failureOf, passes, withRival } from './support.ts';

const HOUR_MS = 3_600_000;

test.for<[string, () => Promise<unknown>]>([
  ['setTimeout', () => new Promise((resolve) => setTimeout(resolve, HOUR_MS))],
  ['node:timers', () => new Promise((resolve) => timers.setTimeout(resolve, HOUR_MS))],
  ['timers/promises', () => sleep(HOUR_MS)],
  ['its scheduler', () => scheduler.wait(HOUR_MS)],
  [
    'its interval',
    async () => {
      for await (const _ of every(HOUR_MS)) break;
    },
  ],
  ['a promisified setTimeout', () => promisify(setTimeout)(HOUR_MS)],
  [
    'AbortSignal.timeout',
    () => new Promise((resolve) => AbortSignal.timeout(HOUR_MS).addEventListener('abort', resolve)),
  ],
])('%s waits an hour of every clock', async ([, wait]) => {
  const read = () => [
    Date.now(),
    new Date().getTime(),
    performance.now(),
    Number(process.hrtime.bigint()) / 1e6,
  ];
  await passes(
    async (rig) => {
      const before = read();
      await withRival(rig, wait);
      expect(read().map((now, clock) => now - before[clock]!)).toEqual(Array(4).fill(HOUR_MS));
    },
    { runs: 20 },
  );
});

test('timers fire by time, then in the order set; clear and refresh work by any route', () =>
  passes(
    async (rig) => {
      const log: string[] = [];
      const set = (name: string, delayMs: number) => setTimeout(() => log.push(name), delayMs);
      const refreshed = set('refreshed', 20);
      set('second', 20);
      set('first', 10);
      set('third', 20);
      clearNamed(set('cleared by name', 5));
      clearTimeout(Number(set('cleared by number', 5)));
      setTimeout(() => refreshed.refresh(), 15);
      await withRival(rig, () => sleep(100));
      expect(log).toEqual(['first', 'second', 'third', 'refreshed']);
    },
    { runs: 100 },
  ));

const deadline: Scenario = (rig) =>
  withRival(rig, async () => {
    const timeout = sleep(1000).then(() => 'timed out');
    expect(await Promise.race([rig.step('work'), timeout])).toBeUndefined();
  });

test('a timer overtakes a pending step only under race', async () => {
  expect((await failureOf(deadline)).report).toMatch(/1s +body +timer of 1000 ms fires/);
  expect((await passes(deadline, { timers: 'last' })).exhausted).toBe(true);
});

test('a loop that watches the clock ends', () =>
  passes(
    (rig) =>
      withRival(rig, async () => {
        for (const endMs = Date.now() + 50; Date.now() < endMs;);
        for (const endMs = Date.now() + 60_000; Date.now() < endMs;) await rig.word('flag').load();
      }),
    { runs: 10 },
  ));

test('a leftover timer fails only on request, and never fires', async () => {
  const leaves: Scenario = (rig) =>
    withRival(rig, Boolean).then(() => void setTimeout(() => expect.unreachable(), 5));
  await passes(leaves);
  expect((await failureOf(leaves, { leftoverTimers: 'fail' })).kinds).toEqual(['leftover-timer']);
});

test('random numbers and the date are the same in every run', async () => {
  const seen = new Set<string>();
  await passes((rig) => {
    const ids = [randomUUID(), crypto.randomUUID()];
    expect(ids[0]).not.toBe(ids[1]);
    seen.add(
      [Math.random(), ids, randomBytes(4).toString('hex'), randomInt(1e6), Date.now()].join(),
    );
    return withRival(rig, Boolean);
  });
  expect(seen.size).toBe(1);
});

test('a dropped object may be finalized at any later step', async () => {
  const seen = new Set<string>();
  await passes(async (rig) => {
    let log = '';
    const target = {};
    new FinalizationRegistry(() => (log += 'F')).register(target, undefined);
    rig.drop(target);
    for (const name of 'ab') await rig.step().then(() => (log += name));
    await rig.collect();
    seen.add(log);
  });
  expect([...seen].toSorted()).toEqual(['Fab', 'aFb', 'abF']);
});

test('a registry that is older than the search works too, and is named as slow', async () => {
  const registry = new FinalizationRegistry<() => void>((release) => release());
  const scenario: Scenario = async (rig) => {
    const { api } = rig.resource('conn');
    const target = {};
    registry.register(target, () => void api.create());
    rig.drop(target);
    await rig.collect();
  };
  const { failure, summary } = await check(scenario, { faults: 0, shrink: false });
  expect(failure?.report).toMatch(/opened .* by finalizer/);
  expect(summary).toMatch(/Make it inside the scenario/);
});

test('a plain test keeps real time, also beside a search', async () => {
  const real = setTimeout;
  const searching = check(deadline, { timers: 'last', strategy: 'random', runs: 500 });
  const startMs = Date.now();
  await sleep(5);
  expect(Date.now()).toBeGreaterThan(startMs);
  expect(new Date().getFullYear()).toBe(new Date(performance.timeOrigin).getFullYear());
  expect((await searching).failure).toBeUndefined();
  expect(setTimeout).toBe(real);
});

test('the clock fixture moves time by hand', async ({ clock }) => {
  const fired: number[] = [];
  const startMs = Date.now();
  const interval = setInterval(() => fired.push(Date.now() - startMs), 400);
  await clock.advance(1000);
  clearInterval(interval);
  expect(fired).toEqual([400, 800]);
  expect(clock.elapsedMs).toBe(1000);
  await expect(clock.advance(-1)).rejects.toThrow(/needs milliseconds/);
});
