import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { compareSides, createRig, defineBackend, type SideModel, type RigFailure } from 'stuntrig';

afterEach(() => void vi.unstubAllEnvs());

interface Stacks {
  open: () => number;
  push: (stack: number, value: number) => void;
  pop: (stack: number) => Promise<number>;
  copyTo: (stack: number, bytes: Uint8Array) => void;
  close: (stack: number) => void;
}

/** The two sides number their handles differently, as a fake and a library would. */
function stacks(firstHandle: number): Stacks {
  const all = new Map<number, number[]>();
  return {
    open() {
      const handle = firstHandle + all.size;
      all.set(handle, []);
      return handle;
    },
    push: (stack, value) => void all.get(stack)!.push(value),
    async pop(stack) {
      const values = all.get(stack)!;
      if (values.length > 0) return values.pop()!;
      throw Object.assign(new Error(`stack ${stack} is empty`), { code: 'empty' });
    },
    copyTo: (stack, bytes) => bytes.set(all.get(stack)!.slice(0, bytes.length)),
    close() {},
  };
}

type Twist = (right: Stacks, side: { fakeOnly(reason: string): never }) => Partial<Stacks>;

function modelWith(twist: Twist = () => ({}), more: object = {}) {
  const backend = defineBackend<Stacks>({
    name: 'stacks',
    handles: { stack: {} },
    ops: {
      open: { sync: true, opens: 'stack' },
      push: { sync: true, uses: 0 },
      pop: { uses: 0 },
      copyTo: { sync: true, uses: 0 },
      close: { sync: true, closes: 0 },
    },
    fake: () => stacks(1),
    real(context) {
      const right = stacks(1000);
      return { ...right, ...twist(right, context) };
    },
  });
  const model: SideModel<Stacks> = {
    backend,
    actions: {
      open: (s) => s.api.open(),
      push: (s) => s.api.push(s.handle('stack'), 1 + s.below(9)),
      pop: (s) => s.api.pop(s.handle('stack')),
      close: (s) => s.api.close(s.handle('stack')),
      copyTo(s) {
        const bytes = s.value('bytes', new Uint8Array(2));
        s.api.copyTo(s.handle('stack'), bytes);
        s.read(bytes);
      },
    },
    weights: { push: 4, close: 0.3 },
    ...more,
  };
  return model;
}

const holdsThree: Twist = ({ push }) => {
  const sizes = new Map<number, number>();
  return {
    push(stack, value) {
      sizes.set(stack, (sizes.get(stack) ?? 0) + 1);
      if (sizes.get(stack)! > 3) throw Object.assign(new Error('full'), { code: 'full' });
      push(stack, value);
    },
  };
};

async function reportOf(model: SideModel<Stacks>, options = {}) {
  const failure = await compareSides(model, options).then(
    ({ summary }) => Promise.reject(new Error(summary)),
    (error: RigFailure) => error,
  );
  expect(failure.kinds, failure.message).toEqual(['disagreement']);
  return failure.message;
}

/** Runs the report's test on one side. */
async function runPasted(report: string, model: SideModel<Stacks>, mode: 'fake' | 'hardware') {
  const rig = createRig({ mode });
  const text = /^test\([^]*^\}\);$/m.exec(report)![0];
  const run = (_name: string, body: (fixtures: object) => unknown) => body({ rig });
  // oxlint-disable-next-line typescript/no-implied-eval -- the report is code, and this runs it
  const pasted = new Function('test', 'expect', 'backend', 'model', `return ${text}`);
  try {
    await pasted(run, expect, model.backend, model);
  } catch (error) {
    await rig.close().catch(() => {});
    throw error;
  }
  await rig.close();
}

test('sides that agree pass, on valid calls and invalid ones', async () => {
  const { sequences, calls, summary } = await compareSides(modelWith(), { sequences: 40 });
  const failed = Number(/of which (\d+) failed alike/.exec(summary)![1]);
  expect(sequences).toBe(40);
  expect(failed).toBeGreaterThan(20);
  expect(calls).toBeGreaterThan(3 * failed);
  expect(summary).not.toContain('Never');
});

describe('a disagreement is shrunk to a test that passes only on the real side:', () => {
  test.for<[string, Twist, number]>([
    ['a call that fails', holdsThree, 5],
    ['a result', ({ pop }) => ({ pop: async (stack) => (await pop(stack)) + 1 }), 3],
    ['a call that does not fail', ({ pop }) => ({ pop: (it) => pop(it).catch(() => 0) }), 2],
    [
      "an error's code",
      ({ pop }) => ({
        pop: (it) =>
          pop(it).catch(() => Promise.reject(Object.assign(new Error(), { code: 'none' }))),
      }),
      2,
    ],
    ['what a buffer holds', () => ({ copyTo() {} }), 5],
  ])('%s', async ([, twist, steps]) => {
    const model = modelWith(twist);
    const report = await reportOf(model);
    expect(report).toMatch(new RegExp(`^${steps} steps\\b`, 'm'));
    await runPasted(report, model, 'hardware');
    await expect(runPasted(report, model, 'fake')).rejects.toThrow(/expected|resolved|is empty/);
  });
});

