import { AsyncResource } from 'node:async_hooks';
import { execFile } from 'node:child_process';
import { pbkdf2 } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { check, explore, InjectedFault, RigFailure, type Scenario } from 'stuntrig';
import { describe, expect, test } from 'vitest';
import { lineHere } from '../support/failures.ts';
import { failureOf, never, passes, withRival } from './support.ts';

const savedSetTimeout = setTimeout;
const savedSetImmediate = setImmediate;

describe('the ledger', () => {
  const misuses: Record<string, Scenario> = {
    async leak(rig) {
      const { api } = rig.resource('conn');
      const conn = await api.create().catch(() => undefined);
      if (conn)
        await api
          .use(conn)
          .then(() => api.destroy(conn), Boolean)
          .catch(Boolean);
    },
    async 'double-release'(rig) {
      const { api, mayFail } = rig.resource('conn');
      mayFail('destroy');
      const conn = await api.create();
      await api.destroy(conn).catch(() => api.destroy(conn).catch(Boolean));
    },
    async 'release-in-use'(rig) {
      const { api, mayFail } = rig.resource('conn');
      mayFail();
      const conn = await api.create();
      let open = true;
      await rig.concurrently({
        user: () => open && api.use(conn),
        closer: () => ((open = false), api.destroy(conn)),
      });
    },
    async 'use-after-release'(rig) {
      const { api, mayFail } = rig.resource('conn');
      mayFail();
      const conn = await api.create();
      let using;
      await rig.concurrently(
        {
          user: () => (using = api.use(conn)),
          closer: async () => ((await using!) as unknown, api.destroy(conn)),
        },
        { mayReject: [] },
      );
    },
  };

  test.for(['leak', 'double-release', 'release-in-use'])('finds %s', async (kind) => {
    expect((await failureOf(misuses[kind]!)).kinds).toEqual([kind]);
  });

  test('judges after pending steps have finished, and injects no fault into them', () =>
    passes(async (rig) => {
      const { api, mayFail } = rig.resource('conn');
      mayFail('destroy:refused');
      await withRival(rig, () => {});
      void api.create().then((conn) => api.destroy(conn));
    }));

  test('an expected finding is judged over the whole search', async () => {
    const leaksOnFault: Scenario = (rig) => (rig.ledger.expect('leak'), misuses.leak!(rig));
    await passes(leaksOnFault);
    const failure = await failureOf((rig) => (rig.ledger.expect('leak'), withRival(rig, Boolean)));
    expect(failure.kinds).toEqual(['unfired']);
  });
});

describe('rejections', () => {
  test('an actor may reject only with a class of mayReject', async () => {
    const scenario =
      (mayReject: (new (...args: never[]) => Error)[]): Scenario =>
      (rig) =>
        rig.concurrently({ a: () => Promise.reject(new RangeError('no')), b() {} }, { mayReject });
    await passes(scenario([RangeError]));
    expect((await failureOf(scenario([InjectedFault]))).report).toMatch(
      /^assertion: RangeError: no/,
    );
  });

  test('an unhandled one fails the run that made it', async () => {
    let runs = 0;
    const { failure } = await check(
      (rig) => {
        runs++;
        if (rig.choose('reject', [false, false, true])) void Promise.reject(new Error('stray'));
      },
      { strategy: 'exhaustive' },
    );
    expect(failure).toMatchObject({ kinds: ['unhandled-rejection'], run: 3 });
    expect(runs).toBeGreaterThanOrEqual(3);
  });

  test('one that is handled a step later is still unhandled, as in Node', async () => {
    const failure = await failureOf(async (rig) => {
      const early = Promise.reject(new Error('early'));
      await withRival(rig, () => rig.step());
      await early.catch(Boolean);
    });
    expect(failure.kinds).toEqual(['unhandled-rejection']);
  });

  test.for<[string, (fail: () => never) => unknown]>([
    ['a timer', (fail) => (setTimeout(fail, 5), sleep(10))],
    ['an immediate', (fail) => setImmediate(fail)],
    ['a tick', (fail) => process.nextTick(fail)],
    ['a microtask', (fail) => queueMicrotask(fail)],
  ])('a throw from %s is a failure', async ([, start]) => {
    const failure = await failureOf((rig) =>
      withRival(rig, () =>
        start(() => {
          throw new Error('thrown aside');
        }),
      ),
    );
    expect(failure.report).toMatch(/^assertion: thrown aside/);
  });

  test('explore throws what check returns', async () => {
    const error = await explore(misusesLeak).catch((thrown: unknown) => thrown);
    expect(error).toBeInstanceOf(RigFailure);
    expect(error).toMatchObject({
      kinds: ['leak'],
      message: (await failureOf(misusesLeak)).report,
    });
  });
});

