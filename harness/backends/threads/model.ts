/** Workers that add up what they are sent, and tell the sum by their exit code. */
import type { Worker } from 'node:worker_threads';
import type { ModelRef, ModelSequence, SideModel } from '../../backend.ts';
import type { ThreadsApi, ThreadsControls } from './api.ts';
import { threadsBackend, type ThreadsFaults } from './declaration.ts';

type ThreadsSequence = ModelSequence<ThreadsApi, ThreadsFaults, ThreadsControls>;

/** Each is a thread on the real side. */
const MOST_STARTS = 4;
const ADDER = `
  const { parentPort, workerData } = require('node:worker_threads');
  let sum = workerData;
  parentPort.on('message', (it) => (it === 'exit' ? process.exit(sum) : (sum += it.add)));`;

function start(s: ThreadsSequence): ModelRef {
  return s.api.start(ADDER, { eval: true, workerData: s.below(5) });
}

export const model: SideModel<ThreadsApi, ThreadsFaults, ThreadsControls> = {
  backend: threadsBackend,
  setup: (s) => void start(s),
  actions: {
    start(s) {
      if (s.results('start').length >= MOST_STARTS) return;
      if (s.chance(0.2)) s.standIn.fail('start', { fault: 'refused' });
      if (s.chance(0.2)) s.api.start(s.pick(['bare.js', 7]));
      else start(s);
    },
    add: (s) => s.api.postMessage(s.handle('worker'), { add: s.below(3) }),
    uncloneable: (s) => s.api.postMessage(s.handle('worker'), s.constant('Math.max', Math.max)),
    exit(s) {
      // The code of one that was terminated depends on whether its thread had started.
      const worker = s.pick(s.live('worker').filter((it) => (s.peek(it) as Worker).threadId > 0));
      s.api.postMessage(worker, 'exit');
      s.standIn.exitOf(worker);
    },
    terminate: (s) => s.api.terminate(s.handle('worker')),
  },
  weights: { add: 5, terminate: 0.5 },
  finish(s) {
    for (const worker of s.live('worker')) s.api.terminate(worker);
  },
};