test('the report says how to get the same sequence again', async () => {
  const report = await reportOf(modelWith(holdsThree), { seed: 7 });
  const [, seed, first] = /seed: (\d+), first: (\d+)/.exec(report)!.map(Number);
  expect(await reportOf(modelWith(holdsThree), { seed, first, sequences: 1 })).toBe(report);
  expect(await reportOf(modelWith(holdsThree), { seed: 8 })).not.toBe(report);
});

test('a slow real call is waited for, and one that never ends is a disagreement', async () => {
  await compareSides(
    modelWith(({ pop }) => ({ pop: (stack) => sleep(3).then(() => pop(stack)) })),
    { sequences: 5 },
  );
  const hanging = modelWith(() => ({ pop: () => new Promise(() => {}) }));
  const report = await reportOf(hanging, { patienceMs: 50, shrink: false });
  expect(report).toContain('real  had not ended');
});

test('a side that varies by itself is called that', async () => {
  let pops = 0;
  const once: Twist = ({ pop }) => ({ pop: (stack) => (pops++ === 0 ? sleep(0, -1) : pop(stack)) });
  expect(await reportOf(modelWith(once))).toContain('A second try did not show it');
});

test('a known difference is counted, and hides no other', async () => {
  const known = { 'a real stack holds three': ({ real }) => real.value?.code === 'full' };
  const agreement = await compareSides(modelWith(holdsThree, { known }), { sequences: 30 });
  expect(agreement.known['a real stack holds three']).toBeGreaterThan(0);
  expect(agreement.summary).toMatch(/A known difference ended \d+ sequences: a real stack holds/);
  const both: Twist = (right, side) => ({ ...holdsThree(right, side), copyTo() {} });
  expect(await reportOf(modelWith(both, { known }))).toContain('differ in bytes');
});

test('a view leaves out what differs by nature', async () => {
  const twist: Twist = ({ pop }) => ({ pop: async (stack) => (await pop(stack)) + 100 });
  const model = modelWith(twist, { views: { pop: (value: number) => value % 100 } });
  expect((await compareSides(model, { sequences: 20 })).calls).toBeGreaterThan(0);
});

test('the summary says what was not compared', async () => {
  const twist: Twist = (_, side) => ({ copyTo: () => side.fakeOnly('it needs a GPU') });
  const model = modelWith(twist, { weights: { push: 0 } });
  const { summary } = await compareSides(model, { sequences: 20 });
  expect(summary).toMatch(/A step that needs the fake ended \d+ sequences: it needs a GPU/);
  expect(summary).toContain('Never called: push, copyTo\nNever succeeded: pop');
});

test('a round in which nothing is called fails', async () => {
  const model = modelWith(undefined, { weights: { open: 0 } });
  await expect(compareSides(model, { sequences: 3 })).rejects.toMatchObject({ kinds: ['unfired'] });
});

test('shards share the sequences out', async () => {
  const callsOf = async (shard: string) => {
    vi.stubEnv('STUNTRIG_SHARD', shard);
    return (await compareSides(modelWith(), { sequences: 9 })).calls;
  };
  expect((await callsOf('1/2')) + (await callsOf('2/2'))).toBe(await callsOf('1/1'));
});

test('classes and their methods are compared', async () => {
  const counter = (step: number) =>
    class Counter {
      #count = 0;
      add() {
        return (this.#count += this.#count < 2 ? 1 : step);
      }
    };
  const backend = defineBackend<{ Counter: ReturnType<typeof counter> }>({
    name: 'counters',
    handles: { counter: {} },
    ops: { Counter: { opens: 'counter' }, add: { sync: true, uses: 'this' } },
    fake: () => ({ Counter: counter(1) }),
    real: () => ({ Counter: counter(2) }),
  });
  const round = compareSides({
    backend,
    setup: (s) => s.construct('Counter'),
    actions: { add: (s) => s.method(s.pick(s.live('counter')), 'add') },
  });
  await expect(round).rejects.toThrow(
    /new api.Counter\(\);[^]*expect\(counter1.add\(\)\).toEqual\(4\)/,
  );
});

test.for<[object, object, string]>([
  [{ backend: undefined }, {}, 'must be the result of defineBackend'],
  [{ backend: defineBackend({ name: 'stubs', ops: {} }) }, {}, 'stubs has no real side'],
  [{ action: {} }, {}, 'has no field "action"'],
  [{ actions: {}, weights: {} }, {}, 'at least one action'],
  [{ weights: { puhs: 1 } }, {}, 'has no field "puhs"'],
  [{ weights: { push: -1 } }, {}, 'The weight of push is -1'],
  [{ setup: async () => {} }, {}, 'cannot be async'],
  [{ setup: (s) => s.api.opne() }, {}, 'api.opne, which is no function'],
  [{ setup: (s) => s.handle('stak') }, {}, 'The handles are: stack'],
  [{ views: { open: (it) => it.a.b } }, {}, 'view of open threw'],
  [{}, { sequences: 0 }, 'sequences is 0'],
  [{}, { runs: 1 }, 'has no field "runs"'],
])('a mistake is named: %#', async ([model, options, message]) => {
  await expect(compareSides(modelWith(undefined, model), options)).rejects.toMatchObject({
    name: 'UsageError',
    message: expect.stringContaining(message),
  });
});
