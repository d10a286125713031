/** Easy mistakes in a test or a declaration, which must not end in a pass. */
import assert, { AssertionError } from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import { runInNewContext } from 'node:vm';
import {
  check,
  createRig,
  defineBackend,
  InjectedFault,
  type Rig,
  sessionBackend,
  transferBackend,
  UsageError,
} from 'stuntrig';
import { describe, expect, test, vi } from 'vitest';
import { failureOf, never, passes, withRival } from '../explore/support.ts';
import { closeFailure, swallow } from '../support/failures.ts';

describe('mayReject', () => {
  async function covers(entry: any, error: unknown): Promise<boolean> {
    await using rig = createRig();
    const joined = rig.concurrently({ a: () => Promise.reject(error) }, { mayReject: [entry] });
    return await joined.then(Boolean, () => false);
  }
  function thrownBy(work: () => void): unknown {
    try {
      return work();
    } catch (error) {
      return error;
    }
  }
  function OldStyle(this: any, message: unknown): any {
    if (!(this instanceof OldStyle)) return new (OldStyle as any)(message);
    Object.assign(this, { message });
  }
  const late = new Error('too late');
  const injected = new InjectedFault('op', 'failed');

  test.for<[string, unknown, unknown, boolean]>([
    ['a pattern', /late$/g, late, true],
    ['another pattern', /early/, late, false],
    ['a predicate', (error) => error === late, late, true],
    [
      'a `function` predicate',
      function (error) {
        return error.message.match(/late/);
      },
      late,
      true,
    ],
    ['a predicate that throws', (error) => error.cause.code, late, false],
    ['an async predicate', async () => false, late, false],
    ['an old-style class', OldStyle, new (OldStyle as any)('x'), true],
    ['another old-style class', OldStyle, late, false],
    ["another realm's class", runInNewContext('RangeError'), late, false],
    ["another realm's error", Error, runInNewContext('new RangeError()'), true],
    ['a cause', InjectedFault, new Error('', { cause: new AggregateError([injected]) }), true],
    ['no such cause', InjectedFault, new Error('', { cause: late }), false],
    ['an assertion, by name', AssertionError, thrownBy(() => assert.ok(false)), true],
    ['a UsageError, by name', UsageError, new UsageError('x'), true],
  ])('%s', async ([, entry, error, expected]) => {
    expect(await covers(entry, error)).toBe(expected);
  });

  test.for<[string, unknown]>([
    ['node:assert', thrownBy(() => assert.equal(1, 2))],
    ['Vitest', thrownBy(() => expect(1).toBe(2))],
    ['Jest', Object.assign(new Error('x'), { matcherResult: { pass: false } })],
    ['a misspelt matcher', thrownBy(() => (expect(1) as any).toBeee(1))],
    ['a matcher that needs a number', thrownBy(() => expect(undefined).toBeGreaterThan(1))],
    [
      'a snapshot',
      Object.assign(new Error('Snapshot `a 1` mismatched'), { actual: 1, expected: 2 }),
    ],
    ['vi.waitUntil', new Error('Timed out in waitUntil!')],
    ['the kit', new UsageError('x')],
  ])('nothing broad covers a complaint of %s', async ([, error]) => {
    for (const entry of [Error, Object, /./, () => true]) {
      expect(await covers(entry, error)).toBe(false);
      expect(await covers(entry, new Error('wrapped', { cause: error }))).toBe(false);
    }
    expect(await covers(InjectedFault, new AggregateError([injected, error]))).toBe(false);
  });

  const declared = defineBackend<any>({
    name: 'declared',
    ops: { load: { faults: { oom: { error: () => new RangeError('out of memory') } } } },
  });
  test.for<[string, (rig: Rig) => Promise<unknown>]>([
    ['a declared error', async (rig) => (await rig.use(declared)).api.load()],
    [
      'transfer',
      async (rig) => {
        const { api } = await rig.use(transferBackend);
        api.destroyAgent(api.createAgent('a'));
      },
    ],
    [
      'a fault inside a session host',
      async (rig) => {
        const { api, mayFail } = await rig.use(sessionBackend);
        mayFail('start');
        await api.stop(await api.start({ agentName: 'helper' }));
      },
    ],
  ])('InjectedFault covers %s', async ([, body]) => {
    let rejections = 0;
    await passes(
      async (rig) => {
        const { a } = await rig.concurrently(
          { a: () => body(rig) },
          { mayReject: [InjectedFault] },
        );
        if (a.status === 'rejected') rejections++;
      },
      { runs: 30 },
    );
    expect(rejections).toBeGreaterThan(0);
  });
});

