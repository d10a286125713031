import { createRig, defineBackend } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { describe } from 'vitest';
import { closeFailure } from '../support/failures.ts';

class Context {
  #tokens = 0;
  async decode() {
    return ++this.#tokens;
  }
  get tokens() {
    return this.#tokens;
  }
  async dispose() {
    await Promise.resolve();
    await this.decode();
  }
  async [Symbol.asyncDispose]() {
    await this.dispose();
  }
}

class Model {
  static readonly formats = ['gguf'];
  readonly #path: string;
  constructor(path: string) {
    this.#path = path;
  }
  async newContext() {
    return new Context();
  }
  path() {
    return this.#path;
  }
  dispose() {}
}

class Binding {
  #loads = 0;
  readonly Model = Model;
  async load(path: string) {
    this.#loads++;
    return new Model(path);
  }
  pathOf(model: Model) {
    return model.path();
  }
  get loads() {
    return this.#loads;
  }
  describe() {
    return `${this.#loads} loads`;
  }
}

const declaration = {
  name: 'llm',
  handles: { model: {}, ctx: { parent: 'model' } },
  ops: {
    load: { opens: 'model' },
    Model: { opens: 'model', sync: true },
    pathOf: { uses: 0, sync: true },
    newContext: { opens: 'ctx', uses: 'this' },
    decode: { uses: 'this' },
    'ctx.dispose': { closes: 'this' },
    'model.dispose': { closes: 'this', sync: true },
  },
} as const;
const llm = defineBackend<Binding>({ ...declaration, real: () => new Binding() });

describe('over a real binding', () => {
  test('objects keep their class, private fields and `this`', async () => {
    await using rig = createRig({ mode: 'hardware' });
    const { api, calls } = await rig.use(llm);
    // oxlint-disable-next-line typescript/no-misused-spread -- spreading is what is tested
    const model = await { ...api }.load('a.gguf');
    expect(model).toBeInstanceOf(Model);
    expect([api.pathOf(model), api.loads, api.describe()]).toEqual(['a.gguf', 1, '1 loads']);
    {
      await using ctx = await model.newContext();
      expect([await ctx.decode(), ctx.tokens]).toEqual([1, 1]);
    }
    model.dispose();
    expect(calls().map(({ op, on }) => [op, on])).toEqual([
      ['load', undefined],
      ['pathOf', undefined],
      ['newContext', 'model#1'],
      ['decode', 'ctx#1'],
      ['ctx.dispose', 'ctx#1'],
      ['model.dispose', 'model#1'],
    ]);
  });

  test('a constructor opens a handle, and can be subclassed', async () => {
    const rig = createRig({ mode: 'hardware' });
    const { api } = await rig.use(llm);
    class Tuned extends api.Model {}
    const [plain, tuned] = [new api.Model('a'), new Tuned('b')];
    expect([plain instanceof api.Model, tuned instanceof Tuned]).toEqual([true, true]);
    expect(api.Model.formats).toEqual(['gguf']);
    plain.dispose();
    expect((await closeFailure(rig)).message).toContain('model#2 was never released');
  });

  test('methods can be failed, and misuse never reaches the binding', async () => {
    const rig = createRig({ mode: 'hardware' });
    const { api, fail } = await rig.use(llm);
    const model = await api.load('a');
    const ctx = await model.newContext();
    fail('decode');
    await expect(ctx.decode()).rejects.toThrow('injected fault');
    await ctx.dispose();
    await expect(ctx.decode()).rejects.toThrow('use-after-release');
    expect(ctx.tokens).toBe(1);
    model.dispose();
    expect((await closeFailure(rig)).kinds).toEqual(['use-after-release']);
  });

  test('a frozen handle is tracked too, and the binding gets its own object back', async ({
    rig,
  }) => {
    const raw = Object.freeze({ size: 3, close: () => {} });
    const { api } = await rig.use(
      defineBackend({
        name: 'frozen',
        handles: { file: {} },
        fake: () => ({ open: () => raw, isMine: (file: object) => file === raw }),
        ops: {
          open: { opens: 'file', sync: true },
          isMine: { uses: 0, sync: true },
          close: { closes: 'this', sync: true },
        },
      }),
    );
    const file = api.open();
    expect([file.size, api.isMine(file)]).toEqual([3, true]);
    file.close();
  });

  test('a leaked handle is cleaned up, children first', async () => {
    const cleaned: string[] = [];
    const cleanup = (_api, handle) => {
      cleaned.push(handle.constructor.name);
      return handle.dispose();
    };
    const handles = { model: { cleanup }, ctx: { parent: 'model', cleanup } };
    const rig = createRig({ mode: 'hardware' });
    const { api } = await rig.use(
      defineBackend<Binding>({ ...declaration, handles, real: () => new Binding() }),
    );
    const model = await api.load('a');
    const ctx = await model.newContext();
    expect((await closeFailure(rig)).kinds).toEqual(['leak']);
    expect([cleaned, ctx.tokens, model.path()]).toEqual([['Context', 'Model'], 1, 'a']);
  });
});

