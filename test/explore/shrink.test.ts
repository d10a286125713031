import { replay, type Scenario } from 'stuntrig';
import { expect, test } from 'vitest';
import { failureOf } from './support.ts';

/** A lost update between two actors, among others that have nothing to do with it. */
const noisy: Scenario = async (rig) => {
  const counter = rig.word('counter');
  const { api } = rig.resource('conn');
  const increment = async () => {
    const seen = await counter.load();
    expect(await counter.add(1)).toBe(seen);
  };
  const noise = async () => {
    for (let step = 0; step < 6; step++) await rig.step('noise');
    await api.create().then(api.destroy).catch(Boolean);
  };
  await rig.concurrently({ n1: noise, a: increment, n2: noise, b: increment, n3: noise });
};

test.for([1, 2, 3, 4, 5])('seed %i shrinks to the six steps that matter', async (seed) => {
  const failure = await failureOf(noisy, { seed, strategy: 'random' });
  expect(failure).toMatchObject({ kinds: ['assertion'], steps: 6 });
  expect(failure.report).toMatch(/no faults/);
  expect(failure.report).not.toMatch(/noise|same tick/);
  expect((await replay(noisy, failure.token)).failure).toMatchObject({ steps: 6 });
});

test('without shrinking, the run is reported as found', async () => {
  const options = { strategy: 'random', seed: 2 } as const;
  const [found, shrunk] = [
    await failureOf(noisy, { ...options, shrink: false }),
    await failureOf(noisy, options),
  ];
  expect(found.run).toBe(shrunk.run);
  expect(found.steps).toBeGreaterThan(shrunk.steps);
  expect(shrunk.report).toContain(`6 steps (from ${found.steps})`);
});

test('needless faults go, and the needed one stays', async () => {
  const scenario: Scenario = async (rig) => {
    const { api, mayFail } = rig.resource('conn');
    mayFail('use');
    const conn = await api.create();
    for (let call = 0; call < 5; call++) await api.use(conn).catch(Boolean);
    await api.use(conn).then(() => api.destroy(conn), Boolean);
  };
  for (let seed = 1; seed <= 5; seed++) {
    const { report } = await failureOf(scenario, { faults: 4, seed, strategy: 'random' });
    expect(report).toMatch(/1 fault \(use:failed\)/);
    expect(report.match(/\[fault: failed\]/g)).toHaveLength(1);
  }
});

test('a shorter failure of another kind does not take over', async () => {
  const scenario: Scenario = async (rig) => {
    if (rig.choose('path', [0, 1, 1, 1, 1, 1, 1, 1]) === 0) throw new Error('short');
    await rig.step();
    await rig.resource('conn').api.create();
  };
  const kinds = new Set<string>();
  for (let seed = 1; seed <= 5; seed++) {
    const options = { strategy: 'random', seed, faults: 0 } as const;
    const found = await failureOf(scenario, { ...options, shrink: false });
    expect((await failureOf(scenario, options)).kinds).toEqual(found.kinds);
    kinds.add(found.kinds.join());
  }
  expect(kinds).toContain('leak');
});
