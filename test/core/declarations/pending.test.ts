import { createRig, defineBackend, type Rig } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { failureOf, passes } from '../../explore/support.ts';
import { closeFailure } from '../../support/failures.ts';

class Staging {
  #reject: ((error: Error) => void) | undefined;
  isMapping = false;
  map() {
    this.isMapping = true;
    return new Promise<void>((resolve, reject) => {
      this.#reject = reject;
      setImmediate(resolve);
    });
  }
  async copy() {}
  destroy() {
    this.#reject?.(new Error('aborted by the side'));
  }
}

const gpu = (side: object, map: object = {}) =>
  defineBackend<{ create(): Staging }>({
    name: 'gpu',
    handles: { buffer: {} },
    ops: {
      create: { opens: 'buffer', sync: true },
      map: { uses: 'this', ...map },
      copy: { uses: 'this' },
      destroy: { closes: 'this', sync: true, cancels: ['map'] },
    },
    ...side,
  });
const sides = {
  fake: () => ({ create: () => new Staging() }),
  real: () => ({ create: () => new Staging() }),
};

test.for([
  ['a stub', gpu({}), 'map was cancelled.'],
  ['a stub with its own error', gpu({}, { cancelled: () => new Error('gone') }), 'gone'],
  ['a fake', gpu(sides), 'aborted by the side'],
  ['a fake that starts at once', gpu(sides, { pacing: 'answer' }), 'aborted by the side'],
] as const)(
  'on %s, a search sees a call both finish and be cancelled',
  async ([, backend, error]) => {
    const endings = new Set<string>();
    await passes(async (rig) => {
      const buffer = (await rig.use(backend)).api.create();
      const mapping = buffer.map().then(
        () => 'mapped',
        (it: Error) => it.message,
      );
      await rig.step();
      buffer.destroy();
      endings.add(await mapping);
    });
    expect(endings).toEqual(new Set(['mapped', error]));
  },
);

test.for(['fake', 'hardware'] as const)(
  'in %s mode a release cancels only what it names',
  async (mode) => {
    const rig = createRig({ mode });
    const { api, hold } = await rig.use(gpu(sides));
    const [first, second, third] = [api.create(), api.create(), api.create()];
    const mapping = first.map();
    first.destroy();
    await expect(mapping).rejects.toThrow('aborted by the side');

    const gate = hold('map');
    const held = second.map();
    second.destroy();
    await expect(held).rejects.toMatchObject({ name: 'AbortError' });
    gate.resume();
    expect(second.isMapping).toBe(false);

    const copying = third.copy();
    expect(() => third.destroy()).toThrow('while copy was using it');
    await copying;
    expect((await closeFailure(rig)).kinds).toEqual(['release-in-use']);
  },
);

test('a cancellation that nobody handles is found', async () => {
  const backend = gpu({});
  const { kinds } = await failureOf(async (rig) => {
    const buffer = (await rig.use(backend)).api.create();
    void buffer.map();
    await rig.step();
    buffer.destroy();
  });
  expect(kinds).toEqual(['unhandled-rejection']);
});

test.for([
  ['call', false],
  ['answer', true],
  ['none', true],
] as const)(
  'with the pacing %s, a call has taken effect as it returns: %s',
  async ([pacing, has]) => {
    const backend = gpu(sides, { pacing });
    await passes(async (rig) => {
      const buffer = (await rig.use(backend)).api.create();
      const mapping = buffer.map();
      expect(buffer.isMapping).toBe(has);
      await Promise.all([mapping, rig.step()]);
      buffer.destroy();
    });
  },
);

test('a release that drains is answered after the calls that were pending', async () => {
  const backend = defineBackend<any>({
    name: 'log',
    handles: { file: {} },
    ops: {
      open: { opens: 'file', sync: true },
      write: { uses: 0, pacing: 'answer' },
      sync: { uses: 0 },
      close: { closes: 0, drains: true },
    },
  });
  const scenario = async (rig: Rig) => {
    const { api } = await rig.use(backend);
    const file = api.open();
    const order: string[] = [];
    await Promise.all(
      ['write', 'sync', 'close'].map((op) => api[op](file).then(() => order.push(op))),
    );
    expect(order.at(-1)).toBe('close');
  };
  expect((await passes(scenario)).runs).toBeGreaterThan(1);
});

test.for([
  [{ cancels: true }, 'has `cancels`, so it needs `closes`'],
  [{ closes: 0, drains: ['wirte'] }, 'wirte'],
  [{ closes: 0, cancels: 'write' }, 'must be true or a list of operations'],
  [{ callback: true, pacing: 'call' }, 'only its answer can wait'],
  [{ callback: 'last' }, 'x.ops.op.callback'],
  [{ opens: { kind: 'file', from: 0 } }, "must be 'this' or a function"],
] as const)('%j is refused', ([op, message]) => {
  const declaration = { name: 'x', handles: { file: {} }, ops: { write: {}, op } };
  expect(() => defineBackend(declaration as never)).toThrow(message);
});
