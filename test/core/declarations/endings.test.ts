import { EventEmitter } from 'node:events';
import { confirm, createRig, defineBackend, defineSide, type Rig } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { describe } from 'vitest';
import { failureOf, passes, withRival } from '../../explore/support.ts';
import { closeFailure } from '../../support/failures.ts';

describe('a handle that garbage collection frees', () => {
  const db = (collected: true | 'wasteful') =>
    defineBackend<any>({
      name: 'db',
      handles: { conn: {}, statement: { parent: 'conn', collected } },
      ops: {
        connect: { opens: 'conn', sync: true },
        prepare: { opens: 'statement', uses: 0, sync: true },
        run: { uses: 0 },
        free: { closes: 0, sync: true },
      },
    });

  test.for([
    [true, true, undefined],
    ['wasteful', false, undefined],
    ['wasteful', true, ['leak']],
  ] as const)('%s, with strict %s, gives %s', async ([collected, strict, kinds]) => {
    const rig = createRig({ strict });
    const { api } = await rig.use(db(collected));
    const conn = api.connect();
    await api.run(api.prepare(conn));
    api.free(conn);
    expect(await rig.close().catch((error) => error.kinds)).toEqual(kinds);
  });

  test('still needs its parent while a call is at work on it, and is dead once released', async () => {
    const rig = createRig();
    const { api } = await rig.use(db(true));
    const conn = api.connect();
    const statement = api.prepare(conn);
    const running = api.run(statement);
    expect(() => api.free(conn)).toThrow('conn#1 was freed before its statement#1');
    await running;
    api.free(statement);
    await expect(api.run(statement)).rejects.toThrow('after it was freed');
    expect((await closeFailure(rig)).kinds).toEqual(['parent-before-child', 'use-after-release']);
  });
});

describe('a handle that ends by itself', () => {
  const jobs = defineBackend({
    name: 'jobs',
    handles: { pool: {}, job: { parent: 'pool' } },
    ops: {
      open: { opens: 'pool', sync: true },
      start: { opens: 'job', uses: { pool: 0 }, sync: true },
      isDone: { uses: { job: 0 }, sync: true, observe: (call) => call.end(call.args[0], 'job') },
      kill: { closes: { job: 0 }, sync: true },
      close: { closes: { pool: 0 }, sync: true },
    },
    fake: (context) =>
      defineSide({
        api: {
          open: () => 1,
          start: (_pool: number) => 1,
          isDone: (_job: number) => true,
          kill(_job: number) {},
          close(_pool: number) {},
        },
        controls: { finish: (job: number) => context.end(job, 'job') },
      }),
  });

  test('needs no release, frees its parent, and its number may come again', async ({ rig }) => {
    const { api, finish } = await rig.use(jobs);
    const pool = api.open();
    finish(api.start(pool));
    expect(api.isDone(api.start(pool))).toBe(true);
    api.close(pool);
  });

  test('may still have one release', async ({ rig }) => {
    const { api, finish } = await rig.use(jobs);
    const pool = api.open();
    const job = api.start(pool);
    finish(job);
    api.kill(job);
    rig.ledger.expect('double-release');
    expect(() => api.kill(job)).toThrow('job#1 was freed again');
    api.close(pool);
  });
});

describe('events', () => {
  class Port extends EventEmitter {
    async read() {}
    close() {}
  }
  const declaration = {
    name: 'serial',
    handles: {
      port: {
        events: {
          open: { always: true },
          ready: { always: true, args: () => [9600] },
          error: {},
          unplugged: { ends: true },
        },
      },
    },
    ops: {
      Port: { opens: 'port' },
      read: { uses: 'this' },
      close: { closes: 'this', sync: true },
    },
  } as const;
  const stubbed = defineBackend<{ Port: typeof Port }>(declaration);
  const serial = defineBackend<{ Port: typeof Port }>({
    ...declaration,
    fake: () => ({ Port }),
    real: () => ({ Port }),
  });

  test.for([stubbed, serial])(
    'that always come do so in order, and faults only by emit',
    async (backend, { rig }) => {
      const { api, emit } = await rig.use(backend);
      const port = new api.Port();
      const heard: unknown[] = [];
      for (const name of ['open', 'ready', 'error'])
        port.on(name, (...args) => heard.push(name, ...args));
      await rig.idle();
      expect(heard).toEqual(['open', 'ready', 9600]);
      emit(port, 'error', 'EIO');
      expect(heard.slice(3)).toEqual(['error', 'EIO']);
      expect(() => emit(port, 'eror')).toThrow('port#1 has no event "eror"');
      emit(port, 'unplugged');
    },
  );

  test('are left to a real side, whose own event ends the handle', async () => {
    const rig = createRig({ mode: 'hardware' });
    const port = new (await rig.use(serial)).api.Port();
    let opens = 0;
    port.on('open', () => opens++);
    await rig.idle();
    port.emit('unplugged');
    expect([opens, port.listenerCount('unplugged')]).toEqual([0, 0]);
    await rig.close();
  });

  const closesOnError =
    (...mayFail: 'port:emits error'[]) =>
    async (rig: Rig) => {
      const standIn = await rig.use(serial);
      standIn.mayFail(...mayFail);
      const port = new standIn.api.Port();
      let isOpen = true;
      const close = () => isOpen && ((isOpen = false), port.close());
      port.on('error', close);
      await withRival(rig, () => isOpen && port.read());
      close();
    };

  test('are faults that a search places at any step, and that mayFail turns off', async () => {
    const failure = await failureOf(closesOnError('port:emits error'));
    expect(failure).toMatchObject({ kinds: ['release-in-use'], faults: ['port:emits error'] });
    expect(failure.report).toContain('emits error');
    await passes(closesOnError());
    await passes(closesOnError('port:emits error'), { faults: 0 });
  });

  test('are found by dpor, and forced on a real side', async () => {
    const scenario = closesOnError('port:emits error');
    const { token } = await failureOf(scenario, { strategy: 'dpor' });
    expect(await confirm(scenario, token)).toMatchObject({ answer: 'confirmed' });
  });

  test('that nobody hears throw as in Node', async () => {
    const { report } = await failureOf(async (rig) => {
      const port = new (await rig.use(stubbed)).api.Port();
      await port.read();
      port.close();
    });
    expect(report).toContain('port: injected fault "error"');
  });

  test('reach an EventTarget, an on-field and a callback given at the opening', async ({ rig }) => {
    const heard: unknown[] = [];
    const { api, emit } = await rig.use(
      defineBackend({
        name: 'kinds',
        handles: {
          thing: { collected: true, events: { lost: {} } },
          fd: {
            events: {
              hangUp: { ends: true, fire: ({ openedWith, args }) => openedWith[0](...args) },
            },
          },
        },
        ops: { wrap: { opens: 'thing', sync: true }, poll: { opens: 'fd', sync: true } },
        fake: () => ({ wrap: (it: object) => it, poll: (_listener: (flag: number) => void) => 3 }),
      }),
    );
    const target = new EventTarget();
    target.addEventListener('lost', (event) => heard.push(Reflect.get(event, 'reason')));
    emit(api.wrap(target), 'lost', { reason: 'unknown' });
    emit(api.wrap({ onlost: (it: string) => heard.push(it) }), 'lost', 'field');
    emit(
      api.poll((flag) => heard.push(flag)),
      'hangUp',
      4,
    );
    expect(heard).toEqual(['unknown', 'field', 4]);
    expect(() => emit(api.wrap({}), 'lost')).toThrow('needs a `fire`');
  });
});
