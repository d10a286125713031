import { check } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { abortAnAcquire, drainAndClear } from './scenarios.ts';

const runs = 2000;

test('generic-pool 3.5.0 leaks a connection whose create ends during shutdown', async ({ rig }) => {
  rig.fakeOnly('a search');
  const { failure } = await check(drainAndClear('3.5.0'), { runs });
  console.log(failure?.report);
  expect(failure?.kinds).toEqual(['leak']);
  expect(failure?.steps).toBeLessThanOrEqual(20);
});

test('generic-pool 3.6.0 does not', ({ explore }) => explore(drainAndClear('3.6.0'), { runs }));

test.for(['3.0.1', '3.0.2', '3.1.2'] as const)(
  'tarn %s lends a connection to an aborted acquire, and then cannot shut down',
  async (version, { rig }) => {
    rig.fakeOnly('a search');
    const { failure } = await check(abortAnAcquire(version), { runs });
    console.log(failure?.report);
    expect(failure?.kinds).toEqual(['deadlock']);
    expect(failure?.steps).toBeLessThanOrEqual(20);
    // The first fix closed only the window in which no microtask lies between the two events.
    expect(failure?.report).toMatch(version === '3.0.1' ? /same tick/ : /same tick, [1-8] micro/);
  },
);

test('the tarn bug needs two events in one tick', ({ explore }) =>
  explore(abortAnAcquire('3.0.1'), { runs, sameTick: false }));
