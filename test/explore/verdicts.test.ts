import { setTimeout as sleep } from 'node:timers/promises';
import { check, explore, InjectedFault, RigFailure, type Scenario } from 'stuntrig';
import { describe, expect, test } from 'vitest';
import { failureOf, passes, withRival } from './support.ts';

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
  };

  test.for(Object.keys(misuses))('finds %s', async (kind) => {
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
});
