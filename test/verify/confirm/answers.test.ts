import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { check, confirm, defineBackend, explore, replay, type Rig, TokenError } from 'stuntrig';
import { failureOf, type Store, storeWith } from './store.ts';

afterEach(() => void vi.unstubAllEnvs());

/** Fails at its third step if the read gives 1, as the fake's does. */
const readsOne =
  (store: ReturnType<typeof storeWith>, then: (api: Store, file: object) => unknown = () => {}) =>
  async (rig: Rig) => {
    const { api, mayFail } = await rig.use(store);
    mayFail();
    const file = await api.open();
    const value = await api.read(file);
    if (value === 3) await then(api, file);
    await api.close(file);
    assert.notEqual(value, 1);
  };

async function confirmed(real: Partial<Store>, then?: Parameters<typeof readsOne>[1]) {
  const scenario = readsOne(storeWith(real), then);
  return confirm(scenario, (await failureOf(scenario)).token, { patienceMs: 1500 });
}

describe('the answer is', () => {
  test('confirmed, if the real side fails alike', async () => {
    const { answer, kinds, step, report } = await confirmed({});
    expect({ answer, kinds, step }).toEqual({ answer: 'confirmed', kinds: ['assertion'] });
    expect(report).toMatch(/^Confirmed on hardware: assertion, in the same order of 3 steps\./);
    expect(report).toMatch(/read\(file#1\) -> 1[^]*Ran on: store$/);
  });

  test('not reproduced, if it passes in the same order', async () => {
    const { answer, kinds, report } = await confirmed({ read: async () => 2 });
    expect({ answer, kinds }).toEqual({ answer: 'not-reproduced', kinds: [] });
    expect(report).toMatch(/2 +fake +read\(file#1\) -> 1\n +real +read\(file#1\) -> 2/);
  });

  test('not reproduced, if another assertion fails', async () => {
    const store = storeWith({ size: () => 2 });
    const scenario = async (rig: Rig) => {
      const { api } = await rig.use(store);
      await rig.step();
      const size = api.size();
      assert.notEqual(size, 1);
      assert.notEqual(size, 2);
    };
    const { answer, kinds, report } = await confirm(scenario, (await failureOf(scenario)).token);
    expect({ answer, kinds }).toEqual({ answer: 'not-reproduced', kinds: ['assertion'] });
    expect(report).toContain('failed in another way');
  });

  test.for([
    ['not-reproduced', 'the code throws another error', { size: () => 2 }],
    [
      'confirmed',
      "the binding's own error ends it",
      { size: () => assert.fail(new Error('real')) },
    ],
  ] as const)('%s, if %s', async ([expected, , real]) => {
    const store = storeWith(real);
    const scenario = async (rig: Rig) => {
      const { api, fail } = await rig.use(store);
      await rig.step();
      if (expected === 'confirmed' && rig.mode === 'fake') fail('size');
      if (api.size() === 1) throw new Error('one');
      throw new Error('another');
    };
    const { answer } = await confirm(scenario, (await failureOf(scenario)).token);
    expect(answer).toBe(expected);
  });

  test('not reproduced, if what hangs on the fakes is only slow', async () => {
    const store = storeWith({ size: () => 2, read: () => sleep(2200, 1) });
    const scenario = async (rig: Rig) => {
      const { api, mayFail } = await rig.use(store);
      mayFail();
      const file = await api.open();
      await (api.size() === 1 ? new Promise(() => {}) : api.read(file));
      await api.close(file);
    };
    const { answer, kinds } = await confirm(scenario, (await failureOf(scenario)).token);
    expect({ answer, kinds }).toEqual({ answer: 'not-reproduced', kinds: [] });
  });

  test.for([
    ['async', (api: Store, file: object) => api.read(file), 'the call read(file#1) came'],
    ['sync', (api: Store) => api.size(), 'the call size() came'],
  ] as const)('diverged, if the code makes another %s call', async ([, then, reason]) => {
    const { answer, step, report } = await confirmed({ read: async () => 3 }, then);
    expect({ answer, step }).toEqual({ answer: 'diverged', step: 2 });
    expect(report).toContain(`Diverged at step 2 of 3: ${reason}`);
    expect(report).toContain('Left to go on in its own order, the run passed.');
  });

  test('diverged, if a real call throws', async () => {
    const { answer, step, report } = await confirmed({ open: () => Promise.reject(Error('no')) });
    expect({ answer, step }).toEqual({ answer: 'diverged', step: 1 });
    expect(report).toMatch(/real +open\(\) throws no/);
  });

  test('diverged, if a real call never answers', async () => {
    const { answer, step, report } = await confirmed({ close: () => new Promise(() => {}) });
    expect({ answer, step }).toEqual({ answer: 'diverged', step: 3 });
    expect(report).toContain('close(file#1) had no answer after 1500 ms');
  });

  test('diverged, at a fault that only the fake has', async () => {
    const store = storeWith();
    const scenario = async (rig: Rig) => {
      const { api, mayFail } = await rig.use(store);
      mayFail('read:torn');
      const file = await api.open();
      await api.read(file);
      await api.close(file);
    };
    const { answer, step, report } = await confirm(scenario, (await failureOf(scenario)).token);
    expect({ answer, step }).toEqual({ answer: 'diverged', step: 2 });
    expect(report).toContain('only the fake can produce the fault read:torn');
  });
});

describe('in hardware mode', () => {
  async function prepared(real: Partial<Store>) {
    const scenario = readsOne(storeWith(real), (api) => api.size());
    const { token } = await failureOf(scenario);
    vi.stubEnv('STUNTRIG_MODE', 'hardware');
    return { scenario, token };
  }

  test.for([
    [1, 'confirmed', ['assertion']],
    [2, 'not-reproduced', undefined],
    [3, 'diverged', ['diverged']],
  ] as const)('a read of %i makes replay and check answer %s', async ([value, answer, kinds]) => {
    const { scenario, token } = await prepared({ read: async () => value });
    const replayed = await replay(scenario, token);
    vi.stubEnv('STUNTRIG_REPLAY', token);
    for (const { confirmation, failure } of [replayed, await check(scenario)]) {
      expect([confirmation?.answer, failure?.kinds]).toEqual([answer, kinds]);
    }
  });

  test('explore throws the confirmation', async () => {
    const { scenario, token } = await prepared({});
    vi.stubEnv('STUNTRIG_REPLAY', token);
    await expect(explore(scenario)).rejects.toMatchObject({
      name: 'RigFailure',
      kinds: ['assertion'],
      message: expect.stringMatching(/^Confirmed on hardware/),
    });
  });

  test('a backend that the mode leaves on its fake stays there', async () => {
    const { scenario, token } = await prepared({ read: async () => 2 });
    vi.stubEnv('STUNTRIG_MODE', 'hardware,store=fake');
    const { answer, report } = await confirm(scenario, token);
    expect(answer).toBe('confirmed');
    expect(report).toContain('Ran on: no real side');
  });
});

describe('there is no answer', () => {
  const failing = (backend: ReturnType<typeof defineBackend<object>>) => async (rig: Rig) => {
    await rig.use(backend);
    await rig.step();
    throw new Error('always');
  };

  test('for a token of other code', async () => {
    const { token } = await failureOf(readsOne(storeWith()));
    await expect(confirm((rig) => rig.step(), token)).rejects.toThrow(TokenError);
  });

  test('without a real side', async () => {
    const scenario = failing(defineBackend<object>({ name: 'stubs', ops: {} }));
    const { token } = await failureOf(scenario);
    await expect(confirm(scenario, token)).rejects.toThrow('stubs has no real side');
  });

  test.for([
    ['throws', (): object => assert.fail('no library')],
    ['rejects', async (): Promise<object> => assert.fail('no library')],
  ] as const)('if opening the real side %s', async ([, real]) => {
    const scenario = failing(defineBackend<object>({ name: 'broken', ops: {}, real }));
    const { token } = await failureOf(scenario);
    await expect(confirm(scenario, token)).rejects.toThrow('no library');
  });

  test('after an abort, and the globals are as they were', async () => {
    const before = [setTimeout, Date, Math.random];
    const controller = new AbortController();
    const stop = () => new Promise<number>(() => controller.abort(new Error('stopped')));
    const scenario = readsOne(storeWith({ read: stop }));
    const { token } = await failureOf(scenario);
    await expect(confirm(scenario, token, { signal: controller.signal })).rejects.toThrow(
      'stopped',
    );
    expect([setTimeout, Date, Math.random]).toEqual(before);
  });
});
