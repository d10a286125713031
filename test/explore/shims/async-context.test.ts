/** The kit's own steps keep the user's async context. like-node.test.ts has Node's timers. */
import { AsyncLocalStorage } from 'node:async_hooks';
import { defineBackend } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { countAsyncIds, keepContext } from '../../../harness/support/async-context.ts';
import { failureOf, passes, withRival } from '../support.ts';

const storage = new AsyncLocalStorage<string>();
const tracer = defineBackend({
  name: 'tracer',
  ops: { store: {} },
  fake: () => ({ store: async () => storage.getStore() }),
});

test('only what Node makes counts as an async resource', () => {
  const before = countAsyncIds();
  keepContext(() => {})();
  expect(countAsyncIds()).toBe(before);
  process.nextTick(() => {});
  expect(countAsyncIds()).toBe(before + 1);
});

test("an actor and a fake get their caller's store, and nobody else's", () =>
  passes(
    async (rig) => {
      expect(storage.getStore()).toBeUndefined();
      const { api } = await rig.use(tracer);
      const actor = (name: string) => async () => {
        expect(storage.getStore()).toBe('request');
        storage.enterWith(name);
        expect(await api.store()).toBe(name);
      };
      await storage.run('request', () => rig.concurrently({ a: actor('a'), b: actor('b') }));
      storage.enterWith('left over');
    },
    { faults: 0 },
  ));

test("a held call keeps its caller's store", async ({ rig }) => {
  const standIn = await rig.use(tracer);
  const hold = standIn.hold('store');
  const seen = storage.run('caller', () => standIn.api.store());
  storage.run('test', () => hold.resume());
  expect(await seen).toBe('caller');
});

test("the clock fixture runs a timer with its setter's store", async ({ clock }) => {
  let seen;
  storage.run('setter', () => setTimeout(() => (seen = storage.getStore()), 5));
  await storage.run('test', () => clock.advance(5));
  expect(seen).toBe('setter');
});

test("a report still names a timer's callback as an actor of its own", async () => {
  const { report } = await failureOf(
    (rig) => {
      const { api } = rig.resource('conn');
      return withRival(rig, () => new Promise((done) => setTimeout(() => done(api.create()), 1)));
    },
    { faults: 0 },
  );
  expect(report).toMatch(/opened .* by the timer set at/);
});
