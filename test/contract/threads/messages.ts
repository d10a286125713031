import { once } from 'node:events';
import { expect } from 'vitest';
import { lifeOf, run, start, test } from './fixture.ts';

const ECHO = `parentPort.on('message', (it) => (it === 'end' ? parentPort.close() : post(it)))`;

export function messages() {
  test('messages keep their order, and wait for a listener', async () => {
    const worker = start(`setTimeout(() => { ${ECHO} }, 5)`);
    for (const message of [1, 2, 3, 'end']) worker.postMessage(message);
    expect((await lifeOf(worker)).messages).toEqual([1, 2, 3]);
  });

  test('no listener runs inside postMessage', async () => {
    const worker = start(ECHO);
    await once(worker, 'online');
    let heard = 0;
    worker.on('message', () => heard++);
    for (const message of [1, 2, 3, 'end']) worker.postMessage(message);
    expect(heard).toBe(0);
    await once(worker, 'exit');
    expect(heard).toBe(3);
  });

  test('a message is a structured clone, made as it is posted', async () => {
    class Point {
      x = 1;
    }
    const worker = start(ECHO);
    const sent: any = { point: new Point(), bytes: Buffer.from('a'), when: new Date(0) };
    sent.self = sent;
    worker.postMessage(sent);
    sent.point.x = 2;
    worker.postMessage('end');
    const [got] = (await lifeOf(worker)).messages;
    expect([got.point, got.bytes, got.when]).toStrictEqual([
      { x: 1 },
      new Uint8Array([97]),
      new Date(0),
    ]);
    expect(got.self).toBe(got);
  });

  test('what cannot be cloned throws, and is not sent', async () => {
    const worker = start(ECHO);
    expect(() => worker.postMessage(() => {})).toThrow(
      expect.objectContaining({ name: 'DataCloneError' }),
    );
    worker.postMessage('end');
    expect((await lifeOf(worker)).messages).toEqual([]);
  });

  test('a transferred buffer is detached at once', async () => {
    const [first, second] = [new Uint8Array([1, 2]), new Uint8Array([3])];
    const worker = start(`post(workerData); ${ECHO}`, {
      workerData: first,
      transferList: [first.buffer],
    });
    worker.postMessage(second, [second.buffer]);
    expect([first.length, second.length]).toEqual([0, 0]);
    worker.postMessage('end');
    expect((await lifeOf(worker)).messages).toEqual([new Uint8Array([1, 2]), new Uint8Array([3])]);
  });

  test('shared memory is shared, and a wait that need not block answers', async () => {
    const words = new Int32Array(new SharedArrayBuffer(4));
    const source = `Atomics.store(workerData, 0, 9);
      post([Atomics.wait(workerData, 0, 0), Atomics.wait(workerData, 0, 9, 0)])`;
    expect((await run(source, { workerData: words })).messages).toEqual([
      ['not-equal', 'timed-out'],
    ]);
    expect(words[0]).toBe(9);
  });

  test('all that was posted arrives before the exit, even after a crash', async () => {
    const life = await run('for (let n = 0; n < 50; n++) post(n); throw new Error()');
    expect(life.messages).toEqual([...Array(50).keys()]);
  });
}
