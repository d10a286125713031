import { setImmediate as turn, setTimeout as sleep } from 'node:timers/promises';
import { check, type Rig, type Scenario, transferBackend } from 'stuntrig';
import { describe, expect, test, vi } from 'vitest';
import { failureOf, passes, withRival } from './support.ts';

const STRATEGIES = ['auto', 'exhaustive', 'dpor'] as const;
const PAUSES: Record<string, (rig: Rig) => unknown> = {
  nothing: () => {},
  'rig.step': (rig) => rig.step('pause'),
  'an immediate': () => turn(),
  'a sleep': () => sleep(10),
};

/** A transfer that has been posted, and the way to ask for it and to clean up. */
async function posted(rig: Rig) {
  const { api } = await rig.use(transferBackend);
  const agents = ['x', 'y'].map((name) => api.createAgent(name));
  const [from, to] = agents.map((agent) => {
    api.createBackend(agent, 'UCX');
    return api.registerMem(agent, [new Uint8Array(1)]);
  });
  api.loadRemoteMD(agents[0], api.getLocalMD(agents[1]));
  const req = api.createXferReq(agents[0], 'write', from, to, 'y');
  api.postXferReq(agents[0], req);
  const isDone = () => api.getXferStatus(agents[0], req) === 'done';
  const close = async () => {
    await rig.idle();
    isDone();
    api.releaseXferReq(agents[0], req);
    for (const agent of agents) api.destroyAgent(agent);
  };
  return { isDone, close };
}

describe.for(STRATEGIES)('under %s, a loop that ends by itself', (strategy) => {
  test.for(Object.keys(PAUSES))('succeeds at each of its tries, pausing for %s', async (pause) => {
    const seen = new Set<number>();
    await passes(
      (rig) =>
        rig.concurrently({
          setter: () => rig.word('flag').store(1),
          async waiter() {
            let tries = 1;
            for (; tries <= 12 && !(await rig.word('flag').load()); tries++)
              await PAUSES[pause](rig);
            seen.add(tries);
          },
        }),
      { strategy, sameTick: false, runs: 20_000 },
    );
    expect(seen.size).toBe(13);
  });

  test('does so with sync calls too', async () => {
    const seen = new Set<number>();
    await passes(
      async (rig) => {
        const { isDone, close } = await posted(rig);
        let tries = 1;
        while (tries <= 32 && !isDone()) tries++;
        seen.add(tries);
        await close();
      },
      { strategy, faults: 0 },
    );
    expect(seen.size).toBe(33);
  });
});

test('a true poll widens nothing, and its cut-off is printed with its option', async () => {
  let most = 0;
  const scenario: Scenario = async (rig) => {
    const { isDone, close } = await posted(rig);
    for (let polls = 1; !isDone(); most = Math.max(most, polls++)) await rig.step('poll');
    await close();
  };
  const { runs, exhausted, summary } = await passes(scenario, { faults: 0 });
  expect(exhausted).toBe(true);
  expect(runs).toBeLessThan(40);
  expect(most).toBeLessThan(140);
  expect(summary).toContain('a poll yields after 3 equal answers (`polls`)');
  expect((await passes(scenario, { faults: 0, polls: 40 })).runs).toBeGreaterThan(40);
});

test('a poll through rig.step still sees a plain variable change between two of its tries', async () => {
  const scenario: Scenario = (rig) => {
    let phase = 0;
    return rig.concurrently({
      async watcher() {
        const isOver = () => phase >= 2;
        for (let polls = 0; !isOver(); polls++) {
          await rig.word('never').load();
          await rig.step();
          if (phase === 1 && polls > 4) throw new Error('saw the middle phase late');
        }
      },
      async mover() {
        for (; phase < 2; phase++) await rig.step('move');
      },
    });
  };
  await failureOf(scenario, { strategy: 'exhaustive', sameTick: false, runs: 20_000 });
});

