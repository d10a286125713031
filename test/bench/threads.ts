/** What a worker costs in a search, against a real thread that does the same. */
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { check, type Rig, threadsBackend } from 'stuntrig';
import { compare, printRow } from './rounds.ts';

const RUNS = 200;
const REAL_RUNS = 5;
const ECHO = `const { parentPort } = require('node:worker_threads');
  parentPort.on('message', (it) => parentPort.postMessage(it));`;

async function askAndTerminate(): Promise<void> {
  const worker = new Worker(ECHO, { eval: true, execArgv: [] });
  worker.postMessage(1);
  await once(worker, 'message');
  await worker.terminate();
}

async function scenario(rig: Rig): Promise<void> {
  (await rig.use(threadsBackend)).intercept();
  await askAndTerminate();
}

async function onRealThreads(): Promise<number> {
  for (let done = 0; done < REAL_RUNS; done++) await askAndTerminate();
  return REAL_RUNS;
}

export async function run(): Promise<void> {
  const { costRatio, subjectUs, baselineUs } = await compare(
    async () => (await check(scenario, { strategy: 'random', runs: RUNS, faults: 0 })).runs,
    onRealThreads,
  );
  const detail = `${subjectUs.toFixed(0)} µs against ${baselineUs.toFixed(0)} µs`;
  printRow('A run that asks one worker, against a real thread', costRatio, 'none set', detail);
}
