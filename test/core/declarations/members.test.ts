import { createRig, defineBackend } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { failureOf } from '../../explore/support.ts';
import { closeFailure } from '../../support/failures.ts';

class Queue {
  #count = 0;
  submit(_work: string) {
    return ++this.#count;
  }
  async flush() {
    this.submit('inner');
  }
}

const makers = {
  'a field': () => ({ queue: new Queue(), destroy() {} }),
  'a getter that makes a new object': () =>
    new (class {
      get queue() {
        return new Queue();
      }
      destroy() {}
    })(),
  'a frozen member of a frozen handle': () =>
    Object.freeze({ queue: Object.freeze(new Queue()) as Queue, destroy() {} }),
};

const gpu = (open?: (typeof makers)['a field']) =>
  defineBackend<{ open: (typeof makers)['a field'] }>({
    name: 'gpu',
    handles: { device: {} },
    ops: {
      open: { opens: 'device', sync: true },
      'device.queue.submit': { sync: true, fake: (work) => work.length },
      'device.queue.flush': {},
      destroy: { closes: 'this', sync: true },
    },
    ...(open && { fake: () => ({ open }), real: () => ({ open }) }),
  });

const sides = [
  ...Object.entries(makers).flatMap(([what, open]) => [
    [what, 'fake', open] as const,
    [what, 'hardware', open] as const,
  ]),
  ['a stub', 'fake', undefined] as const,
];

test.for(sides)('a method on %s (%s) is checked as a use of its handle', async ([, mode, open]) => {
  const rig = createRig({ mode });
  const { api, fail, calls } = await rig.use(gpu(open));
  const device = api.open();
  const { queue } = device;
  expect(queue.submit('a')).toBe(1);
  await device.queue.flush();
  fail('device.queue.submit');
  expect(() => device.queue.submit('b')).toThrow('injected');
  expect(calls('device.queue.submit').map((it) => it.on)).toEqual(['device#1', 'device#1']);
  device.destroy();
  expect(() => queue.submit('c')).toThrow('device.queue.submit used device#1 after it was freed');
  expect((await closeFailure(rig)).kinds).toEqual(['use-after-release']);
});

test('a search finds a release under a call on a member', async () => {
  const backend = gpu(makers['a field']);
  const { kinds } = await failureOf(async (rig) => {
    const device = (await rig.use(backend)).api.open();
    await Promise.all([device.queue.flush(), rig.step().then(() => device.destroy())]);
  });
  expect(kinds).toEqual(['release-in-use']);
});

test("an operation may be a static method or sit in a namespace, and the binding's own stays", async ({
  rig,
}) => {
  class Session {
    static readonly version = 3;
    static async create() {
      return new this();
    }
    release() {}
  }
  const binding = { Session, memory: { pageBytes: 4096, pool: { trim: () => 7 } } };
  const { api, fail } = await rig.use(
    defineBackend({
      name: 'paths',
      handles: { session: {} },
      ops: {
        'Session.create': { opens: 'session' },
        release: { closes: 'this', sync: true },
        'memory.pool.trim': { sync: true },
      },
      fake: () => binding,
    }),
  );
  const session = await api.Session.create();
  expect(session).toBeInstanceOf(api.Session);
  expect([api.Session.version, api.memory.pageBytes, api.memory.pool.trim()]).toEqual([3, 4096, 7]);
  fail('memory.pool.trim');
  expect(binding.memory.pool.trim()).toBe(7);
  expect(api.memory.pool.trim).toThrow('injected');
  rig.ledger.expect('leak');
});

test('a misspelt kind is not taken for a member of the binding', () => {
  const declaration = { name: 'gpu', handles: { device: {} }, ops: { 'devise.queue.submit': {} } };
  expect(() => defineBackend(declaration as never)).toThrow('names the handle kind "devise"');
});
