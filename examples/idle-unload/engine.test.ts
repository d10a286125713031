import { checkMutants } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { llm } from './backend.ts';
import * as host from './engine.ts';
import { type Host, MUTANTS, twoRequests } from './scenarios.ts';

test('the model is unloaded after five idle minutes', async ({ rig, clock }) => {
  const { api, calls } = await rig.use(llm);
  expect(await new host.Engine(api).ask('hello')).toEqual([1, 2]);
  await clock.advance(299_999);
  expect(calls('freeModel')).toHaveLength(0);
  await clock.advance(1);
  expect(calls('freeModel')).toHaveLength(1);
});

test('idle unload is safe in every order', async ({ explore }) => {
  const { exhausted } = await explore((rig) => twoRequests(host, rig), { runs: 10_000 });
  expect(exhausted).toBe(true);
});

test('the search catches every mutant', async ({ skip }) => {
  const results = await checkMutants({
    file: new URL('engine.ts', import.meta.url),
    load: (path) => import(path) as Promise<Host>,
    scenario: twoRequests,
    explore: { runs: 2000 },
    mutants: MUTANTS,
    skip,
  });
  expect(results).toHaveLength(4);
  for (const { report } of results) {
    expect(Number(/Shortest schedule found: (\d+) steps/.exec(report)?.[1])).toBeLessThanOrEqual(
      20,
    );
  }
});
