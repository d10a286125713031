import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { text } from 'node:stream/consumers';
import nodeThreads, { MessageChannel, receiveMessageOnPort } from 'node:worker_threads';
import { check, createRig, defineBackend, threadsBackend } from 'stuntrig';
import { expect, test } from 'stuntrig/vitest';
import { onTestFinished, vi } from 'vitest';
import * as table from '../../../harness/isolates/codes.ts';
import { lifeOf, REFRESHED_LATE, run, start } from '../../contract/threads/fixture.ts';

const codes = { ...table };
const { Saved } = createRequire(import.meta.url)('./fixtures/saved.cjs');
const ECHO = `const { parentPort: port, workerData } = require('worker_threads');
  port.on('message', (it) => (console.log('said'), port.postMessage([it, workerData])))`;
const WAIT = 'Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)';

test("the codes are the module's", () => {
  const source = readFileSync(
    new URL('../../../assembly/threads/codes.ts', import.meta.url),
    'utf8',
  );
  for (const name of ['Phase', 'EventKind', 'PortFlag'] as const) {
    const members = new RegExp(`enum ${name} {([^}]*)}`)
      .exec(source)![1]!
      .matchAll(/(\w+)(?: = (\d+))?,/g);
    expect([...members].map(([, key, value], at) => [key, Number(value ?? at)])).toEqual(
      Object.entries(codes[name]),
    );
  }
  for (const name of ['MAIN_THREAD', 'BAD_HANDLE'] as const)
    expect(source).toContain(`${name} = ${codes[name]};`);
});

test.for([
  ['a timeout', 'setTimeout(post, 50, 1)', [1]],
  ['an immediate', 'setImmediate(post, 1)', [1]],
  ['a cleared timeout', 'clearTimeout(setTimeout(post, 50, 1))', []],
  ['a timeout cleared by its number', 'clearTimeout(+setTimeout(post, 50, 1))', []],
  ['an immediate that stays set', 'try { clearTimeout(setImmediate(post, 1)) } catch {}', [1]],
  ['an interval', 'const t = setInterval(() => (clearInterval(t), post(1)), 50)', [1]],
  [
    'a refreshed timeout',
    'let n = 0; const t = setTimeout(() => (post(n), n++ || t.refresh()), 50)',
    [0, 1],
  ],
  [
    'a cleared timeout that is refreshed',
    'const t = setTimeout(post, 50, 1); clearTimeout(t); t.refresh()',
    [],
  ],
  [
    'a timeout that is refreshed once its number has lapsed',
    'const t = setTimeout(post, 5, 1), id = +t; setTimeout(() => (clearTimeout(id), t.refresh()), 30)',
    [1, 1],
  ],
  ['a timeout that is refreshed after many others', REFRESHED_LATE, [1]],
] as const)(
  "under Vitest's fake timers a worker lives as long as %s",
  async ([, source, messages], { rig, threads }) => {
    threads.intercept();
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const worker = start(source);
    const life = lifeOf(worker);
    for (let round = 0; round < 3; round++) {
      await rig.idle();
      vi.advanceTimersByTime(50);
    }
    await rig.idle();
    expect(worker.threadId).toBe(-1);
    expect(await life).toMatchObject({ messages, code: 0 });
  },
);

test('what would block is refused with the remedy', async ({ threads }) => {
  threads.intercept();
  expect((await run(WAIT)).errors[0].message).toMatch(
    /Atomics.wait in worker#1.*useAtomics: false/,
  );
  const worker = start(`parentPort.on('message', post)`);
  const words = new Int32Array(new SharedArrayBuffer(4));
  expect(() => Atomics.wait(words, 0, 0, 1)).toThrow(/in the main thread would block/);
  const { port1 } = new MessageChannel();
  expect(() => {
    while (!receiveMessageOnPort(port1));
  }).toThrow(/A loop on receiveMessageOnPort/);
  await worker.terminate();
  expect(Atomics.wait(words, 0, 0, 1)).toBe('timed-out');
});

test('a search ends with that refusal, even if the worker catches it', async () => {
  const search = check(async (rig) => {
    (await rig.use(threadsBackend)).intercept();
    await run(`try { ${WAIT} } catch {}`);
  });
  await expect(search).rejects.toThrow(/Atomics.wait in worker#1/);
});

test('a class that was saved before intercept() starts its workers on the fake', async () => {
  const { failure } = await check(
    async (rig) => {
      const threads = await rig.use(threadsBackend);
      threads.intercept();
      threads.mayFail();
      const worker = new Saved(ECHO, { eval: true, workerData: 2, stdout: true });
      const output = text(worker.stdout);
      expect(await worker.ask(1)).toEqual([1, 2]);
      expect([worker.threadId, await worker.terminate(), await output]).toEqual([1, 1, 'said\n']);
      expect(() => new Saved(ECHO, { eval: true, env: {} })).toThrow(/saved before.*rig.load/);
    },
    { runs: 10 },
  );
  expect(failure?.report).toBeUndefined();
});

test('Node is left as it was found, and old workers and classes stay harmless', async () => {
  const view = () => [
    { ...nodeThreads },
    globalThis.MessageChannel,
    Atomics.wait,
    Object.getPrototypeOf(nodeThreads.Worker),
    Object.getOwnPropertyDescriptors(nodeThreads.Worker.prototype),
    Object.getOwnPropertyDescriptor(process, 'env'),
    process.stdout.listenerCount('unpipe'),
  ];
  const before = view();
  const rig = createRig({ allow: [{ kind: 'leak', handle: 'worker' }] });
  (await rig.use(threadsBackend)).intercept();
  const { Worker } = nodeThreads;
  const workers = [
    start('globalThis.leftBehind = setInterval(() => post(1), 1)'),
    new Saved(ECHO, { eval: true }),
  ];
  await once(workers[0], 'message');
  await rig.close();
  expect([view(), 'leftBehind' in globalThis]).toEqual([before, false]);
  for (const it of workers)
    expect([it.postMessage(1), await it.terminate()]).toEqual([undefined, undefined]);
  expect(await once(new Worker('process.exit(3)', { eval: true }), 'exit')).toEqual([3]);
});

test("a worker's call to another backend keeps it alive, and is not answered once it has ended", async ({
  rig,
  threads,
}) => {
  const engine = await rig.use(
    defineBackend<{ infer(): Promise<number> }>({
      name: 'engine',
      ops: { infer: { fake: () => 7 } },
    }),
  );
  threads.intercept();
  await rig.load('data:text/javascript,import "engine.node"', {
    replace: { 'engine.node': engine.api },
  });
  const source = `require('engine.node').infer().then((it) => post((workerData[0] = it)))`;
  for (const isTerminated of [false, true]) {
    const workerData = new Int32Array(new SharedArrayBuffer(4));
    const hold = engine.hold('infer');
    const worker = start(source, { workerData });
    await hold.reached;
    await rig.idle();
    expect(threads.running()).toEqual([worker]);
    if (isTerminated) await worker.terminate();
    hold.resume();
    await rig.idle();
    expect([workerData[0], threads.running()]).toEqual([isTerminated ? 0 : 7, []]);
  }
});

test('the escape of a real worker names the remedy', async () => {
  const { failure } = await check(() => {
    const { port1, port2 } = new MessageChannel();
    port1.close();
    return once(port2, 'close');
  });
  expect(failure?.report).toMatch(/rig.use\(threadsBackend\)/);
});
