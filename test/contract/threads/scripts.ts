import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { isMainThread, SHARE_ENV, Worker } from 'node:worker_threads';
import { expect, vi } from 'vitest';
import { fixture, lifeOf, run, start, test } from './fixture.ts';

export function scripts() {
  test('a worker knows who it is', async () => {
    const worker = start(
      `post([threads.isMainThread, threads.threadId, workerData, process.argv.slice(1), typeof process.send])`,
      { workerData: new Map([[1, 2n]]), argv: [7] },
    );
    const { threadId } = worker;
    expect((await lifeOf(worker)).messages).toEqual([
      [false, threadId, new Map([[1, 2n]]), ['[worker eval]', '7'], 'undefined'],
    ]);
    expect([threadId > 0, worker.threadId, isMainThread]).toEqual([true, -1, true]);
  });

  test('each worker has modules of its own', async () => {
    const file = fileURLToPath(fixture('common.cjs'));
    const lives = await Promise.all(
      [file, fixture('common.cjs')].map((it) => lifeOf(new Worker(it))),
    );
    const said = [{ count: 1, isMain: true, argv: [process.execPath, file] }];
    expect(lives.map((it) => it.messages)).toEqual([said, said]);
  });

  test('a module may await, and ends with 13 if it is left waiting', async () => {
    const url = fixture('module.mjs');
    expect(await lifeOf(new Worker(url))).toMatchObject({ messages: [[1, url.href]], code: 2 });
    expect((await lifeOf(new Worker(url, { workerData: 'hang' }))).code).toBe(13);
  });

  test('a data URL is a module', async () => {
    const source = `import { parentPort } from 'node:worker_threads'; parentPort.postMessage(1)`;
    const worker = new Worker(new URL(`data:text/javascript,${encodeURIComponent(source)}`));
    expect((await lifeOf(worker)).messages).toEqual([1]);
  });

  test('a missing or broken script is an error of the worker', async () => {
    const missing = await lifeOf(new Worker(fixture('absent.cjs')));
    expect(missing).toMatchObject({ errors: [{ code: 'MODULE_NOT_FOUND' }], code: 1 });
    expect(await run('let let')).toMatchObject({ errors: [{ name: 'SyntaxError' }], code: 1 });
  });

  test.for([
    ['bare.js', {}, 'ERR_WORKER_PATH'],
    [7, {}, 'ERR_INVALID_ARG_TYPE'],
    [new URL('https://localhost/a.js'), {}, 'ERR_INVALID_URL_SCHEME'],
    [new URL('file:///a.js'), { eval: true }, 'ERR_INVALID_ARG_VALUE'],
    ['./a.js', { env: 3 }, 'ERR_INVALID_ARG_TYPE'],
    ['./a.js', { argv: 'a' }, 'ERR_INVALID_ARG_TYPE'],
  ] as const)('new Worker(%s, %j) throws %s', ([script, options, code]) => {
    expect(() => new Worker(script as never, options as never)).toThrow(
      expect.objectContaining({ code }),
    );
  });

  test('its environment is a copy, its own, or shared', async ({ onTestFinished }) => {
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv('THREADS_TEST', 'outer');
    const source = `post(process.env.THREADS_TEST); process.env.THREADS_TEST = 'inner'`;
    expect((await run(source)).messages).toEqual(['outer']);
    expect((await run(source, { env: { THREADS_TEST: 5 as never } })).messages).toEqual(['5']);
    expect(process.env['THREADS_TEST']).toBe('outer');
    await run(source, { env: SHARE_ENV });
    expect(process.env['THREADS_TEST']).toBe('inner');
  });

  test('its streams can be captured', async () => {
    const source = `console.error('e'); process.stdin.on('data', (it) => console.log('got ' + it))`;
    const worker = start(source, { stdin: true, stdout: true, stderr: true });
    worker.stdin!.end('x');
    const said = Promise.all([text(worker.stdout), text(worker.stderr), once(worker, 'exit')]);
    expect(await said).toEqual(['got x\n', 'e\n', [0]]);
  });

  test("a function made from text sees the worker's globals", async () => {
    expect((await run(`new Function('setTimeout(() => process.exit(6), 1)')()`)).code).toBe(6);
    expect((await run(`globalThis.process.exit(7)`)).code).toBe(7);
  });

  test('a subclass of Worker keeps its own members', async () => {
    class Named extends Worker {
      label = 'mine';
      override terminate() {
        this.label = 'ended';
        return super.terminate();
      }
    }
    const worker = new Named('setInterval(() => {}, 1000)', { eval: true });
    expect([worker instanceof Worker, worker instanceof Named, worker.label]).toEqual([
      true,
      true,
      'mine',
    ]);
    await worker.terminate();
    expect([worker.label, worker.threadId]).toEqual(['ended', -1]);
  });
}