describe('another rig inside a search', () => {
  test.for<[string, (outer: Rig, conn: any) => unknown]>([
    ['create', (_outer, conn) => conn.api.create()],
    ['fail', (_outer, conn) => conn.fail('use')],
    ['rig.step', (outer) => outer.step()],
    ['rig.concurrently', (outer) => outer.concurrently({})],
    ['createRig', () => createRig()],
  ])('%s ends the search, although it is caught', async ([name, call]) => {
    await using outer = createRig();
    const conn = outer.resource('conn');
    const searching = check((rig) =>
      withRival(rig, () => swallow((async () => call(outer, conn))())),
    );
    await expect(searching).rejects.toThrow(new RegExp(`^${name} was.*Use the scenario's rig`));
  });

  test('a stand-in of an earlier run is named', async () => {
    let kept;
    const scenario = (rig: Rig) => {
      const { api } = (kept ??= rig.resource('conn'));
      return withRival(rig, () => swallow(api.create().then(api.destroy)));
    };
    await expect(check(scenario)).rejects.toThrow('the rig of an earlier run');
  });

  test('a plain test beside the search is not disturbed', async () => {
    await using plain = createRig();
    const { api, calls } = plain.resource('conn');
    const searching = passes((rig) => withRival(rig, rig.word('w').load), { strategy: 'random' });
    const search = { isOver: false };
    void searching.finally(() => (search.isOver = true));
    while (!search.isOver) {
      await api.destroy(await api.create());
      await new Promise(setImmediate);
    }
    await searching;
    expect(calls().length).toBeGreaterThan(4);
  });
});

describe('an unfinished actor', () => {
  const start = (rig: Rig) => rig.concurrently({ quick() {}, slow: () => sleep(50) });

  test('is named when nothing waits for it', async () => {
    const { report } = await failureOf((rig) => void start(rig));
    expect(report).toContain(
      'unfinished-actor: the scenario returned while actors quick, slow were running',
    );
  });

  test('counts although it would end soon after the scenario', async () => {
    const { kinds } = await failureOf((rig) => void withRival(rig, () => rig.step()));
    expect(kinds).toEqual(['unfinished-actor']);
  });

  test('that lost a race counts only under strict', async () => {
    const scenario = (rig: Rig) => Promise.race([withRival(rig, never), sleep(5)]);
    const { summary } = await passes(scenario, { strict: false });
    expect(summary).toContain('`strict` adds: actors that never finish');
    expect((await failureOf(scenario, { strict: true })).kinds).toEqual(['unfinished-actor']);
  });

  test('fails a plain test', async () => {
    const rig = createRig();
    void withRival(rig, never);
    expect((await closeFailure(rig)).message).toContain('the test ended while actor body was');
  });
});

describe('a method that no handle has', () => {
  const declaring = (method: string) =>
    defineBackend<any>({
      name: 'gpu',
      handles: { device: {}, queue: {} },
      ops: {
        device: { opens: 'device', sync: true },
        queue: { opens: 'queue', sync: true },
        [method]: { uses: 'this' },
      } as any,
      fake: () => ({ device: () => ({}), queue: () => ({ submit() {} }) }),
    });
  async function open(backend, kinds: string[], strict = false) {
    await using rig = createRig({ strict, allow: [{ kind: 'leak' }] });
    const { api } = await rig.use<any, any, any>(backend);
    for (const kind of kinds) api[kind]();
  }

  test.for<[string, string[], string[]]>([
    ['submit', ['device'], []],
    ['submit', ['device', 'queue'], []],
    ['sumbit', ['queue'], [expect.stringContaining('Did you mean submit?')]],
    ['device.submit', ['device'], [expect.stringContaining('no handle had it')]],
  ])('%s, with %j open, warns at most once', async ([method, kinds, warnings]) => {
    using warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    const backend = declaring(method);
    await open(backend, kinds);
    await open(backend, kinds);
    expect(warn.mock.calls.map(([message]) => message)).toEqual(warnings);
  });

  test('is an error under strict, if it is a slip', async () => {
    using warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    await expect(open(declaring('queue.sumbit'), ['queue'], true)).rejects.toThrow(UsageError);
    expect(warn).toHaveBeenCalledOnce();
  });
});

describe.for<[string, (work: Promise<unknown>) => any]>([
  ["another realm's promise", (work) => runInNewContext('Promise').resolve(work)],
  // oxlint-disable-next-line unicorn/no-thenable -- a thenable is what is tested
  ['a thenable', (work) => ({ then: (yes, no) => void work.then(yes, no) })],
])('%s is awaited', ([, foreign]) => {
  test('from a cleanup', async () => {
    const rig = createRig();
    rig.onClose(() => foreign(sleep(1).then(() => Promise.reject(new Error('late')))));
    expect((await closeFailure(rig)).kinds).toEqual(['cleanup']);
  });

  test.for(['fake', 'hardware'] as const)('from a side, in %s mode', async (mode) => {
    await using rig = createRig({ mode });
    const make = () => foreign(Promise.resolve({ get: () => foreign(Promise.resolve(7)) }));
    const { api } = await rig.use(
      defineBackend<any>({ name: 'lib', ops: { get: {} }, fake: make, real: make }),
    );
    expect(await api.get()).toBe(7);
  });

  test('from a stub', async () => {
    const rig = createRig();
    const ops = { open: { opens: 'file', fake: () => foreign(Promise.resolve()) } };
    const { api } = await rig.use(defineBackend<any>({ name: 'lib', handles: { file: {} }, ops }));
    expect(await api.open()).toMatchObject({ kind: 'file' });
    expect((await closeFailure(rig)).kinds).toEqual(['leak']);
  });
});
