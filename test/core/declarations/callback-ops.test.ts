import { promisify } from 'node:util';
import { confirm, createRig, defineBackend, InjectedFault, type Rig } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { describe } from 'vitest';
import { failureOf, passes, withRival } from '../../explore/support.ts';
import { closeFailure } from '../../support/failures.ts';

type Done<T = void> = (error: Error | null, value?: T) => void;

const binding = {
  open: (done: Done<number>) => void setImmediate(done, null, 7),
  read(this: void, fd: number, done: Done<string>) {
    if (typeof done !== 'function') throw new TypeError('read needs a callback');
    setImmediate(() => done(null, `from ${fd}`));
  },
  close: (_fd: number, done: Done) => void setImmediate(done, null),
};

describe('a declared callback', () => {
  const declaration = {
    name: 'tty',
    handles: { fd: { stub: 'integer' } },
    ops: {
      open: { opens: 'fd', callback: true },
      read: { uses: 0, callback: 1, faults: { eio: {} }, fake: () => 'from 7' as never },
      close: { closes: 0, callback: true },
    },
  } as const;
  const stubbed = defineBackend<typeof binding>(declaration);
  const tty = defineBackend<typeof binding>({
    ...declaration,
    fake: () => binding,
    real: () => binding,
  });
  const promised = (api: typeof binding) => ({
    open: promisify(api.open) as () => Promise<number>,
    read: promisify(api.read),
    close: promisify(api.close),
  });

  test.for([
    ['a stub', stubbed, 'fake'],
    ['a fake', tty, 'fake'],
    ['a real side', tty, 'hardware'],
  ] as const)('of %s opens, is held, fails and releases', async ([, backend, mode]) => {
    const rig = createRig({ mode });
    const { api, fail, hold, calls } = await rig.use(backend);
    const { open, read, close } = promised(api);
    const fd = await open();
    fail('read');
    const heard: unknown[] = [];
    api.read(fd, (error) => heard.push(error));
    expect(heard).toEqual([]);
    await rig.idle();
    expect(heard).toEqual([expect.any(InjectedFault)]);

    const gate = hold('read');
    const reading = read(fd);
    await rig.idle();
    await expect(close(fd)).rejects.toThrow('fd#1 was freed while read was using it');
    gate.resume();
    expect(await reading).toBe('from 7');
    await close(fd);
    expect(calls('read').map((it) => it.status)).toEqual(['threw', 'returned']);
    expect((await closeFailure(rig)).kinds).toEqual(['release-in-use']);
  });

  test('keeps its handle in use in a search, and on the real side that confirms it', async () => {
    const scenario = async (rig: Rig) => {
      const { open, read, close } = promised((await rig.use(tty)).api);
      const fd = await open();
      await Promise.allSettled([read(fd), rig.step().then(() => close(fd))]);
    };
    const { kinds, token } = await failureOf(scenario, { faults: 0 });
    expect(kinds).toEqual(['release-in-use']);
    expect(await confirm(scenario, token)).toMatchObject({ answer: 'confirmed' });
  });

  test.for([stubbed, tty])(
    'may release the handle, and gets the faults of a search',
    async (backend) => {
      const errors = new Set<string | undefined>();
      await passes(async (rig) => {
        const { api } = await rig.use(backend);
        const fd = await promised(api).open();
        await new Promise((end) =>
          api.read(fd, (it) => (errors.add(it?.name), api.close(fd, end))),
        );
      });
      expect(errors).toEqual(new Set([undefined, 'InjectedFault']));
    },
  );

  test.for<[string, (done: Done<number>) => unknown]>([
    ['a timer', (done) => setImmediate(done, null, 7)],
    ['a promise', async (done) => done(null, 7)],
  ])('gets the handle from a function that returns %s', async ([, open]) => {
    const backend = defineBackend<any>({ ...declaration, fake: () => ({ ...binding, open }) });
    await passes(async (rig) => {
      const { open: opens, close } = promised((await rig.use(backend)).api);
      await Promise.all([opens().then(close), rig.step()]);
    });
  });

  test('that gets a late fault ends the handle which its call returned', async ({ rig }) => {
    const { api, fail } = await rig.use(
      defineBackend({
        name: 'net',
        handles: { socket: {} },
        ops: { connect: { opens: 'socket', callback: true, faults: { reset: { when: 'after' } } } },
        fake: () => ({ connect: (done: Done) => (setImmediate(done, null), {}) }),
      }),
    );
    fail('connect');
    expect(await new Promise((end) => api.connect(end))).toBeInstanceOf(InjectedFault);
  });

  test('is called once if a release cancels its stub', async ({ rig }) => {
    const ops = { ...declaration.ops, close: { closes: 0, sync: true, cancels: true } } as const;
    const { api } = await rig.use(defineBackend<any>({ ...declaration, ops }));
    const fd = await promised(api).open();
    const heard: unknown[] = [];
    api.read(fd, (error: Error | null) => heard.push(error?.name));
    api.close(fd);
    await rig.idle();
    expect(heard).toEqual(['AbortError']);
  });

  test('that throws fails the run', async () => {
    const { report } = await failureOf(async (rig) => {
      (await rig.use(stubbed)).api.open(() => {
        throw new Error('thrown in a callback');
      });
      await rig.idle();
    });
    expect(report).toContain('thrown in a callback');
  });

  class Database {
    constructor(file: string, done?: Done) {
      if (done) setImmediate(() => done.call(this, file ? null : new Error('no such file')));
    }
    each(done?: Done<number>) {
      if (done === undefined) return this;
      if (done.length === 0) throw new TypeError('at once');
      setImmediate(() => [1, 2].forEach((row) => done.call(this, null, row)));
      return this;
    }
    close() {}
  }
  const sql = defineBackend({
    name: 'sql',
    handles: { db: {} },
    ops: {
      Database: { opens: 'db', callback: true },
      each: { uses: 'this', callback: true },
      close: { closes: 'this', sync: true },
    },
    fake: () => ({ Database }),
  });

  test('of a constructor ends the handle if it gets an error', async ({ rig }) => {
    const { api, fail } = await rig.use(sql);
    const open = (file: string) => new Promise((end) => new api.Database(file, end));
    expect(await open('')).toMatchObject({ message: 'no such file' });
    fail('Database');
    expect(await open('a.db')).toBeInstanceOf(InjectedFault);
  });

  test('of a method keeps its this, its later calls, the chain and what is thrown at once', async ({
    rig,
  }) => {
    const db = new (await rig.use(sql)).api.Database('a.db');
    const rows: unknown[] = [];
    const chained = db.each().each(function (this: unknown, _error, row) {
      rows.push(this === db && row);
    });
    expect(chained).toBe(db);
    expect(() => db.each(() => {})).toThrow('at once');
    await rig.idle();
    expect(rows).toEqual([1, 2]);
    db.close();
  });
});

