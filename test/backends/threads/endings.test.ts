/** What the end of a worker, a child or a port leaves undone, and what it clears up. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { check, filesBackend, processesBackend, type Rig, threadsBackend } from 'stuntrig';
import { expect, test } from 'vitest';
import { lifeOf, run, start } from '../../contract/threads/fixture.ts';

const child = (script: string) =>
  spawn(process.execPath, ['-e', script], { stdio: ['ignore', 'pipe', 'pipe', 'ipc'] });

async function outcomesOf(body: (path: string) => Promise<unknown>) {
  const outcomes = new Set<unknown>();
  const scenario = async (rig: Rig) => {
    const files = await rig.use(filesBackend);
    for (const it of [files, await rig.use(threadsBackend), await rig.use(processesBackend)])
      it.intercept();
    fs.writeFileSync(files.scratch('file'), 'text');
    outcomes.add(await body(files.scratch('file')));
  };
  const { failure } = await check(scenario, { faults: 0, runs: 80 });
  expect(failure?.report).toBeUndefined();
  return [...outcomes].toSorted((a, b) => String(a).localeCompare(String(b)));
}

test.for(['unlinkSync(workerData)', 'promises.unlink(workerData)'])(
  'a `finally` after process.exit() cannot call %s',
  async (call) => {
    const outcomes = await outcomesOf(async (path) => {
      await run(`try { process.exit() } finally { require('fs').${call} }`, { workerData: path });
      await fs.promises.stat('.');
      return fs.existsSync(path);
    });
    expect(outcomes).toEqual([true]);
  },
);

test("a worker's and a child's descriptors end with it", async () => {
  const script = `const fs = require('fs'); fs.openSync(process.execPath); fs.opendirSync('.');`;
  expect(await outcomesOf(async () => (await run(script)).code)).toEqual([0]);
  expect(await outcomesOf(async () => (await once(child(script), 'close'))[0])).toEqual([0]);
});

test.for([
  ['a timeout', 'setTimeout(() => {}, 1)'],
  ['a message to wait for', `parentPort.once('message', () => {})`],
])('beforeExit comes again in every schedule if it leaves %s', async ([, work]) => {
  const outcomes = await outcomesOf(async () => {
    const worker = start(`let left = 2;
      process.on('beforeExit', () => { post(left); if (--left > 0) ${work} })`);
    worker.once('message', () => worker.postMessage('heard'));
    return (await lifeOf(worker)).messages.join();
  });
  expect(outcomes).toEqual(['2,1']);
});

test('terminate() may cut short the read of an evaluated script, and that is no leak', async () => {
  const outcomes = await outcomesOf(async (workerData) => {
    const script = `post('ready'); require('fs').promises.readFile(workerData).then(() => post('read'))`;
    const worker = start(script, { workerData });
    const life = lifeOf(worker);
    await once(worker, 'message');
    await worker.terminate();
    return (await life).messages.join();
  });
  expect(outcomes).toEqual(['ready', 'ready,read']);
});

test("a child's writes may arrive as one chunk", async () => {
  const outcomes = await outcomesOf(async () => {
    const { stdout } = child(`process.stdout.write('a'); process.stdout.write('b')`);
    const chunks: unknown[] = [];
    await once(
      stdout!.on('data', (it) => chunks.push(it)),
      'close',
    );
    return chunks.join(' ');
  });
  expect(outcomes).toEqual(['a b', 'ab']);
});
