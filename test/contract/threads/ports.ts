import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { MessageChannel, MessagePort, receiveMessageOnPort } from 'node:worker_threads';
import { expect } from 'vitest';
import { lifeOf, start, test } from './fixture.ts';

export function ports() {
  test('listeners get values, and event listeners get events', async () => {
    const { port1, port2 } = new (globalThis as any).MessageChannel();
    const heard: unknown[] = [];
    expect([port1 instanceof MessagePort, port2.hasRef()]).toEqual([true, false]);
    port2.on('message', (it: unknown) => heard.push(it));
    port2.addEventListener('message', (it: any) => heard.push([it.type, it.data]), { once: true });
    // oxlint-disable-next-line unicorn/prefer-add-event-listener -- it is what is tested
    port2.onmessage = (it: any) => heard.push({ data: it.data });
    expect(port2.hasRef()).toBe(true);
    port1.postMessage(1);
    port1.postMessage(2);
    port1.close();
    await once(port2, 'close');
    expect(heard).toEqual([1, ['message', 1], { data: 1 }, 2, { data: 2 }]);
  });

  test('a port closes only after its queue has been read', async () => {
    const { port1, port2 } = new MessageChannel();
    let isClosed = false;
    const closing = once(port2, 'close').then(() => (isClosed = true));
    port1.postMessage(1);
    port1.postMessage(2);
    port1.close();
    port1.postMessage(3);
    await once(port1, 'close');
    expect(await once(port2, 'message')).toEqual([1]);
    await sleep(5);
    expect(isClosed).toBe(false);
    expect([receiveMessageOnPort(port2), receiveMessageOnPort(port2)]).toEqual([
      { message: 2 },
      undefined,
    ]);
    await closing;
  });

  test('a started port with no listener loses its messages', async () => {
    const { port1, port2 } = new MessageChannel();
    port2.start();
    port1.postMessage(1);
    port1.close();
    // It closes only once its queue is empty.
    expect(await once(port2, 'close')).toHaveLength(1);
  });

  test('a port travels anywhere in a message, with its queue', async () => {
    const { port1, port2 } = new MessageChannel();
    const worker = start(`parentPort.once('message', ({ deep }) => {
      const port = deep.get('port');
      port.postMessage([port instanceof threads.MessagePort, threads.receiveMessageOnPort(port)]);
    })`);
    port1.postMessage('early');
    const left = once(port2, 'close');
    worker.postMessage({ deep: new Map([['port', port2]]) }, [port2]);
    const heard: unknown[] = [];
    port1.on('message', (it) => heard.push(it));
    await Promise.all([left, once(port1, 'close'), once(worker, 'exit')]);
    expect(heard).toEqual([[true, { message: 'early' }]]);
  });

  test('two workers talk over ports from their workerData', async () => {
    const { port1, port2 } = new MessageChannel();
    const lives = [port1, port2].map((port, index) =>
      lifeOf(
        start(`workerData.postMessage(${index}); workerData.once('message', post)`, {
          workerData: port,
          transferList: [port],
        }),
      ),
    );
    expect((await Promise.all(lives)).map((it) => it.messages)).toEqual([[1], [0]]);
  });

  test('a worker hands out a port of its own', async () => {
    const worker = start(`const { port1, port2 } = new MessageChannel();
      port1.on('message', (it) => port1.postMessage(it + 1));
      post(port2, { transfer: [port2] })`);
    const [port] = await once(worker, 'message');
    port.postMessage(1);
    expect(await once(port, 'message')).toEqual([2]);
    port.close();
    expect(await once(worker, 'exit')).toEqual([0]);
  });

  test('a port in a message that is never read closes', async () => {
    const [outer, inner] = [new MessageChannel(), new MessageChannel()];
    outer.port1.postMessage(inner.port2, [inner.port2]);
    outer.port2.close();
    expect(await once(inner.port1, 'close')).toHaveLength(1);
  });

  test('a bad transfer list throws, and moves nothing', () => {
    const [{ port1: sender }, { port1: port }] = [new MessageChannel(), new MessageChannel()];
    expect(() => sender.postMessage(port)).toThrow(/not listed in transferList/);
    expect(() => sender.postMessage(1, [sender])).toThrow(/contains source port/);
    expect(() => sender.postMessage(1, [port, port])).toThrow(/duplicate MessagePort/);
    expect(() => sender.postMessage(() => {}, [port])).toThrow(/could not be cloned/);
    expect(() => sender.postMessage(1, 5 as never)).toThrow(/must be an iterable/);
    expect(() => (sender as any).postMessage()).toThrow(/Not enough arguments/);
    expect(() => receiveMessageOnPort({} as never)).toThrow(/must be a MessagePort/);
    sender.postMessage(port, [port]);
    expect(() => sender.postMessage(port, [port])).toThrow(/already detached/);
    sender.close();
  });

  test.for(['its listener', 'a promise', 'nobody who has had a message'])(
    'the queue of a port that is closed by %s',
    async (closer) => {
      const { port1, port2 } = new MessageChannel();
      const got: unknown[] = [];
      const close = () => port1.close();
      port1.on('message', (it) => got.push(it));
      for (const it of [1, 2, 3]) port2.postMessage(it);
      if (closer === 'its listener') port1.once('message', close);
      else if (closer === 'a promise') void once(port1, 'message').then(close);
      else close();
      await once(port1, 'close');
      expect(got).toEqual(closer.startsWith('nobody') ? [] : [1, 2, 3]);
    },
  );
}
