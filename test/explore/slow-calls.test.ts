import { setImmediate as turn, setTimeout as sleep } from 'node:timers/promises';
import { type Scenario, transferBackend } from 'stuntrig';
import { describe, expect, test } from 'vitest';
import { failureOf, passes, withRival } from './support.ts';

const STRATEGIES = ['auto', 'exhaustive', 'dpor'] as const;

/** The deadline is looked at after the call, and not again after the pause. */
const retry =
  ({ beatMs = 0, yields = false } = {}): Scenario =>
  async (rig) => {
    let expired = false;
    const deadline = setTimeout(() => (expired = true), 1000);
    const beat = beatMs ? setInterval(() => {}, beatMs) : undefined;
    await rig.resource('job').api.create().then(rig.resource('job').api.destroy);
    if (yields) await turn();
    if (!expired) await sleep(20).then(() => expect(expired, 'expired in the pause').toBe(false));
    clearTimeout(deadline);
    clearInterval(beat);
  };

describe.for(STRATEGIES)(
  'under %s, a deadline falls in the pause after a slow call',
  (strategy) => {
    test.for([{}, { yields: true }, { beatMs: 7 }])('%j', async (shape) => {
      const { report } = await failureOf(retry(shape), { strategy, faults: 0 });
      expect(report).toMatch(/expired in the pause/);
    });
  },
);

test('the report says how long the call took, and `slowCalls: 0` turns that off', async () => {
  expect((await failureOf(retry(), { faults: 0 })).report).toMatch(/to have taken 999ms/);
  const { summary } = await passes(retry(), { faults: 0, slowCalls: 0 });
  expect(summary).toMatch(/0 slow calls \(`slowCalls`\)/);
});

test('a call never outlasts a timeout that did not fire, though that is cleared first', () =>
  passes(
    async (rig) => {
      const startMs = Date.now();
      const outer = setTimeout(() => {}, 60_000);
      let timedOut = false;
      const timeout = setTimeout(() => (timedOut = true), 100);
      await rig.step('work');
      clearTimeout(timeout);
      if (!timedOut) expect(Date.now() - startMs).toBeLessThan(100);
      clearTimeout(outer);
    },
    { strict: true },
  ));

test('time that nobody looks at adds no run', async () => {
  const scenario: Scenario = async (rig) => {
    const timeout = setTimeout(() => {}, 100);
    await withRival(rig, () => rig.step());
    clearTimeout(timeout);
  };
  const [slow, instant] = [await passes(scenario), await passes(scenario, { slowCalls: 0 })];
  expect(slow).toMatchObject({ runs: instant.runs, exhausted: true });
});

describe('a lease with no timer', () => {
  const leased =
    (work: Scenario, leaseMs = 30_000): Scenario =>
    (rig) =>
      withRival(rig, async () => {
        const endMs = Date.now() + leaseMs;
        await work(rig);
        expect(Date.now(), 'the lease').toBeLessThan(endMs);
      });
  const call: Scenario = (rig) => rig.step('renew');

  test.for([100, 30_000, 480_000, 86_400_000])('of %d ms expires under strict', async (leaseMs) => {
    expect((await failureOf(leased(call, leaseMs), { strict: true })).report).toMatch(/the lease/);
  });

  test('expires over a sync call, and beside housekeeping', async () => {
    const sync: Scenario = async (rig) => {
      const { api } = await rig.use(transferBackend);
      api.destroyAgent(api.createAgent('a'));
    };
    const housekeeping: Scenario = (rig) => (setInterval(() => {}, 1), call(rig));
    for (const work of [sync, housekeeping]) {
      const { report } = await failureOf(leased(work, 3_600_000), { strict: true, faults: 0 });
      expect(report).toMatch(/the lease/);
    }
  });

  test('expires although a word is read between the call and the look at the clock', async () => {
    const work: Scenario = (rig) => rig.step('renew').then(() => rig.word('w').load());
    expect((await failureOf(leased(work), { strict: true })).report).toMatch(/the lease/);
  });

  test('holds without strict, which the summary says, and within withoutFaults', async () => {
    expect((await passes(leased(call))).summary).toMatch(/`strict` adds: jumps of the clock/);
    await passes((rig) => rig.withoutFaults(() => leased(call)(rig)), { strict: true });
  });
});

describe.for<[string, (look: () => void, isOver: () => boolean) => unknown]>([
  ['an interval', (look) => setInterval(look, 1000)],
  [
    'a loop that sleeps',
    async (look, isOver) => {
      while (!isOver()) await sleep(100).then(look);
    },
  ],
])('a reaper in %s', ([, repeat]) => {
  const reaping =
    (sparesBusy: boolean): Scenario =>
    async (rig) => {
      let [isBusy, usedMs] = [true, Date.now()];
      const reap = () => {
        if (sparesBusy && isBusy) return;
        expect(isBusy && Date.now() - usedMs > 300_000, 'reaped in use').toBe(false);
      };
      repeat(reap, () => !isBusy);
      await rig.step('work');
      [isBusy, usedMs] = [false, Date.now()];
    };

  test.for(STRATEGIES)('sees a call outlast its limit, under %s', async (strategy) => {
    const options = { strategy, strict: true };
    expect((await failureOf(reaping(false), options)).report).toMatch(/reaped in use/);
    await passes(reaping(true), options);
  });
});

test('an interval is on time while no call is pending', () =>
  passes(
    async (rig) => {
      const startMs = Date.now();
      const beat = setInterval(() => expect(Date.now() - startMs).toBeLessThan(1000), 10);
      await withRival(rig, () => rig.word('w').load());
      clearInterval(beat);
    },
    { strict: true },
  ));

test.for(STRATEGIES)(
  "under %s, one actor's slow call expires another's lease",
  async (strategy) => {
    const scenario: Scenario = async (rig) => {
      const { api } = rig.resource('job');
      const endMs = Date.now() + 30_000;
      await rig.concurrently({
        holder: () => expect(Date.now(), 'the lease').toBeLessThan(endMs),
        worker: () => api.create().then(api.destroy),
      });
    };
    const { report } = await failureOf(scenario, { strategy, strict: true, faults: 0 });
    expect(report).toMatch(/the lease/);
  },
);
