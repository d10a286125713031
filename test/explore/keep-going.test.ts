import { check, explore, InjectedFault, replay, type Rig, type Scenario } from 'stuntrig';
import { describe, expect, test } from 'vitest';
import { failureOf, never, withRival } from './support.ts';

const OPTIONS = { keepGoing: true, runs: 600 };

async function listed(scenario: Scenario, options = {}) {
  const { failures, failure } = await check(scenario, { ...OPTIONS, ...options });
  expect(failure).toBe(failures![0]);
  return failures!
    .map(({ report, faults }) => `${report.split(':')[0]} ${faults.join()}`.trim())
    .toSorted();
}

async function lostUpdate(rig: Rig) {
  const word = rig.word('count');
  const add = async () => word.store((await word.load()) + 1);
  await rig.concurrently({ a: add, b: add });
  expect(await word.load()).toBe(2);
}

const leakAndRace: Scenario = async (rig) => {
  const { api } = rig.resource('conn');
  const user = async () => {
    const conn = await api.create();
    await api.use(conn);
    await api.destroy(conn);
  };
  await rig.concurrently({ a: user, b: user }, { mayReject: [InjectedFault] });
  await lostUpdate(rig);
};

test.for(['auto', 'random'] as const)(
  '%s lists each finding once, with its fault',
  async (strategy) =>
    expect(await listed(leakAndRace, { strategy })).toEqual(['assertion', 'leak use:failed']),
);

test('each failure replays, and explore throws them all', async () => {
  for (const { token, kinds, faults } of (await check(leakAndRace, OPTIONS)).failures!) {
    expect((await replay(leakAndRace, token)).failure).toMatchObject({ kinds, faults });
  }
  const error = await explore(leakAndRace, OPTIONS).catch((thrown) => thrown);
  expect(error.kinds).toEqual(['assertion', 'leak']);
  expect(error.message).toMatch(/^2 distinct findings:/);
  expect(error.message).toMatch(/leak: conn#\d was never released \(use:failed\)/);
  expect(error.message).toMatch(/assertion: .* \(no fault\)/);
});

test('a finding that is in every run hides no other', async () => {
  const scenario: Scenario = async (rig) => {
    const { api } = rig.resource('conn');
    const conn = await api.create();
    await api.destroy(conn);
    await api.use(conn).catch(() => {});
    if (rig.choose('leaks', [false, true])) await api.create();
    await lostUpdate(rig);
  };
  expect(await listed(scenario, { faults: 0 })).toEqual(['assertion', 'leak', 'use-after-release']);
});

test('one finding is listed for each fault that causes it, and not for a fault beside it', async () => {
  const scenario: Scenario = async (rig) => {
    const { api, mayFail } = rig.resource('conn');
    const conn = await rig.withoutFaults(() => api.create());
    mayFail('create', 'use', 'destroy');
    await api
      .create()
      .then(api.destroy)
      .catch((error) => error.op === 'create' && never());
    await api.use(conn).catch(never);
    await api.destroy(conn).catch(() => {});
  };
  expect(await listed(scenario)).toEqual(['deadlock create:failed', 'deadlock use:failed']);
});

test('a pass has no failures, and without keepGoing there is no list', async () => {
  const fine: Scenario = (rig) => withRival(rig, Boolean);
  expect(await check(fine, OPTIONS)).toMatchObject({ failures: [], exhausted: true });
  expect(await check(lostUpdate)).not.toHaveProperty('failures');
});

describe('two leaks that read alike', () => {
  let first: string | undefined;
  const scenario: Scenario = async (rig) => {
    const { api } = rig.resource('conn');
    const near = async () => await api.create();
    const far = async () => await api.create();
    const isFar = rig.choose('far', [false, true]);
    first ??= isFar ? 'far' : 'near';
    await (isFar ? far() : near());
  };

  test('are told apart by their lines', async () =>
    expect(await listed(scenario, { faults: 0 })).toEqual(['leak', 'leak']));

  test('are not swapped by shrinking', async () => {
    const seen = new Set<string>();
    for (let seed = 1; seed <= 8; seed++) {
      first = undefined;
      const { report } = await failureOf(scenario, { faults: 0, strategy: 'random', seed });
      expect(report).toMatch(new RegExp(`opened .* ${first}`));
      seen.add(first!);
    }
    expect(seen.size).toBe(2);
  });
});

test('shrinking keeps the message that it started from, and names the numbers that it changed', async () => {
  let changed = 0;
  for (let seed = 1; seed <= 8; seed++) {
    let first: string | undefined;
    const scenario: Scenario = (rig) => {
      const message = `${rig.choose('bug', ['early', 'late'])} by ${rig.choose('size', [1, 2])}`;
      first ??= message;
      throw new Error(message);
    };
    const { report } = await failureOf(scenario, { strategy: 'random', seed });
    expect(report).toMatch(new RegExp(`^assertion: ${first!.split(' ')[0]} by 1`));
    expect(report).toContain(first);
    changed += Number(report.includes('Before shrinking'));
  }
  expect(changed).toBeGreaterThan(0);
});

test('a failed assertion keeps what a runner needs for its diff', () =>
  expect(explore(() => expect({ a: 1 }).toEqual({ a: 2 }))).rejects.toMatchObject({
    name: 'RigFailure',
    actual: { a: 1 },
    expected: { a: 2 },
  }));