describe('a callback that the operation does not declare', () => {
  const store = (get: object = {}) =>
    defineBackend({
      name: 'store',
      handles: { store: {} },
      ops: {
        open: { opens: 'store', sync: true },
        get: { uses: 0, sync: true, faults: { busy: {} }, ...get },
        attach: { uses: 0, sync: true },
        close: { closes: 0, sync: true },
      },
      fake: () => ({
        open: () => ({}),
        get: (_store: object, reply: Done) => void setImmediate(reply, null),
        attach: (_store: object, listener: () => void) => (setImmediate(listener), listener),
        close(_store: object) {},
      }),
    });
  const closesEarly = (backend: ReturnType<typeof store>) => async (rig: Rig) => {
    const { api } = await rig.use(backend);
    const handle = api.open();
    const getting = new Promise((end) => api.get(handle, end));
    await rig.concurrently({ wait: () => getting, close: () => api.close(handle) });
  };

  test('shows a release that came before its success', async () => {
    const { kinds, report } = await failureOf(closesEarly(store()), { faults: 0 });
    expect(kinds).toEqual(['release-in-use']);
    expect(report).toContain('store#1 was freed while get was using it');
    await passes(closesEarly(store({ callback: false })), { faults: 0 });
  });

  test('gets the faults of a search', async () => {
    const errors = new Set<string | undefined>();
    const backend = store();
    await passes(async (rig) => {
      const { api } = await rig.use(backend);
      const handle = api.open();
      errors.add((await new Promise<Error | null>((end) => api.get(handle, end)))?.name);
      api.close(handle);
    });
    expect(errors).toEqual(new Set([undefined, 'InjectedFault']));
  });

  const raise = (error: unknown) => {
    throw error;
  };
  test.for<[string, ((job: any, given: any) => unknown) | undefined, boolean]>([
    ['a stub', undefined, true],
    ['a function that only keeps it', (job, sink) => void (job.sink = sink), true],
    ['an async function', async (job, progress) => job.isSlow && progress(null), false],
    [
      'a function with a result',
      (_job, done: Done) => {
        clearImmediate(setImmediate(done, null));
        return 1;
      },
      true,
    ],
  ])('is not assumed for %s, whose caller catches the fault', async ([, start, sync]) => {
    const backend = defineBackend<any>({
      name: 'jobs',
      ops: { start: { sync, faults: { busy: {} } } },
      ...(start && { fake: () => ({ start }) }),
    });
    let caught = 0;
    await passes(async (rig) => {
      const { api } = await rig.use(backend);
      try {
        await api.start({}, raise);
      } catch {
        caught++;
      }
      await rig.idle();
    });
    expect(caught).toBeGreaterThan(0);
  });

  test.for<[string, (end: () => void) => unknown, (job: any, given: any) => void]>([
    ['an error', (end) => (_error: unknown) => end(), (job, given) => void (job.end = given)],
    ['a chunk', (end) => (_chunk: unknown) => end(), (job, it) => void (job.end = () => it(null))],
  ])(
    'is not assumed of a reader of %s that hears of the release',
    async ([, reader, read], { rig }) => {
      const { api } = await rig.use(
        defineBackend<any>({
          name: 'jobs',
          handles: { job: {} },
          ops: {
            open: { opens: 'job', sync: true },
            read: { uses: 0, sync: true },
            close: { closes: 0, sync: true },
          },
          fake: () => ({
            open: () => ({}),
            read,
            close: (job: { end: Done }) => setImmediate(job.end, null),
          }),
        }),
      );
      const job = api.open();
      const reading = new Promise<void>((end) => api.read(job, reader(end)));
      api.close(job);
      await reading;
      await expect(rig.close()).resolves.toBeUndefined();
    },
  );

  test('is not assumed of a listener, nor given a fault that the test arms', async () => {
    const backend = store();
    await passes(async (rig) => {
      const { api, fail } = await rig.use(backend);
      const handle = api.open();
      const listener = () => {};
      expect(api.attach(handle, listener)).toBe(listener);
      fail('get');
      expect(() => api.get(handle, () => {})).toThrow(InjectedFault);
      await withRival(rig, () => api.close(handle));
    });
  });
});