test('stubs have the declared methods, and need no binding', async ({ rig }) => {
  const { api } = await rig.use(
    defineBackend<Binding>({
      ...declaration,
      ops: { ...declaration.ops, decode: { uses: 'this', fake: () => 7 } },
      real: () => Promise.reject(new Error('not installed')),
    }),
  );
  const model = new api.Model('a');
  const ctx = await model.newContext();
  expect(await ctx.decode()).toBe(7);
  await ctx.dispose();
  expect(model.dispose()).toBeUndefined();
});

describe('integer handles', () => {
  const lowestFree = (open: Set<number>) => {
    let id = 0;
    while (open.has(id)) id++;
    open.add(id);
    return id;
  };
  const files = defineBackend({
    name: 'files',
    handles: { fd: {}, map: { parent: 'fd' } },
    fake: () => {
      const [fds, maps] = [new Set<number>(), new Set<number>()];
      return {
        open: (path: string) => (path === 'missing' ? -1 : lowestFree(fds)),
        close: (fd: number) => (fds.delete(fd) ? 0 : -1),
        map: (_fd: number) => ({ id: lowestFree(maps) }),
        unmap: (id: number) => void maps.delete(id),
        stat: (_either: number) => 0,
      };
    },
    ops: {
      open: { sync: true, opens: 'fd', failed: (fd) => fd < 0 },
      close: { sync: true, closes: { fd: 0 } },
      map: { sync: true, opens: { kind: 'map', from: ({ id }) => id }, uses: 0 },
      unmap: { sync: true, closes: { map: 0 } },
      stat: { sync: true, uses: 0 },
    },
  });

  test('a reissued integer is a new handle, and a failure code is none', async () => {
    const rig = createRig();
    const { api } = await rig.use(files);
    api.close(api.open('a'));
    expect([api.open('missing'), api.open('b')]).toEqual([-1, 0]);
    const { message } = await closeFailure(rig);
    expect(message).toMatch(/^leak: fd#2 was never released\n/);
  });

  test('each kind has numbers of its own, and an ambiguous one is named', async ({ rig }) => {
    const { api } = await rig.use(files);
    const fd = api.open('a');
    const maps = [api.map(fd).id, api.map(fd).id];
    expect(() => api.stat(0)).toThrow('0 is both fd#1 and map#1');
    for (const id of maps) api.unmap(id);
    api.close(fd);
  });
});

test.for([
  [{ ops: {} }, 'needs a `name`'],
  [{ name: 'x', ops: { a: { open: 'h' } } }, 'x.ops.a has no field "open"'],
  [{ name: 'x', ops: { a: { opens: 'h' } } }, 'names the handle kind "h", but `handles` has none'],
  [{ name: 'x', ops: { a: { uses: 'first' } } }, "must be an argument's position"],
  [
    { name: 'x', handles: { p: {}, c: { parent: 'p' } }, ops: { a: { opens: 'c' } } },
    'where its p is',
  ],
  [{ name: 'x', ops: { a: { sync: true, faults: { f: { hangs: true } } } } }, 'cannot hang'],
  [
    { name: 'x', ops: { a: { closes: 0, faults: { f: { leaves: 'live', when: 'after' } } } } },
    'contradicts',
  ],
])('a wrong declaration is named: %j', ([wrong, message]: any) => {
  expect(() => defineBackend(wrong)).toThrow(message);
});

test('a binding that lacks a declared function is named', async ({ rig }) => {
  const backend = defineBackend<any>({ name: 'x', ops: { gone: {} }, fake: () => ({}) });
  await expect(rig.use(backend)).rejects.toThrow('x declares gone, but its binding has no such');
});
