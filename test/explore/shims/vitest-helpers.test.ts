/** pools.test.ts runs this file in Vitest's other pools too. */
import { randomUUID } from 'node:crypto';
import { setInterval as interval, setTimeout as sleep } from 'node:timers/promises';
import { check } from 'stuntrig';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { failureOf, passes, withRival } from '../support.ts';

const FEW = { runs: 20 };
const inEachRun = (body: () => unknown) => passes((rig) => withRival(rig, body), FEW);
const timeout = (delayMs: number) => new Promise((resolve) => setTimeout(resolve, delayMs));

afterEach(() => void vi.useRealTimers().restoreAllMocks());

describe.for<[string, (read: () => Promise<number>) => Promise<unknown>]>([
  ['vi.waitFor', (read) => vi.waitFor(async () => expect(await read()).toBe(1))],
  ['vi.waitUntil', (read) => vi.waitUntil(read)],
  ['expect.poll', async (read) => await expect.poll(read).toBe(1)],
])('%s', ([, wait]) => {
  const storesAfter = (delayMs: number) => (rig) => {
    const word = rig.word('done');
    // Slow steps let this timer fire, which is far past the helper's timeout.
    setTimeout(() => {}, 60_000);
    return rig.concurrently({
      async writer() {
        await rig.step();
        await sleep(delayMs);
        await word.store(1);
      },
      waiter: () => wait(word.load),
    });
  };

  test('waits on the virtual clock, and is not charged for slow steps', () =>
    passes(storesAfter(800), { runs: 100, leftoverTimers: 'ignore' }));

  test('times out', async () => {
    const { kinds, report } = await failureOf(storesAfter(1200), { shrink: false });
    expect(kinds).toEqual(['assertion']);
    expect(report).toMatch(/expected \+0 to be 1|Timed out in waitUntil/);
  });
});

test("named imports of Node's modules are shimmed", async () => {
  const ids = new Set();
  await inEachRun(() => sleep(3_600_000, ids.add(randomUUID())));
  expect(ids.size).toBe(1);
  expect(ids.has(randomUUID())).toBe(false);
});

test('a spy from before the search gives its answer', async () => {
  vi.spyOn(Math, 'random').mockReturnValue(0.5);
  vi.spyOn(Date, 'now').mockReturnValue(7);
  vi.spyOn(performance, 'now').mockReturnValue(8);
  await inEachRun(() =>
    expect([Math.random(), Date.now(), performance.now()]).toEqual([0.5, 7, 8]),
  );
});

test('one with no answer sees the calls, which stay virtual', async () => {
  const [set, clear] = [vi.spyOn(globalThis, 'setTimeout'), vi.spyOn(globalThis, 'clearTimeout')];
  await inEachRun(async () => {
    vi.clearAllMocks();
    await timeout(3_600_000);
    expect(setTimeout).toHaveBeenCalledExactlyOnceWith(expect.any(Function), 3_600_000);
    clearTimeout(setTimeout(() => {}, 1));
    expect(clear).toHaveBeenCalledOnce();
    expect(() => Reflect.apply(setTimeout, undefined, [1])).toThrow(/callback/);
  });
  expect(setTimeout).toBe(set);
  await timeout(1);
});

test('a spy or a date that a scenario sets lasts for its run', async () => {
  const before = [Math.random, setTimeout, Date];
  await inEachRun(async () => {
    expect([Math.random(), Date.now()]).not.toContain(0.5);
    expect(new Date().getUTCFullYear()).toBe(2030);
    vi.spyOn(Math, 'random').mockReturnValue(0.5);
    const spy = vi.spyOn(globalThis, 'setTimeout');
    vi.setSystemTime(5);
    await timeout(3_600_000);
    expect([Math.random(), Date.now(), spy.mock.calls.length]).toEqual([0.5, 5, 1]);
  });
  expect([Math.random, setTimeout, Date]).toEqual(before);
});

test('a spy that is restored half-way is named', () => {
  const spy = vi.spyOn(Math, 'random');
  return expect(check(() => spy.mockRestore())).rejects.toThrow(/spy on random was made before/);
});

test('vi.setSystemTime alone stops the date, as it does outside a search', () => {
  vi.setSystemTime(5000);
  return inEachRun(() => timeout(10).then(() => expect(new Date().getTime()).toBe(5000)));
});

test('under fake timers it sets the start of the clock, and only before the search', async () => {
  vi.useFakeTimers();
  await inEachRun(() => expect(new Date().getUTCFullYear()).toBe(2030));
  vi.setSystemTime(5000);
  await passes(
    (rig) => withRival(rig, () => timeout(10).then(() => expect(Date.now()).toBe(5010))),
    { ...FEW, timers: 'last' },
  );
  await expect(check(() => vi.setSystemTime(9000))).rejects.toThrow(/vi.setSystemTime/);
});

test('a sleep and an interval that have a signal end as usual', async () => {
  await inEachRun(async () => {
    const { signal } = new AbortController();
    await sleep(1, undefined, { signal });
    const ticks = interval(1, undefined, { signal });
    await ticks.next();
    await ticks.return!();
  });
});