const misusesLeak: Scenario = (rig) =>
  withRival(rig, () => rig.resource('conn').api.create().catch(Boolean));

describe('hangs', () => {
  test('a deadlock names each stuck actor, its last call and its handles', async () => {
    const line = lineHere(4);
    const failure = await failureOf((rig) => {
      const { api, mayFail } = rig.resource('conn');
      mayFail();
      return rig.concurrently({ holder: () => api.create().then(never), done() {}, idle: never });
    });
    expect(failure.kinds).toEqual(['deadlock']);
    expect(failure.report).toMatch(
      new RegExp(`stuck: holder .*${line}.*create\\(\\).*holds conn#1`),
    );
    expect(failure.report).toMatch(/stuck: idle/);
    expect(failure.report).not.toMatch(/stuck: done/);
  });

  test.for<[string, () => void]>([
    ['an interval', () => void setInterval(() => {}, 1000)],
    ['an unreferenced interval', () => void setInterval(() => {}, 1).unref()],
    [
      'a timer that sets itself again',
      function again() {
        setTimeout(again, 1000).unref();
      },
    ],
  ])('%s neither hides a deadlock nor keeps a run alive', async ([, housekeep]) => {
    const failure = await failureOf((rig) => (housekeep(), withRival(rig, never)));
    expect(failure.kinds).toEqual(['deadlock']);
    expect(failure.steps).toBeLessThan(5);
    await passes((rig) => (housekeep(), withRival(rig, () => rig.step())));
  });

  test('a long timeout arrives although a short interval runs', () =>
    passes(
      async (rig) => {
        const heartbeat = setInterval(() => {}, 10);
        await withRival(rig, () => sleep(600_000));
        clearInterval(heartbeat);
      },
      { runs: 3 },
    ));

  const loops: [string, Scenario][] = [
    [
      'polls a word',
      async (rig) => {
        while ((await rig.word('flag').load()) === 0);
      },
    ],
    [
      'steps',
      async (rig) => {
        for (;;) await rig.step('again');
      },
    ],
    [
      'sleeps',
      async () => {
        for (;;) await sleep(10);
      },
    ],
    [
      'yields',
      async () => {
        for (;;) await new Promise((resolve) => setImmediate(resolve));
      },
    ],
    [
      'idles',
      async (rig) => {
        for (;;) await rig.idle();
      },
    ],
    [
      'ticks',
      async () => {
        for (;;) await new Promise((resolve) => process.nextTick(resolve));
      },
    ],
  ];
  test.for(loops)('a task that %s for ever is a livelock', async ([, loop]) => {
    const failure = await failureOf((rig) => withRival(rig, () => loop(rig)), { maxSteps: 2000 });
    expect(failure.kinds).toEqual(['livelock']);
    expect(failure.steps).toBeLessThan(10);
  });

  test.for(['exhaustive', 'dpor', 'auto'] as const)(
    '%s finishes a loop that polls',
    async (strategy) => {
      const result = await passes(
        (rig) => {
          const flag = rig.word('flag');
          return rig.concurrently({
            async waiter() {
              while ((await flag.load()) === 0);
            },
            setter: () => flag.store(1),
          });
        },
        { strategy, sameTick: false },
      );
      expect(result.exhausted).toBe(true);
    },
  );

  test('a poller that gives up is not held back', async () => {
    const failure = await failureOf(
      (rig) => {
        const flag = rig.word('flag');
        return rig.concurrently({
          async waiter() {
            for (let tries = 0; tries < 20; tries++) if ((await flag.load()) === 1) return;
            throw new Error('gave up');
          },
          setter: () => flag.store(1),
        });
      },
      { strategy: 'exhaustive', sameTick: false },
    );
    expect(failure.report).toMatch(/gave up/);
  });

  test.for(['random', 'pct', 'auto'] as const)(
    '%s is fair to a loop on a plain variable',
    (strategy) =>
      passes(
        (rig) => {
          let done = false;
          return rig.concurrently({
            async waiter() {
              for (;;) {
                if (done) return;
                await rig.step('wait');
              }
            },
            setter: () => (done = true),
          });
        },
        { strategy, runs: 30 },
      ),
  );
});

