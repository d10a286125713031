/** A search leaves the process as it found it, however it ends. */
import timers from 'node:timers';
import { setTimeout as sleep } from 'node:timers/promises';
import { check, type ResourceApi, type Scenario } from 'stuntrig';
import { afterEach, expect, test, vi } from 'vitest';
import { late } from './programs.ts';
import { failureOf, never, passes, withRival } from './support.ts';

const GLOBALS = [
  [globalThis, 'setTimeout', 'setImmediate', 'Date', 'queueMicrotask', 'FinalizationRegistry'],
  [timers, 'setInterval'],
  [process, 'nextTick', 'emit', 'hrtime'],
  [Math, 'random'],
  [performance, 'now'],
] as const;
const globals = () =>
  GLOBALS.flatMap(([owner, ...keys]) => keys.map((key) => Reflect.get(owner, key)));
const endless: Scenario = (rig) => withRival(rig, () => rig.step());

afterEach(() => vi.useRealTimers());

test.for<[string, () => Promise<unknown>]>([
  ['a failure', () => failureOf(late(2))],
  ['a hang', () => failureOf((rig) => withRival(rig, never))],
  [
    'a misuse of the kit',
    () => expect(check((rig) => rig.choose('none', []))).rejects.toThrow(/at least one value/),
  ],
  [
    'a signal that is none',
    () => {
      const options = { signal: new AbortController() as never };
      return expect(check(endless, options)).rejects.toThrow(/must be an AbortSignal/);
    },
  ],
  [
    'an abort',
    () => {
      const options = {
        strategy: 'random',
        runs: Infinity,
        signal: AbortSignal.timeout(20),
      } as const;
      return expect(check(endless, options)).rejects.toThrow(/aborted/);
    },
  ],
])('globals are restored after %s', async ([, search]) => {
  const before = globals();
  await search();
  expect(globals()).toEqual(before);
});

test('a search works inside vi.useFakeTimers, and names a call of it in a scenario', async () => {
  vi.useFakeTimers();
  await passes((rig) => withRival(rig, () => new Promise((resolve) => setTimeout(resolve, 1000))));
  expect(vi.isFakeTimers() && vi.getTimerCount()).toBe(0);
  vi.useRealTimers();

  await expect(check((rig) => (vi.useFakeTimers(), endless(rig)))).rejects.toThrow(
    /vi.useFakeTimers/,
  );
  vi.useRealTimers();
  await sleep(1);
  await new Promise((resolve) => setTimeout(resolve, 1));
  expect(Math.abs(Date.now() - performance.timeOrigin - performance.now())).toBeLessThan(60_000);
  await passes(endless);
});

test('searches that overlap give what they give alone', async () => {
  const timed: Scenario = (rig) =>
    withRival(rig, async () => {
      await Promise.race([rig.step(), sleep(10).then(() => Promise.reject(new Error('late')))]);
    });
  const all = [() => failureOf(late(5)), () => failureOf(timed), () => passes(endless)];
  const alone = [];
  for (const search of all) alone.push(await search());
  expect(await Promise.all(all.map((search) => search()))).toEqual(alone);
});

test("a finished run's api is inert", async () => {
  let api: ResourceApi | undefined;
  await passes((rig) => ((api = rig.resource('conn').api), endless(rig)));
  expect(await Promise.race([api!.create(), sleep(10, 'nothing')])).toBe('nothing');
});

test('a search inside a search is refused', () =>
  expect(check(() => check(endless))).rejects.toThrow(/inside another/));

test.for([
  [{ strategy: 'dfs' }, /strategy is 'dfs'/],
  [{ run: 5 }, /no field "run"/],
  [{ runs: 0 }, /runs is 0/],
  [{ maxSteps: 1e9 }, /the limit is 1000000/],
  [{ strategy: 'dpor', preemptions: 1 }, /use `exhaustive`/],
] as const)('the options %o are refused', ([options, message]) =>
  expect(check(endless, options as never)).rejects.toThrow(message),
);

test('too many actors are refused with the limit', () => {
  const actors = Object.fromEntries(Array.from({ length: 10_001 }, (_, at) => [`a${at}`, Boolean]));
  return expect(check((rig) => rig.concurrently(actors))).rejects.toThrow(/limit is 10000/);
});
