import { confirm, defineBackend, replay, type Rig } from 'stuntrig';
import { expect, test } from 'vitest';
import { collectNow } from '../../harness/support/garbage.ts';
import { failureOf, passes, withRival } from './support.ts';

const binding = () => ({
  create: async () => ({}),
  use: async (_it: object, _with?: unknown) => {},
  async destroy(_it: object) {},
});
const native = defineBackend({
  name: 'native',
  handles: { context: {} },
  ops: { create: { opens: 'context' }, use: { uses: 0 }, destroy: { closes: 0 } },
  fake: binding,
  real: binding,
});
type Api = ReturnType<typeof binding>;

/** It reaches its children only weakly, so it cannot dispose of one that was forgotten. */
class Model {
  readonly #api: Api;
  readonly children: WeakRef<{ handle: object }>[] = [];
  constructor(api: Api) {
    this.#api = api;
  }
  async createContext() {
    const context = { handle: await this.#api.create() };
    this.children.push(new WeakRef(context));
    // All of these give the kit a way to keep it alive.
    await this.#api.use(context.handle, context);
    await new Promise((resolve) => setTimeout(() => resolve(context), 5));
    await new Promise((resolve) => setImmediate(() => resolve(context)));
    return context;
  }
  async dispose() {
    for (const child of this.children) {
      const context = child.deref();
      if (context) await this.#api.destroy(context.handle);
    }
  }
}

const scenario = (keeps: boolean) => async (rig: Rig) => {
  const model = new Model((await rig.use(native)).api);
  const kept: object[] = [];
  await withRival(rig, () => model.createContext().then((it) => keeps && kept.push(it)));
  await rig.collect();
  await model.dispose();
  expect(kept).toHaveLength(Number(keeps));
};

test('a forgotten object is collected in a search, in its replay and on the real side', async () => {
  const { kinds, token, report } = await failureOf(scenario(false));
  expect(kinds).toEqual(['leak']);
  expect(report).toContain('collects garbage');
  expect((await replay(scenario(false), token)).failure).toMatchObject({ kinds });
  expect(await confirm(scenario(false), token)).toMatchObject({ answer: 'confirmed', kinds });
});

test.for(['auto', 'exhaustive', 'dpor', 'random', 'pct'] as const)(
  'the strategy %s keeps nothing alive in any run',
  async (strategy) => {
    const collects = async (rig: Rig) => {
      const { api } = await rig.use(native);
      const model = new Model(api);
      const work = () => model.createContext().then((it) => api.destroy(it.handle));
      await rig.concurrently({ first: work, second: work });
      await rig.collect();
      expect(model.children.map((it) => it.deref())).toEqual([undefined, undefined]);
    };
    await passes(collects, { strategy, runs: 8 });
  },
);

test('one that is reachable stays, and the summary says what made the runs slow', async () => {
  const { summary } = await passes(scenario(true), { runs: 5 });
  expect(summary).toContain('real garbage collection');
});

test('finalizers follow, down a chain, unless their registry has gone too', async () => {
  const scenarioOfChain = async (rig: Rig) => {
    const finalized: string[] = [];
    const registry = new FinalizationRegistry<{ name: string }>(({ name }) => finalized.push(name));
    (() => {
      const inner = {};
      registry.register(inner, { name: 'inner' });
      registry.register({}, { name: 'outer', inner } as { name: string });
    })();
    const owner = (() => {
      const it: Record<string, any> = {};
      it.registry = new FinalizationRegistry(() => finalized.push(it.name));
      it.registry.register({}, it);
      return new WeakRef(it);
    })();
    await withRival(rig, () => {});
    await rig.collect();
    expect([finalized, owner.deref()]).toEqual([['outer', 'inner'], undefined]);
    registry.unregister(finalized);
  };
  await passes(scenarioOfChain, { runs: 3 });
});

test("no collection but the rig's clears a reference", async () => {
  await passes(
    async (rig) => {
      const reference = (() => new WeakRef({}))();
      await withRival(rig, collectNow);
      expect(reference.deref()).toEqual({});
    },
    { runs: 3 },
  );
});

test('a run whose objects were all dropped pays for no collection', async () => {
  const { summary } = await passes(async (rig) => {
    const target = {};
    const reference = new WeakRef(target);
    await withRival(rig, () => rig.drop(target));
    await rig.collect();
    expect(reference.deref()).toBeUndefined();
  });
  expect(summary).not.toContain('real garbage collection');
});
