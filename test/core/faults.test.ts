import { createRig, defineBackend, InjectedFault } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { describe } from 'vitest';
import { closeFailure, lineHere, swallow } from '../support/failures.ts';

const disk = defineBackend({
  name: 'disk',
  fake: () => {
    const written: number[] = [];
    return {
      write: async (block: number) => written.push(block),
      sync: () => 0,
      written: () => written,
    };
  },
  ops: {
    write: {
      faults: {
        io: {},
        full: { error: (block) => new RangeError(`no room for ${block}`) },
        stuck: { hangs: true },
        odd: { applies: ({ args: [block] }) => block % 2 === 1 },
      },
    },
    sync: { sync: true, faults: { code: { returns: () => -5 } } },
  },
});

describe('fail', () => {
  test.for([
    ['the next call', {}, [2, 3, 4, 5]],
    ['the nth', { nth: 3 }, [1, 2, 4, 5]],
    ['some times', { times: 2 }, [3, 4, 5]],
    ['some times from the nth', { nth: 2, times: 2 }, [1, 4, 5]],
    ['from now on', { nth: 4, always: true }, [1, 2, 3]],
    ['where the arguments match', { where: (block) => block > 2, nth: 2 }, [1, 2, 3, 5]],
    ['where the fault applies', { fault: 'odd', always: true }, [2, 4]],
  ] as const)('%s', async ([, options, survivors], { rig }) => {
    const { api, fail } = await rig.use(disk);
    fail('write', options);
    for (const block of [1, 2, 3, 4, 5]) await swallow(api.write(block));
    expect(api.written()).toEqual(survivors);
  });

  test('after the call has taken effect', async ({ rig }) => {
    const { api, fail, calls } = await rig.use(disk);
    fail('write', { when: 'after' });
    await expect(api.write(1)).rejects.toMatchObject({ op: 'write', fault: 'io' });
    expect(api.written()).toEqual([1]);
    expect(calls('write')).toMatchObject([{ args: [1], status: 'threw', fault: 'io' }]);
  });

  test('two faults on one operation take turns', async ({ rig }) => {
    const { api, fail } = await rig.use(disk);
    fail('write');
    fail('write', { fault: 'full' });
    await expect(api.write(1)).rejects.toThrow(InjectedFault);
    await expect(api.write(2)).rejects.toThrow(new RangeError('no room for 2'));
    await expect(api.write(3)).resolves.toBe(1);
  });

  test('with a status code, or a hang', async ({ rig }) => {
    const { api, fail, calls } = await rig.use(disk);
    fail('sync');
    fail('write', { fault: 'stuck' });
    expect([api.sync(), api.sync()]).toEqual([-5, 0]);
    void api.write(1);
    await rig.idle();
    expect(calls('write')).toMatchObject([{ status: 'pending', fault: 'stuck' }]);
  });

  test('a failed release says whether the handle survives', async ({ rig }) => {
    const { api, fail } = rig.resource('conn');
    const conn = await api.create();
    fail('destroy', { fault: 'refused' });
    fail('destroy', { fault: 'failed' });
    await expect(api.destroy(conn)).rejects.toMatchObject({ leaves: 'live' });
    await expect(api.destroy(conn)).rejects.toMatchObject({ leaves: 'released' });
  });

  test('a refused release that is not retried is a leak', async () => {
    const rig = createRig();
    const { api, fail } = rig.resource('conn');
    fail('destroy', { fault: 'refused' });
    await swallow(api.destroy(await api.create()));
    const { message } = await closeFailure(rig);
    expect(message).toContain('conn#1 survived a failed release');
    expect(message).toContain('fault "refused"');
  });

  test.for([{}, { times: 3 }, { nth: 3, always: true }])(
    '%j that does not fire fails',
    async (options) => {
      const rig = createRig();
      const { api, fail } = await rig.use(disk);
      await api.write(0);
      fail('write', options);
      const line = lineHere(-1);
      if ('times' in options) await swallow(api.write(1));
      const failure = await closeFailure(rig);
      expect(failure.kinds).toEqual(['unfired']);
      expect(failure.message).toContain(line);
    },
  );

  test('mistakes are named', async ({ rig }) => {
    const { fail, hold, calls, mayFail }: any = await rig.use(disk);
    expect(() => fail('wrte')).toThrow('disk has no operation "wrte". It has: write, sync.');
    expect(() => fail('write', { fault: 'x' })).toThrow('It has: io, full, stuck, odd.');
    expect(() => fail('write', { time: 2 })).toThrow('has no field "time"');
    expect(() => fail('write', { nth: 0 })).toThrow('nth is 0');
    expect(() => fail('write', 'io')).toThrow("must be an object, not 'io'");
    expect(() => fail('write', { times: 2, always: true })).toThrow('not both');
    expect(() => hold('sync')).toThrow('sync and cannot be held');
    expect(() => calls('x')).toThrow('no operation "x"');
    expect(() => mayFail('write:x')).toThrow('no fault "x"');
  });
});

describe('hold', () => {
  test.for([
    ['before', []],
    ['after', [1]],
  ] as const)('%s the call takes effect', async ([when, written], { rig }) => {
    const { api, hold } = await rig.use(disk);
    const held = hold('write', { when });
    let done = false;
    const writing = api.write(1).then(() => (done = true));
    expect(await held.reached).toMatchObject({ op: 'write', args: [1] });
    await rig.idle();
    expect([done, api.written()]).toEqual([false, written]);
    held.resume();
    await writing;
    expect(api.written()).toEqual([1]);
  });

  test('stops only the call that it names', async ({ rig }) => {
    const { api, hold } = await rig.use(disk);
    const held = hold('write', { where: (block) => block === 2 });
    const all = Promise.all([1, 2, 3].map((block) => api.write(block)));
    await rig.idle();
    held.resume();
    held.resume();
    await all;
    expect(api.written()).toEqual([1, 3, 2]);
  });

  test('a fault can be armed for a call that is held', async ({ rig }) => {
    const { api, hold, fail } = await rig.use(disk);
    const held = hold('write');
    const writing = api.write(1);
    fail('write');
    held.resume();
    await expect(writing).rejects.toThrow(InjectedFault);
  });

  test('a withheld result keeps its handle in use', async ({ rig }) => {
    const { api, hold } = rig.resource('conn');
    const conn = await api.create();
    const held = hold('use', { when: 'after' });
    void api.use(conn);
    await held.reached;
    rig.ledger.expect('release-in-use');
    await expect(api.destroy(conn)).rejects.toThrow('release-in-use');
  });

  test('one that is never reached fails', async () => {
    const rig = createRig();
    rig.resource('conn').hold('use');
    expect((await closeFailure(rig)).message).toMatch(
      /^unfired: the hold on use was never reached/,
    );
  });
});

test("a misspelled field of a fault's declaration is refused", () => {
  const ops = { write: { faults: { stuck: { hang: true } as object } } };
  expect(() => defineBackend({ name: 'typo', ops })).toThrow(/stuck.*\bhang\b/);
});
