/** A backend written with `stuntrig/backend` alone. */
import { check } from 'stuntrig';
import { defineBackend, defineSide, lazySides } from 'stuntrig/backend';
import { expect, test } from 'stuntrig/vitest';
import { loadLazySides } from '../../harness/support/lazy.ts';

function openFake() {
  const internals = { offset: 0 };
  return defineSide({ api: { read: () => 10 + internals.offset }, internals });
}

function meter(loaded: string[]) {
  return defineBackend({
    name: 'meter',
    ...lazySides({
      fake: async () => (loaded.push('fake'), { openFake }),
      real: async () => (loaded.push('real'), { openReal: openFake }),
    }),
    ops: {
      read: {
        sync: true,
        faults: {
          drifts: {
            silent: true,
            effect: ({ internals }) => void Object.assign(internals, { offset: 1 }),
          },
        },
      },
    },
  });
}

test("a fault reaches its side's internals, and the test does not", async ({ rig }) => {
  const standIn = await rig.use(meter([]));
  standIn.fail('read', { fault: 'drifts', nth: 2 });
  expect([standIn.api.read(), standIn.api.read()]).toEqual([10, 11]);
  expect(Reflect.ownKeys(standIn)).toEqual(['api', 'fail', 'hold', 'mayFail', 'calls']);
});

test('a side loads when it is first used, and the other does not', async ({ rig }) => {
  const loaded: string[] = [];
  const backend = meter(loaded);
  expect(loaded).toEqual([]);
  await rig.use(backend);
  expect(loaded).toEqual(['fake']);
});

test('a side that has been loaded opens at once, and one that fails says why on use', async () => {
  const { fake, real } = lazySides({
    fake: async () => ({ openFake: () => 'open' }),
    real: () => Promise.reject(new Error('no library')),
  });
  await loadLazySides('fake', 'real');
  expect(fake(undefined)).toBe('open');
  await expect(real(undefined)).rejects.toThrow('no library');
});

test('a search loads the fakes before its first run', async () => {
  const loaded: string[] = [];
  const backend = meter(loaded);
  const atStart: string[] = [];
  await check(async (rig) => {
    atStart.push(loaded.join());
    (await rig.use(backend)).api.read();
  });
  expect(new Set(atStart)).toEqual(new Set(['fake']));
});
