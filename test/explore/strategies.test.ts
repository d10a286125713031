import { check, type Scenario } from 'stuntrig';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { slowTier } from '../support/tiers.ts';
import {
  ainc,
  binc,
  lastzero,
  late,
  observed,
  oppositeLocks,
  type Program,
  readers,
  reorder,
  twostage,
  wronglock,
} from './programs.ts';
import { failureOf, passes } from './support.ts';

const complete = { sameTick: false, runs: Infinity } as const;

test.for<[string, Program, number]>([
  ['readers(2)', readers(2), 30],
  ['readers(3)', readers(3), 630],
  ['lastzero(2)', lastzero(2), 35],
  ['lastzero(3)', lastzero(3), 920],
  ['ainc(3)', ainc(3), 6],
  ['binc(3)', binc(3), 90],
])(
  'exhaustive reaches every order of accesses in %s',
  { timeout: 300_000 },
  async ([, program, count], { skip }) => {
    if (count > 100) slowTier(skip);
    const { scenario, orders } = observed(program);
    expect((await passes(scenario, { ...complete, strategy: 'exhaustive' })).exhausted).toBe(true);
    expect(orders.size).toBe(count);
  },
);

test.for<[string, Program, number]>([
  ['readers(2)', readers(2), 4],
  ['readers(4)', readers(4), 16],
  ['readers(8)', readers(8), 256],
  ['readers(13)', readers(13), 8192],
  ['lastzero(3)', lastzero(3), 12],
  ['lastzero(5)', lastzero(5), 64],
  ['lastzero(10)', lastzero(10), 3328],
  ['ainc(6)', ainc(6), 720],
  ['binc(3)', binc(3), 36],
  ['binc(4)', binc(4), 576],
])(
  'dpor makes one run for each trace of %s',
  { timeout: 300_000 },
  async ([, program, count], { skip }) => {
    if (count > 1000) slowTier(skip);
    const { scenario, traces } = observed(program);
    const result = await passes(scenario, { ...complete, strategy: 'dpor' });
    expect(result).toMatchObject({ exhausted: true, runs: count });
    expect(traces.size).toBe(count);
    expect(result.summary).toMatch(/dpor assumes/);
  },
);

test('a preemption bound leaves out the orders that need more', async () => {
  const counts = [];
  for (const preemptions of [0, 1, 2]) {
    const { scenario, orders } = observed(binc(2));
    await passes(scenario, { ...complete, strategy: 'exhaustive', preemptions });
    counts.push(orders.size);
  }
  // aabb and bbaa; then abba and baab; then abab and baba.
  expect(counts).toEqual([2, 4, 6]);
});

test('auto finishes a small space, and says when it has not', async () => {
  const { scenario, orders } = observed(readers(2));
  expect((await passes(scenario, { sameTick: false })).exhausted).toBe(true);
  expect(orders.size).toBe(30);
  const capped = await passes(observed(readers(4)).scenario, { runs: 50 });
  expect(capped).toMatchObject({ runs: 50, exhausted: false });
  expect(capped.summary).toMatch(/capped by `runs`/);
});

test.for<[string, Scenario, number]>([
  ['reorder_3', reorder(3), 100],
  ['reorder_10', reorder(10), 100],
  ['late(20)', late(20), 20],
  ['twostage', twostage(2), 100],
  ['twostage_100', twostage(100), 2000],
  ['wronglock', wronglock, 100],
  ['deadlock01', oppositeLocks, 20],
])(
  'auto finds %s within its budget for most of 11 seeds',
  { timeout: 300_000 },
  async ([, scenario, runs], { skip }) => {
    if (runs > 100) slowTier(skip);
    let found = 0;
    for (let seed = 1; seed <= 11 && found < 6; seed++) {
      if ((await check(scenario, { seed, runs, shrink: false })).failure) found++;
    }
    expect(found).toBe(6);
  },
);

test('pct finds the late write that random misses', async () => {
  await passes(late(20), { strategy: 'random', runs: 200, sameTick: false });
  // Its odds are near a half in each run.
  expect((await failureOf(late(20), { strategy: 'pct', runs: 40 })).kinds).toEqual(['assertion']);
});

test('a seed decides the search, and runs counts each execution', async () => {
  const search = async (seed: number) => {
    const { scenario, orders } = observed(readers(4));
    const counted = vi.fn(scenario);
    expect((await passes(counted, { seed, runs: 40 })).runs).toBe(counted.mock.calls.length);
    return [...orders];
  };
  expect(await search(7)).toEqual(await search(7));
  expect(await search(7)).not.toEqual(await search(8));
});

describe('faults', () => {
  /** Collects which of three calls failed in each run. */
  function threeCalls() {
    const seen = new Set<string>();
    const scenario: Scenario = async (rig) => {
      const { api, mayFail } = rig.resource('conn');
      mayFail('use');
      const conn = await api.create();
      let pattern = '';
      for (let call = 0; call < 3; call++)
        pattern += await api.use(conn).then(
          () => '.',
          () => 'x',
        );
      seen.add(pattern);
      await api.destroy(conn);
    };
    return { scenario, seen };
  }

  test.for(['auto', 'exhaustive', 'dpor', 'random'] as const)(
    '%s fails each call once, and from then on',
    async (strategy) => {
      const { scenario, seen } = threeCalls();
      await passes(scenario, { strategy, runs: 100 });
      expect([...seen].toSorted()).toEqual(['...', '..x', '.x.', '.xx', 'x..', 'xxx']);
    },
  );

  test('the option bounds how many a run has', async () => {
    const { scenario, seen } = threeCalls();
    await passes(scenario, { faults: 2 });
    expect(seen.size).toBe(8);
    expect((await failureOf(scenario, { faults: 0 })).kinds).toEqual(['no-choice']);
  });
});

describe('shards', () => {
  afterEach(() => vi.unstubAllEnvs());

  async function runsOf(shard: string, options: object) {
    const runs: string[] = [];
    vi.stubEnv('STUNTRIG_SHARD', shard);
    await passes(
      async (rig) => {
        let log = rig.choose('first', ['x', 'y']) as string;
        const actor = (name: string) => async () => {
          log += name;
          await rig.step();
          log += name;
        };
        await rig.concurrently({ a: actor('a'), b: actor('b'), c: actor('c') });
        runs.push(log);
      },
      { sameTick: false, ...options },
    );
    return runs;
  }

  test.for([2, 3, 8])('%i of them make the whole search, with no overlap', async (count) => {
    const options = { strategy: 'exhaustive' };
    const parts: string[][] = [];
    for (let index = 1; index <= count; index++)
      parts.push(await runsOf(`${index}/${count}`, options));
    expect(parts.flat().toSorted()).toEqual((await runsOf('', options)).toSorted());
    expect(Math.max(...parts.map((part) => part.length))).toBeLessThanOrEqual((2 * 180) / count);
  });

  test('samplers keep to their own part, and share the budget', async () => {
    const options = { strategy: 'random', runs: 100 };
    const [first, second] = [await runsOf('1/2', options), await runsOf('2/2', options)];
    expect(first.length + second.length).toBe(100);
    expect(first.filter((run) => second.includes(run))).toEqual([]);
  });
});
