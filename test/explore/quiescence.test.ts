/** However a rival reaches its next step, the explorer must wait for it before it chooses. */
import { EventEmitter, once } from 'node:events';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { callbackify } from 'node:util';
import { expect, test } from 'vitest';
import { failureOf, passes } from './support.ts';

const savedNextTick = process.nextTick.bind(process);
const savedSetImmediate = setImmediate;
const times = (count: number, hop: (next: () => void) => unknown) => async () => {
  for (let done = 0; done < count; done++) await new Promise<void>((resolve) => void hop(resolve));
};

test.for<[string, () => Promise<unknown>]>([
  ['10,000 microtasks', times(10_000, (next) => next())],
  ['ticks', times(300, (next) => process.nextTick(next))],
  ['ticks through a saved function', times(300, savedNextTick)],
  ['immediates', times(2, (next) => setImmediate(next))],
  ['immediates through a saved function', times(300, savedSetImmediate)],
  ['a stream', () => text(Readable.from(['a', 'b', 'c']))],
  [
    'callbacks',
    times(
      20,
      callbackify(async () => {}),
    ),
  ],
  [
    'an emitter',
    () => {
      const emitter = new EventEmitter();
      queueMicrotask(() => emitter.emit('ready'));
      return once(emitter, 'ready');
    },
  ],
])('a rival that arrives after %s can still go first', async ([, detour]) => {
  const seen = new Set<string>();
  const { exhausted } = await passes(
    async (rig) => {
      let log = '';
      const prompt = rig.step().then(() => (log += 'prompt '));
      await detour();
      await rig.step().then(() => (log += 'rival '));
      await prompt;
      seen.add(log.trim());
    },
    { strategy: 'exhaustive', sameTick: false },
  );
  expect(exhausted).toBe(true);
  expect([...seen].toSorted()).toEqual(['prompt rival', 'rival prompt']);
});

test.for([0, 3, 7])('a window %i microtasks into a step needs sameTick', async (depth) => {
  const scenario = (rig) => {
    let open = false;
    return rig.concurrently({
      async owner() {
        for (let hop = 0; hop < depth; hop++) await Promise.resolve();
        open = true;
        await Promise.resolve();
        open = false;
      },
      intruder: () => expect(open).toBe(false),
    });
  };
  await passes(scenario, { sameTick: false });
  expect((await failureOf(scenario)).report).toMatch(new RegExp(`same tick, ${depth} microtask`));
});
