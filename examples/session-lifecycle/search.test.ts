import { checkMutants } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { RACES_AND_CLEANUPS } from './mutants.ts';
import { allAtOnce, BOUNDS } from './scenarios.ts';
import * as sdk from './session.ts';

const timeout = 300_000;

test('two turns, a cancel and a stop are safe in every order', { timeout }, async ({ explore }) => {
  const { exhausted } = await explore((rig) => allAtOnce(sdk, rig), BOUNDS);
  expect(exhausted).toBe(true);
});

test('a sample beyond those bounds is safe too', { timeout }, async ({ explore }) => {
  const stalls = ['start:hangs', 'start:late', 'invoke:late', 'stop:hangs', 'stop:late'] as const;
  const faults = ['start', 'invoke', 'stop', 'stop:refused', ...stalls] as const;
  await explore((rig) => allAtOnce(sdk, rig, faults), { faults: 2, timers: 'last', runs: 2000 });
});

test('the search catches every race and failed cleanup', { timeout }, async ({ skip }) => {
  expect(await checkMutants({ ...RACES_AND_CLEANUPS, skip })).toHaveLength(9);
});
