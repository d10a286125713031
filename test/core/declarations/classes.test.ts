import { createRig, defineBackend, type Rig } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { describe, expectTypeOf } from 'vitest';
import { failureOf, passes } from '../../explore/support.ts';
import { closeFailure } from '../../support/failures.ts';

describe('a class as a stub', () => {
  const llm = (Context: object = {}) =>
    defineBackend<any>({
      name: 'llm',
      handles: { context: {} },
      ops: {
        Context: { opens: 'context', ...Context },
        decode: { uses: 'this', fake: () => 1 },
        free: { closes: 'this' },
      },
    });

  test('can be constructed, extended and patched, afresh in each rig', async ({ rig }) => {
    const backend = llm();
    const { api, calls } = await rig.use(backend);
    api.Context.prototype.twice = async function () {
      return (await this.decode()) + (await this.decode());
    };
    class Mine extends api.Context {}
    for (const context of [new api.Context(), new Mine()]) {
      expect(context).toBeInstanceOf(api.Context);
      expect(await context.twice()).toBe(2);
      await context.free();
    }
    expect(calls('free').map((it) => it.on)).toEqual(['context#1', 'context#2']);
    await using other = createRig();
    expect((await other.use(backend)).api.Context.prototype.twice).toBeUndefined();
  });

  test("may be the operation's own fake, whose gaps are stubs", async ({ rig }) => {
    const fake = class {
      size = 512;
    };
    const context = new (await rig.use(llm({ fake }))).api.Context();
    expect([context.size, await context.decode()]).toEqual([512, 1]);
    rig.ledger.expect('leak');
  });
});

describe('a handle that a method opens', () => {
  class Session {
    async load() {}
    run() {}
    dispose() {}
  }
  const faults = { corrupt: {} };
  const load = { opens: { kind: 'session', from: 'this' }, faults };
  const sides = { fake: () => ({ Session }), real: () => ({ Session }) };
  const define = (ops: object, side: object = sides) =>
    defineBackend<{ Session: typeof Session }>({
      name: 'ort',
      handles: { session: {} },
      ops: { ...ops, run: { uses: 'this', sync: true }, dispose: { closes: 'this', sync: true } },
      ...side,
    });
  function from(this: unknown) {
    return this;
  }
  const spellings = Object.entries({
    "from: 'this'": define({ load }),
    'a function that returns this': define({
      'session.load': { opens: { kind: 'session', from }, faults },
    }),
    'a declared constructor': define({ Session: { opens: 'session' }, load }),
    stubs: define({ Session: { opens: 'session' }, load }, {}),
  });

  test.for(spellings)(
    'with %s needs a release only once that has succeeded',
    async ([, backend]) => {
      const scenario = (use: (session: Session, rig: Rig) => unknown) => async (rig: Rig) =>
        use(new (await rig.use(backend)).api.Session(), rig);
      const kindsOf = async (use: Parameters<typeof scenario>[0]) =>
        (await failureOf(scenario(use))).kinds;
      const ignore = () => {};
      await passes(scenario((it) => it.load().then(() => it.dispose(), ignore)));
      await passes(
        scenario((it) =>
          it
            .load()
            .catch(ignore)
            .finally(() => it.dispose()),
        ),
      );
      expect(await kindsOf((it) => it.load().catch(ignore))).toEqual(['leak']);
      expect(await kindsOf((it) => (void it.load().catch(ignore), it.dispose()))).toEqual([
        'release-in-use',
      ]);
    },
  );

  test.for(['fake', 'hardware'] as const)('in %s mode can be opened again', async (mode) => {
    const rig = createRig({ mode });
    const { api } = await rig.use(define({ load }));
    const session = new api.Session();
    expect(session).toBeInstanceOf(api.Session);
    await session.load();
    session.dispose();
    await session.load();
    session.run();
    expect((await closeFailure(rig)).message).toContain('session#2 was never released');
  });

  test('keeps the parent that its constructor was given', async ({ rig }) => {
    const { api } = await rig.use(
      defineBackend<any>({
        name: 'llama',
        handles: { model: {}, context: { parent: 'model' } },
        ops: {
          Model: { opens: 'model' },
          Context: { opens: 'context', uses: 0 },
          'context.init': { opens: { kind: 'context', from: 'this' } },
          dispose: { closes: 'this', sync: true },
        },
      }),
    );
    const model = new api.Model();
    const [context] = [new api.Context(model), new api.Context(model)];
    await context.init();
    rig.ledger.expect('parent-before-child');
    expect(() => model.dispose()).toThrow('before its context#1');
    context.dispose();
    model.dispose();
  });
});

