import { check, explore, type Scenario } from 'stuntrig';
import { test } from 'stuntrig/vitest';
import { afterEach, beforeEach, expect, vi } from 'vitest';
import { Budget } from '../../harness/explore/search/budget.ts';

/** The search's real clock, which only a scenario moves here. */
const real = vi.hoisted(() => ({ nowMs: 0 }));
vi.mock('../../harness/support/real-time.ts', async (original) => ({
  ...(await original<object>()),
  realNowMs: () => real.nowMs,
}));

let warnings: string[];
beforeEach(() => {
  warnings = [];
  vi.spyOn(console, 'warn').mockImplementation((text) => void warnings.push(text));
  vi.spyOn(console, 'error').mockImplementation(() => {});
});
afterEach(() => vi.restoreAllMocks());

/** Too large to finish. Its nth run takes `costMs(n)`. */
function costing(costMs: (run: number) => number): Scenario {
  let run = 0;
  return (rig) => {
    real.nowMs += costMs(run++);
    const work = async () => {
      for (let step = 0; step < 8; step++) await rig.step();
    };
    return rig.concurrently({ a: work, b: work, c: work });
  };
}

test.for([0, 7])('a stall in run %d is not charged', async (at) => {
  const { runs } = await check(costing((run) => (run === at ? 60_000 : 10)));
  expect(runs).toBeGreaterThan(235);
  expect(runs).toBeLessThan(255);
  expect(warnings).toEqual([]);
});

test('a search of nothing but stalls still ends', async () => {
  expect((await check(costing((run) => (run % 50 === 0 ? 60_000 : 0)))).runs).toBeLessThan(300);
});

test('searches in one test take half of what is left each, and leave time to shrink', () => {
  const testEndMs = real.nowMs + 5000;
  const taken = [1, 2, 3].map(() => {
    const budget = new Budget(true, testEndMs);
    while (budget.charge()) real.nowMs += 5;
    return budget.elapsedMs;
  });
  expect(taken).toEqual([2500, 1250, 625]);
  expect(new Budget(true, testEndMs).shrinkLimitMs(1)).toBeLessThan(625);
});

test(
  "the fixture's searches share their test's time",
  { timeout: 4000 },
  async ({ explore: search }) => {
    const startMs = real.nowMs;
    for (let left = 3; left > 0; left--) await search(costing(() => 4));
    expect(real.nowMs - startMs).toBeGreaterThan(3000);
    expect(real.nowMs - startMs).toBeLessThan(4000);
  },
);

test('a stall is forgiven only as far as the test has time', () => {
  const budget = new Budget(true, real.nowMs + 5000);
  real.nowMs += 3000;
  while (budget.charge()) real.nowMs += 5;
  expect(budget.elapsedMs).toBe(4000);
});

test.for([
  [{}, /only \d+ runs, which is a thin pass/],
  [{ strategy: 'exhaustive', runs: 5 }, /exhaustive stopped after 5 runs/],
  [{ strategy: 'dpor', runs: 5 }, /dpor stopped after 5 runs/],
] as const)('with %j a pass is a warning, and a failure under strict', async ([options, text]) => {
  const slow = () => costing(() => 200);
  const { failure, summary } = await check(slow(), options);
  expect(failure).toBeUndefined();
  expect(summary).toMatch(text);
  expect(warnings).toEqual([expect.stringMatching(text)]);
  await expect(explore(slow(), { ...options, strict: true })).rejects.toMatchObject({
    kinds: ['incomplete'],
    message: expect.stringMatching(text),
  });
});

test('a sample of as many runs as were asked for is no warning', async () => {
  expect(
    (
      await check(
        costing(() => 200),
        { runs: 5, strict: true },
      )
    ).failure,
  ).toBeUndefined();
  expect(warnings).toEqual([]);
});