describe.for(STRATEGIES)('under %s, a watchdog reaches 8 missed beats', (strategy) => {
  const BEATS: Record<string, (beat: () => void, rig: Rig, isOn: () => boolean) => unknown> = {
    interval: (beat) => setInterval(beat, 1000),
    'interval beside a faster one': (beat) => (setInterval(() => {}, 10), setInterval(beat, 1000)),
    'interval that pings': (beat, rig) => setInterval(() => (beat(), void rig.step('ping')), 1000),
    chain: function again(beat) {
      setTimeout(() => (beat(), again(beat)), 1000);
    },
    async loop(beat, _, isOn) {
      while (isOn()) await sleep(1000).then(beat);
    },
  };
  test.for(Object.keys(BEATS))('%s', async (name) => {
    const scenario: Scenario = async (rig) => {
      let [missed, isOn] = [0, true];
      BEATS[name](
        () => missed++,
        rig,
        () => isOn,
      );
      await rig.step('slow work');
      isOn = false;
      expect(missed, 'missed beats').toBeLessThan(8);
    };
    expect((await failureOf(scenario, { strategy })).report).toMatch(/missed beats/);
  });
});

test('`overtakes` lifts the bounds on timers', async () => {
  const scenario: Scenario = async (rig) => {
    let beats = 0;
    setInterval(() => beats++, 1);
    await rig.step();
    expect(beats).not.toBe(50);
  };
  const { summary, exhausted } = await passes(scenario);
  expect(exhausted).toBe(true);
  expect(summary).toContain('8 timer overtakes, 2 by one interval or loop (`overtakes`)');
  await failureOf(scenario, { overtakes: 60, strategy: 'exhaustive' });
});

test('a search whose runs were too long to vary is not complete', async () => {
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  const scenario: Scenario = async (rig) => {
    rig.choose('variant', [1, 2]);
    for (let step = 0; step < 60; step++) await rig.step();
    await withRival(rig, () => rig.step());
  };
  for (const strategy of STRATEGIES) {
    const { exhausted, summary } = await passes(scenario, { maxSteps: 100, strategy });
    expect(exhausted).toBe(false);
    expect(summary).toMatch(/not complete[^]*no choices late in a long run \(`maxSteps`\)/);
  }
  expect((await passes(scenario, { maxSteps: 200 })).exhausted).toBe(true);
  warn.mockRestore();
});

describe('a short poll beside a far deadline', () => {
  const TWO_HOURS_MS = 7_200_000;

  test('lets that deadline overtake a call, in few steps', async () => {
    let polls = 0;
    const scenario: Scenario = async (rig) => {
      let done = false;
      void rig.step('work').then(() => (done = true));
      const deadline = setTimeout(() => expect.unreachable('the deadline'), TWO_HOURS_MS);
      for (polls = 0; ; polls++) {
        if (done) break;
        await sleep(1);
      }
      clearTimeout(deadline);
    };
    expect((await failureOf(scenario)).report).toMatch(/the deadline/);
    expect(polls).toBeLessThan(2000);
  });

  test.for(['timer', 'clock'])('is no livelock when it waits for a %s', async (by) => {
    const scenario: Scenario = (rig) =>
      withRival(rig, async () => {
        let expired = false;
        const endMs = by === 'clock' ? Date.now() + TWO_HOURS_MS : 0;
        if (by === 'timer') setTimeout(() => (expired = true), TWO_HOURS_MS);
        while (by === 'timer' ? !expired : Date.now() < endMs) await sleep(1);
      });
    const { summary } = await passes(scenario, { maxSteps: 1000, runs: 3 });
    expect(summary).toMatch(/fire late on the way to a far deadline/);
  });

  test('is a livelock if it never ends, though it reads the clock', async () => {
    const endless: Scenario = async () => {
      while (Date.now() > 0) await sleep(1);
    };
    expect((await check(endless, { maxSteps: 1000 })).failure?.kinds).toEqual(['livelock']);
  });
});