describe("the real binding's shape", () => {
  const touched = () => {
    throw new Error('the real code ran');
  };
  const real = {
    READ_ONLY: 1,
    Type: { INT: 4, names: ['int'] },
    setLogger: touched,
    version: touched as () => string,
    Engine: class Engine {
      static readonly LIMIT = 8;
      constructor() {
        touched();
      }
      get size() {
        return touched();
      }
      tune() {
        touched();
      }
      async run(): Promise<number> {
        return touched();
      }
    },
  };
  const define = (rest: object) =>
    defineBackend<typeof real>({
      name: 'shaped',
      handles: { engine: { collected: true } },
      ops: {
        Engine: { opens: 'engine' },
        run: { uses: 'this', fake: () => 5 },
        version: { sync: true, fake: () => '1.0' },
      },
      ...rest,
    });

  test.for(
    Object.entries({
      stubs: { shape: () => real },
      'a partial fake': {
        shape: () => real,
        fake: () => ({
          Engine: class Engine {
            isFake = true;
          },
        }),
      },
      'a promise': { shape: async () => real },
      "an import of an addon, whose members aren't enumerable": {
        shape: async () => ({ [Symbol.toStringTag]: 'Module', default: Object.create(real) }),
      },
    }),
  )('completes %s, and no run changes the next', async ([, rest]) => {
    const backend = define(rest);
    await passes(async (rig) => {
      const { api } = await rig.use(backend);
      expect([api.READ_ONLY, api.Type, api.Engine.LIMIT]).toEqual([
        1,
        { INT: 4, names: ['int'] },
        8,
      ]);
      api.Type.names.push('changed');
      const engine = new api.Engine();
      expect([api.setLogger(), engine.tune(), api.version()]).toEqual([
        undefined,
        undefined,
        '1.0',
      ]);
      expect(await Promise.all([engine.run(), engine.run()])).toEqual([5, 5]);
    });
  });

  test('gives each rig its own maps and sets', async ({ rig }) => {
    const shape = { names: new Map([[1, 'one']]), flags: new Set([1]) };
    const { api } = await rig.use(
      defineBackend<typeof shape>({ name: 'tables', ops: {}, shape: () => shape }),
    );
    expect([api.names.delete(1), api.flags.delete(1)]).toEqual([true, true]);
    expect([shape.names.size, shape.flags.size]).toEqual([1, 1]);
  });

  test.for([
    [
      { versoin: { sync: true } },
      'versoin, but its shape has no such function. Did you mean version?',
    ],
    [{ Engine: { opens: 'engine' }, runn: { uses: 'this' } }, 'Did you mean run?'],
  ] as const)('shows a slip in the name of an operation', async ([ops, message], { rig }) => {
    await expect(rig.use(define({ shape: () => real, ops }))).rejects.toThrow(message);
  });

  test('must be the binding', async ({ rig }) => {
    await expect(rig.use(define({ shape() {} }))).rejects.toThrow(
      'shaped.shape must return the binding',
    );
  });
});

test('branded numbers and strings are no handles to the types', async ({ rig }) => {
  type Token = number & { readonly brand: 'token' };
  interface Binding {
    init(): Promise<void>;
    first(): Token;
    path(): Promise<string & { readonly brand: 'path' }>;
  }
  const backend = defineBackend<Binding>({
    name: 'branded',
    ops: { init: {}, first: { sync: true, fake: () => 1 as Token } },
  });
  const token = (await rig.use(backend)).api.first();
  expectTypeOf(token).toEqualTypeOf<Token>();
  expect(token).toBe(1);
});

describe('an object that a method opens', () => {
  class Session {
    static make = () => new Session();
    async load() {}
    dispose() {}
  }
  const define = (load: string) =>
    defineBackend<any>({
      name: 'inference',
      handles: { session: {} },
      ops: {
        [load]: { opens: { kind: 'session', from: 'this' } },
        dispose: { closes: 'this', sync: true },
      },
      fake: () => ({ Session, v2: { Session, make: Session.make } }),
    });

  test.for<[string, (api: any) => Session]>([
    ['a static method', (api) => api.Session.make()],
    ['a class in a namespace', (api) => new api.v2.Session()],
    ['a function in a namespace', (api) => api.v2.make()],
  ])('is known if it comes from %s', async ([, make]) => {
    const rig = createRig();
    await make((await rig.use(define('load'))).api).load();
    expect((await closeFailure(rig)).kinds).toEqual(['leak']);
  });

  test("shows a slip in that method's name", async ({ rig }) => {
    const { api } = await rig.use(define('laod'));
    expect(() => new api.Session()).toThrow('Did you mean load?');
  });
});

test('a method that needs no this may be taken from its handle', async ({ rig }) => {
  const { api, calls } = await rig.use(
    defineBackend({
      name: 'closures',
      handles: { file: {} },
      ops: { open: { opens: 'file', sync: true }, close: { closes: 'this', sync: true } },
      fake: () => ({ open: () => ({ close: () => {} }) }),
    }),
  );
  const { close } = api.open();
  close();
  expect(calls('close')).toMatchObject([{ status: 'returned' }]);
});

test.for(['args', 'fire'])("an event's %s must be a function", (field) => {
  const handles = { port: { events: { data: { [field]: [1] } } } };
  expect(() => defineBackend({ name: 'usb', handles, ops: {} })).toThrow(`data.${field} must be`);
});
