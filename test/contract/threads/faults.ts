import { once } from 'node:events';
import { InjectedFault } from 'stuntrig';
import { expect } from 'vitest';
import { lifeOf, run, start, test } from './fixture.ts';

export function faults() {
  test('a thread that fails to start reports an error and exits, and is never online', async ({
    threads,
  }) => {
    threads.fail('start');
    const errors = [expect.objectContaining({ code: 'ERR_WORKER_INIT_FAILED' })];
    expect(await run('post(1)')).toEqual({ online: false, messages: [], errors, code: 1 });
  });

  test('a refused thread throws from the constructor', ({ threads }) => {
    threads.fail('start', { fault: 'refused' });
    expect(() => start('')).toThrow(expect.objectContaining({ code: 'ERR_WORKER_INIT_FAILED' }));
    expect(threads.running()).toEqual([]);
  });

  for (const fault of ['crashes', 'exits'] as const) {
    const errors = fault === 'crashes' ? [expect.any(InjectedFault)] : [];

    test(`a worker ${fault} before its script runs`, async ({ threads }) => {
      threads.fail('start', { fault });
      expect(await run('post(1)')).toEqual({ online: true, messages: [], errors, code: 1 });
      expect((await run('post(1)')).messages).toEqual([1]);
    });

    test(`a worker ${fault} at a message, which is lost`, async ({ threads }) => {
      const worker = start(`parentPort.on('message', post)`);
      const life = lifeOf(worker);
      threads.fail('postMessage', { fault, where: (_, value) => value === 'fatal' });
      worker.postMessage('first');
      await once(worker, 'message');
      worker.postMessage('fatal');
      expect(await life).toEqual({ online: true, messages: ['first'], errors, code: 1 });
      expect(await threads.exitOf(worker)).toBe(1);
    });
  }
}
