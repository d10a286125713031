/** What a search may and may not do within its bounds. */
import { defineBackend, replay, type Scenario, TokenError } from 'stuntrig';
import { expect, test } from 'vitest';
import { failureOf, passes, withRival } from './support.ts';

test('pct interrupts a task in the middle, which priorities alone never do', async () => {
  const orders = new Set<string>();
  const scenario: Scenario = async (rig) => {
    let order = '';
    const actor = (name: string) => async () => {
      for (let step = 0; step < 2; step++) {
        await rig.step();
        order += name;
      }
    };
    await rig.concurrently({ a: actor('a'), b: actor('b') });
    orders.add(order);
  };
  await passes(scenario, { strategy: 'pct', runs: 200, sameTick: false });
  expect([...orders]).toEqual(expect.arrayContaining(['abba', 'baab']));
});

test('a same-tick pair costs a preemption', async () => {
  /** The most pairs in one run. A step that lands before the last one's microtasks end is paired. */
  async function mostPairs(preemptions: number) {
    let most = 0;
    const scenario: Scenario = async (rig) => {
      rig.choose('a choice for the search with no preemption', [1, 2]);
      let [busy, pairs] = [0, 0];
      const work = async () => {
        if (busy++ > 0) pairs++;
        for (let tick = 0; tick < 20; tick++) await Promise.resolve();
        busy--;
      };
      for (let round = 0; round < 2; round++) {
        await Promise.all([rig.step().then(work), rig.step().then(work)]);
      }
      most = Math.max(most, pairs);
    };
    await passes(scenario, { strategy: 'random', runs: 300, sameTick: 2, preemptions });
    return most;
  }
  expect([await mostPairs(0), await mostPairs(1), await mostPairs(4)]).toEqual([0, 1, 2]);
});

test('a lasting fault ends when the scenario returns', async () => {
  const outcomes = new Set<string>();
  await passes(
    async (rig) => {
      const { api, mayFail } = rig.resource('conn');
      mayFail('use');
      const conn = await api.create();
      const use = () =>
        api.use(conn).then(
          () => '.',
          () => 'x',
        );
      const during = (await use()) + (await use());
      void use().then((after) => {
        outcomes.add(`${during} ${after}`);
        return api.destroy(conn);
      });
    },
    { strategy: 'exhaustive' },
  );
  expect([...outcomes].filter((it) => it.startsWith('xx'))).toEqual(['xx .']);
});

test('a token is outdated by a change that its one byte for each step misses', async () => {
  const labelled =
    (label: string): Scenario =>
    async (rig) => {
      await withRival(rig, () => {});
      await rig.step(label);
      throw new Error('always');
    };
  const { token } = await failureOf(labelled('first'));
  // One label in 256 has the same byte, and then only the digest of all steps can tell.
  let message = '';
  for (let attempt = 0; attempt < 2000 && !message.includes('at or before'); attempt++) {
    const outcome = await replay(labelled(`other ${attempt}`), token).catch((error) => error);
    expect(outcome).toBeInstanceOf(TokenError);
    message = outcome.message;
  }
  expect(message).toMatch(/outdated: the run diverged at or before step \d/);
});

test('with no preemption a task goes on, though it starts others after its own step', async () => {
  const orders = new Set<string>();
  const scenario: Scenario = async (rig) => {
    let order = '';
    await Promise.all([
      rig.step().then(() => (order += '.')),
      rig.concurrently({ a: () => (order += 'a'), b: () => (order += 'b') }),
    ]);
    orders.add(order);
  };
  await passes(scenario, { strategy: 'exhaustive', preemptions: 0 });
  expect([...orders].toSorted()).toEqual(['.ab', '.ba']);
});

test('a busy task starves another for a few thousand steps, not for half of maxSteps', async () => {
  let [spins, isDone] = [0, false];
  const scenario: Scenario = (rig) =>
    rig.concurrently({
      async busy() {
        for (;;) {
          await rig.step();
          if (isDone) return;
          spins++;
        }
      },
      starved: () => (isDone = true),
    });
  await passes(scenario, { strategy: 'exhaustive', runs: 1, maxSteps: 20_000 });
  expect(spins).toBeGreaterThan(1000);
  expect(spins).toBeLessThan(5000);
});

test.for([[['a', 'b', 'c', 'd', 'e', 'f']], [[1, 2, 3, 4, 5, 6]]])(
  'reads of the keys %j are no polling loop, so a rival can come between any two',
  async ([keys]) => {
    const store = defineBackend({
      name: 'store',
      fake: () => ({ has: async (_key: unknown) => false }),
      ops: { has: { readOnly: true } },
    });
    const seen = new Set<number>();
    const scenario: Scenario = async (rig) => {
      const { api, mayFail } = await rig.use(store);
      mayFail();
      let reads = 0;
      await rig.concurrently({
        async reader() {
          for (const key of keys!) await api.has(key).then(() => reads++);
        },
        rival: () => seen.add(reads),
      });
    };
    await passes(scenario, { strategy: 'exhaustive', sameTick: false });
    expect([...seen].toSorted((a, b) => a - b)).toEqual([0, 1, 2, 3, 4, 5, 6]);
  },
);

test("a sampler lands a short actor in the tick of a long one's late steps", async () => {
  let lateLandings = 0;
  const scenario: Scenario = async (rig) => {
    let [steps, isBusy] = [0, false];
    const long = async () => {
      for (let step = 0; step < 10; step++) {
        await rig.step();
        steps++;
        isBusy = true;
        for (let tick = 0; tick < 20; tick++) await Promise.resolve();
        isBusy = false;
      }
    };
    const short = () => {
      if (isBusy && steps > 8) lateLandings++;
    };
    await rig.concurrently({ short, first: long, second: long });
  };
  await passes(scenario, { strategy: 'random', runs: 3000 });
  expect(lateLandings).toBeGreaterThan(5);
});

test('the schedule shows an immediate, and what it does, under the actor that queued it', async () => {
  const { report } = await failureOf(async (rig) => {
    await withRival(
      rig,
      () => new Promise((resolve) => setImmediate(() => resolve(rig.choose('inside', [1])))),
    );
    throw new Error('always');
  });
  expect(report).toMatch(/body +immediate runs.*\n.*body +inside = 1/);
});
