import { Worker, type WorkerOptions } from 'node:worker_threads';
import { test as base } from 'stuntrig/vitest';

export const test = base.extend<{ intercepted: void }>({
  intercepted: [({ threads }, use) => use(threads.intercept()), { auto: true }],
});

export const fixture = (name: string) => new URL(`fixtures/${name}`, import.meta.url);

const PRELUDE = `const threads = require('node:worker_threads'), { parentPort, workerData } = threads;
  const post = (...args) => parentPort.postMessage(...args);`;

export const start = (source: string, options?: WorkerOptions) =>
  new Worker(PRELUDE + source, { eval: true, ...options });

export interface Life {
  online: boolean;
  messages: any[];
  errors: any[];
  code: number;
}

/** All that a worker emits. Node keeps no order between the kinds, but for `exit` being last. */
export function lifeOf(worker: Worker): Promise<Life> {
  const life = { online: false, messages: [] as any[], errors: [] as any[] };
  worker.on('online', () => (life.online = true));
  worker.on('message', (it) => life.messages.push(it));
  worker.on('error', (it) => life.errors.push(it));
  return new Promise((resolve) => worker.on('exit', (code) => resolve({ ...life, code })));
}

export const run = (source: string, options?: WorkerOptions) => lifeOf(start(source, options));

/** Posts 1 when its timeout fires for the second time. */
export const REFRESHED_LATE = `let isRefreshed = false;
  const t = setTimeout(() => isRefreshed ? post(1) : setTimeout(() => {
    for (let i = 0; i < 300; i++) clearTimeout(setTimeout(post, 1));
    isRefreshed = true;
    t.refresh();
  }, 1), 50)`;