describe('escapes', () => {
  test.for<[string, () => Promise<unknown>]>([
    ['a file system request', () => readFile(import.meta.filename)],
    ['a child process', () => promisify(execFile)('true')],
    ['a zlib stream', () => promisify(gzip)('text')],
    ['an asynchronous crypto job', () => promisify(pbkdf2)('a', 'b', 1, 8, 'sha256')],
    ['a real timer', () => new Promise((resolve) => savedSetTimeout(resolve, 1))],
  ])('%s is named', async ([what, start]) => {
    const failure = await failureOf((rig) => withRival(rig, start));
    expect(failure.kinds).toEqual(['escape']);
    expect(failure.report).toContain(what);
    expect(failure.report).toMatch(/started .*verdicts\.test\.ts/);
  });

  test('one that only a late run makes, and nobody awaits, is seen', async () => {
    const values = Array.from({ length: 300 }, (_, value) => value);
    const failure = await failureOf(
      (rig) => {
        if (rig.choose('value', values) === 277) void readFile(import.meta.filename);
      },
      { strategy: 'exhaustive' },
    );
    expect(failure.kinds).toEqual(['escape']);
  });

  test('a promise that something real settles later is no deadlock', async () => {
    const failure = await failureOf((rig) =>
      withRival(rig, () => WebAssembly.compile(Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0))),
    );
    expect(failure.kinds).toEqual(['escape']);
  });

  test('async resources, saved immediates and logging are none', () =>
    passes((rig) =>
      withRival(rig, async () => {
        new AsyncResource('TASK').runInAsyncScope(() => {});
        await new Promise((resolve) => savedSetImmediate(resolve));
        process.stdout.write('');
      }),
    ));
});

describe('nondeterminism', () => {
  test.for(['auto', 'random', 'exhaustive', 'dpor'] as const)(
    '%s sees state that outlives a run',
    async (strategy) => {
      let runs = 0;
      const failure = await failureOf(
        (rig) => {
          const name = `word ${runs++ % 2}`;
          return rig.concurrently({
            a: async () => (runs % 2 === 0 && (await rig.step('extra')), rig.word(name).add(1)),
            b: () => rig.word(name).add(1),
          });
        },
        { strategy },
      );
      expect(failure.kinds).toEqual(['nondeterminism']);
    },
  );

  test('a failure that does not repeat is not passed off as one that does', async () => {
    let runs = 0;
    const failure = await failureOf((rig) => withRival(rig, () => expect(++runs).not.toBe(1)));
    expect(failure.kinds).toContain('nondeterminism');
  });
});

describe('a pass that proves nothing', () => {
  test('no run offered a choice', async () => {
    expect((await failureOf((rig) => rig.step())).kinds).toEqual(['no-choice']);
  });

  test('an armed fault must fire in some run, not in each', async () => {
    const scenario =
      (uses: boolean[]): Scenario =>
      async (rig) => {
        const { api, fail, mayFail } = rig.resource('conn');
        mayFail();
        fail('create');
        if (rig.choose('uses', uses)) await api.create().catch(Boolean);
      };
    await passes(scenario([false, true]));
    const failure = await failureOf(scenario([false, false]));
    expect(failure.kinds).toEqual(['unfired']);
    expect(failure.report).toMatch(/armed .*verdicts\.test\.ts/);
  });

  test('the summary lists the faults that never fired', async () => {
    const { summary } = await passes((rig) => (rig.resource('conn'), withRival(rig, Boolean)));
    expect(summary).toMatch(/complete within its bounds/);
    expect(summary).toMatch(
      /never fired: conn.create:failed, conn.use:failed, conn.destroy:failed/,
    );
  });
});
