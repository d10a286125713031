/** The orders that a search finds are exactly those that Node allows. */
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { MessageChannel } from 'node:worker_threads';
import { check, processesBackend, replay, type Rig, threadsBackend } from 'stuntrig';
import { expect, test } from 'vitest';
import { start } from '../../contract/threads/fixture.ts';

const CHILD = fileURLToPath(
  new URL('../../contract/processes/fixtures/child.cjs', import.meta.url),
);

async function intercept(rig: Rig) {
  for (const standIn of [await rig.use(threadsBackend), await rig.use(processesBackend)]) {
    standIn.intercept();
    standIn.mayFail();
  }
}

async function ordersOf(body: (log: (text: unknown) => void, rig: Rig) => unknown) {
  const orders = new Set<string>();
  const scenario = async (rig: Rig) => {
    await intercept(rig);
    const lines: unknown[] = [];
    await body((text) => void lines.push(text), rig);
    await rig.idle();
    orders.add(lines.join(' '));
  };
  const { failure, exhausted } = await check(scenario, {
    strategy: 'exhaustive',
    sameTick: false,
    runs: 3000,
  });
  expect([failure?.report, exhausted]).toEqual([undefined, true]);
  return [...orders].toSorted();
}

test("a message precedes 'online' only when the worker has exited, and an error may pass it", async () => {
  const orders = await ordersOf((log) => {
    const worker = start(`post('message'); throw 'error'`).on('message', log).on('error', log);
    worker.on('online', () => log('online')).on('exit', () => log('exit'));
  });
  expect(orders).toEqual([
    'message online error exit',
    'online error message exit',
    'online message error exit',
  ]);
});

test('one port keeps its order, and two ports do not', async () => {
  const orders = await ordersOf((log) => {
    const [one, two] = [new MessageChannel(), new MessageChannel()];
    for (const { port2 } of [one, two]) port2.on('message', log);
    one.port1.postMessage('a1');
    one.port1.postMessage('a2');
    two.port1.postMessage('b');
    log('posted');
  });
  expect(orders).toEqual(['posted a1 a2 b', 'posted a1 b a2', 'posted b a1 a2']);
});

test('a terminated worker may answer what came before, and nothing that came after', async () => {
  const orders = await ordersOf(async (log) => {
    const worker = start(`parentPort.on('message', post)`).on('message', log);
    worker.postMessage('before');
    const ending = worker.terminate();
    worker.postMessage('after');
    log(await ending);
  });
  expect(orders).toEqual(['0', '1', 'before 1']);
});

test("a child's exit may pass its messages, and its disconnect does not", async () => {
  const orders = await ordersOf((log) => {
    const child = fork(CHILD, [`process.send('message')`]).on('message', log);
    for (const event of ['disconnect', 'exit', 'close']) child.on(event, () => log(event));
  });
  expect(orders).toEqual([
    'exit message close disconnect',
    'message disconnect exit close',
    'message exit close disconnect',
  ]);
});

test("two of a child's messages may come with no microtask between them", async () => {
  const orders = await ordersOf((log) => {
    fork(CHILD, ['process.send(1); process.send(2)']).on('message', (it) => {
      log(it);
      queueMicrotask(() => log('then'));
    });
  });
  expect(orders).toEqual(['1 2 then then', '1 then 2 then']);
});

test("code that awaits a message and then 'exit' misses the exit, and the token replays", async () => {
  const scenario = async (rig: Rig) => {
    await intercept(rig);
    const worker = start('post(1)');
    await once(worker, 'message');
    await once(worker, 'exit');
  };
  const { failure } = await check(scenario);
  expect(failure?.kinds).toEqual(['deadlock']);
  expect((await replay(scenario, failure!.token)).failure?.kinds).toEqual(['deadlock']);
});

test("a worker's timers run on the virtual clock, and none is left when it ends", async () => {
  const scenario = async (rig: Rig) => {
    await intercept(rig);
    const startMs = Date.now();
    const worker = start('setInterval(() => post(1), 3_600_000)');
    await once(worker, 'message');
    await worker.terminate();
    expect(Date.now() - startMs).toBeGreaterThanOrEqual(3_600_000);
  };
  expect(
    (await check(scenario, { runs: 50, leftoverTimers: 'fail' })).failure?.report,
  ).toBeUndefined();
});

test('a search crashes workers', async () => {
  const { failure } = await check(async (rig) => {
    (await rig.use(threadsBackend)).intercept();
    const worker = start(`parentPort.on('message', post)`).on('error', () => {});
    worker.postMessage(1);
    await new Promise((resolve) => worker.on('message', resolve));
    await worker.terminate();
  });
  expect(failure).toMatchObject({
    kinds: ['deadlock'],
    faults: [expect.stringMatching(/failed|crashes/)],
  });
});

test.for([
  ['worker#1', () => start(`parentPort.on('message', post)`)],
  ['child#1', () => fork(CHILD, [`process.on('message', () => {})`])],
] as const)('%s is a leak if it is left running', async ([name, begin]) => {
  const { failure } = await check(async (rig) => {
    await intercept(rig);
    begin();
    await rig.step();
  });
  expect(failure?.kinds).toEqual(['leak']);
  expect(failure?.report).toMatch(new RegExp(`${name}[^]*(orders.test|fixture).ts`));
});
