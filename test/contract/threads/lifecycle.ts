import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { lifeOf, REFRESHED_LATE, run, start, test } from './fixture.ts';

const ROUND_TRIP = `const { port1, port2 } = new threads.MessageChannel();
  port1.once('message', () => {});
  port2.postMessage(0)`;

export function lifecycle() {
  test('a worker with nothing to do exits with 0', async () => {
    expect(await run('post(1)')).toEqual({ online: true, messages: [1], errors: [], code: 0 });
  });

  test.for([
    ['a timeout', 'setTimeout(post, 5, 1)'],
    ['an immediate', 'setImmediate(() => setImmediate(post, 1))'],
    ['an interval', 'const t = setInterval(() => (clearInterval(t), post(1)), 2)'],
    ['a timeout that is refreshed after many others', REFRESHED_LATE],
    [
      'an immediate that is referenced after many timers',
      `const it = setImmediate(post, 1).unref();
      for (let i = 0; i < 300; i++) clearTimeout(setTimeout(post, 1));
      it.ref()`,
    ],
    ['a sleep', `require('timers/promises').setTimeout(5, 1).then(post)`],
    ['a promisified timeout', `require('util').promisify(setTimeout)(5, 1).then(post)`],
    ['a file read', `require('fs').promises.readFile(workerData).then(() => post(1))`],
    ['a hash', `require('crypto').pbkdf2('a', 'b', 20000, 8, 'sha1', () => post(1))`],
    ['compression', `require('zlib').gzip('a', () => post(1))`],
    [
      'its own worker',
      `new threads.Worker('setTimeout(() => {}, 5)', { eval: true }).on('exit', () => post(1))`,
    ],
  ])('%s keeps it alive', async ([, source]) => {
    expect(await run(source!, { workerData: import.meta.filename })).toMatchObject({
      messages: [1],
      code: 0,
    });
  });

  test.for([
    ['an unreferenced timer', 'setTimeout(post, 60_000).unref()'],
    ['a cleared timer', 'clearTimeout(setTimeout(post, 60_000))'],
    [
      'a cleared timer that is refreshed',
      'const t = setTimeout(post, 1); clearTimeout(t); t.refresh()',
    ],
    [
      'a spent timer that is cleared and refreshed',
      'const t = setTimeout(() => setImmediate(() => (clearTimeout(t), t.refresh())), 50)',
    ],
    ['an unreferenced port', `parentPort.on('message', post).unref()`],
    ['a closed port', `parentPort.on('message', post).close()`],
    ['a removed listener', `parentPort.on('message', post).off('message', post)`],
    ['a pending promise', 'new Promise(() => {}).then(post)'],
    ['a synchronous hash', `require('crypto').pbkdf2Sync('a', 'b', 1, 8, 'sha1')`],
    [
      'an unreferenced worker',
      `new threads.Worker('setInterval(() => {}, 1e3)', { eval: true }).unref()`,
    ],
  ])('%s does not', async ([, source]) => {
    expect(await run(source!)).toMatchObject({ messages: [], errors: [], code: 0 });
  });

  test('process.exit ends only the worker, with its timers, after its exit listeners', async () => {
    const life = await run(`
      process.on('exit', (code) => post(code));
      setTimeout(post, 1, 'timer');
      process.nextTick(post, 'tick');
      try { process.exit(3) } finally { post('after') }`);
    expect(life).toMatchObject({ messages: [3], errors: [], code: 3 });
  });

  test('process.exit works in an async function', async () => {
    expect(await run('(async () => { await 0; process.exit(4) })()')).toMatchObject({
      errors: [],
      code: 4,
    });
  });

  test.for([
    ['a timeout', 'setTimeout(() => {}, 1)', [7, 7]],
    ['an immediate', 'setImmediate(() => {})', [7, 7]],
    ['a sleep', `require('timers/promises').setTimeout(1)`, [7, 7]],
    ['real I/O', `require('fs').stat('.', () => {})`, [7, 7]],
    ['a timeout after ticks', 'await tick(); await tick(); setTimeout(() => {}, 1)', [7, 7]],
    ['a message to wait for', ROUND_TRIP, [7, 7]],
    ['an unreferenced timeout', `setTimeout(post, 1, 'late').unref()`, [7]],
    ['a cleared timeout', 'const t = setTimeout(() => {}, 1); await tick(); clearTimeout(t)', [7]],
  ] as const)('beforeExit comes again only if it leaves work: %s', async ([, source, messages]) => {
    // The listener stays long enough for its work to be due in the very next turn.
    const life = await run(`
        const tick = () => new Promise((resolve) => process.nextTick(resolve));
        let left = 2;
        process.exitCode = 7;
        process.on('beforeExit', async (code) => {
          post(code);
          if (--left === 0) return;
          ${source};
          for (const end = Date.now() + 10; Date.now() < end; );
        })`);
    expect(life).toMatchObject({ messages, errors: [], code: 7 });
  });

  test('beforeExit waits for the work of an unreferenced callback', async () => {
    const { messages } = await run(`
      process.once('beforeExit', () => post('dry'));
      setImmediate(() => setTimeout(post, 15, 'done')).unref()`);
    expect(messages).toEqual(['done', 'dry']);
  });

  test.for([
    ['its script', 'fail()'],
    ['a timer', 'setTimeout(fail, 1)'],
    ['a tick', 'process.nextTick(fail)'],
    ['a microtask', 'queueMicrotask(fail)'],
    ['a promise', 'Promise.resolve().then(fail)'],
    ['a callback of real I/O', `require('fs').stat('.', fail)`],
  ])('an error thrown in %s reaches the parent as a copy', async ([, source]) => {
    const life = await run(`
      const fail = () => { throw Object.assign(new RangeError('boom'), { code: 'MINE' }) };
      setInterval(() => {}, 1000); ${source}`);
    expect(life).toMatchObject({ errors: [{ message: 'boom', code: 'MINE' }], code: 1 });
    expect(life.errors[0]).toBeInstanceOf(RangeError);
  });

  test('what is no error is passed on when thrown, and wrapped when rejected', async () => {
    expect((await run('throw 5')).errors).toEqual([5]);
    expect((await run('Promise.reject(5)')).errors).toMatchObject([
      { code: 'ERR_UNHANDLED_REJECTION' },
    ]);
  });

  test('a worker may handle its own errors', async () => {
    const life = await run(`
      process.on('unhandledRejection', (it) => post(it));
      process.on('uncaughtException', (it) => post(it));
      setImmediate(() => { throw 2 }); Promise.reject(1)`);
    // Node 24.16 calls a worker's `uncaughtException` listener twice, and Node 20 once.
    expect([life.messages.join(), life.errors, life.code]).toEqual([
      expect.stringMatching(/^1,2(,2)?$/),
      [],
      0,
    ]);
  });

  test('a worker cannot change the folder', async () => {
    expect((await run(`process.chdir('/')`)).errors).toMatchObject([
      { code: 'ERR_WORKER_UNSUPPORTED_OPERATION' },
    ]);
  });

  test('terminate gives 1, runs no exit listener, and later gives nothing', async () => {
    const worker = start(
      `process.on('exit', () => post('bye')); parentPort.on('message', post); post('up')`,
    );
    const life = lifeOf(worker);
    await once(worker, 'message');
    const ends = [worker.terminate(), worker.terminate()];
    worker.postMessage('late');
    expect(await Promise.all(ends)).toEqual([1, 1]);
    expect((await life).messages).toEqual(['up']);
    expect([await worker.terminate(), worker.postMessage(1)]).toEqual([undefined, undefined]);
    expect(worker.eventNames()).toEqual([]);
  });

  test("a terminated worker's timers and workers stop", async ({ threads }) => {
    const counts = new Int32Array(new SharedArrayBuffer(4));
    const count = `setInterval(() => Atomics.add(require('worker_threads').workerData, 0, 1), 1);`;
    const worker = start(
      `${count} new threads.Worker(${JSON.stringify(count)}, { eval: true, workerData }).on('online', () => post(1))`,
      { workerData: counts },
    );
    await once(worker, 'message');
    await worker.terminate();
    const before = Atomics.load(counts, 0);
    await sleep(20);
    expect([Atomics.load(counts, 0), threads.running()]).toEqual([before, []]);
  });

  test('a worker that is left running is a leak, even if it is unreferenced', ({ rig }) => {
    rig.ledger.expect('leak');
    start(`parentPort.on('message', post)`).unref();
  });

  test('one that was told to terminate is none', ({ threads }) => {
    void start(`parentPort.on('message', post)`).terminate();
    expect(threads.calls().map((it) => it.op)).toEqual(['start', 'terminate']);
  });
}
