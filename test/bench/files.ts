/** What file I/O costs in a search, against the same calls on Node's thread pool. */
import { mkdtempSync, rmSync } from 'node:fs';
import { readFile, rename, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { check, filesBackend, type Rig } from 'stuntrig';
import { compare, printRow } from './rounds.ts';

const RUNS = 200;

async function saveAndLoad(folder: string): Promise<void> {
  await writeFile(join(folder, 'next'), 'state');
  await rename(join(folder, 'next'), join(folder, 'state'));
  await readFile(join(folder, 'state'));
}

async function scenario(rig: Rig): Promise<void> {
  const files = await rig.use(filesBackend);
  files.intercept();
  rig.choose('coin', [0, 1]);
  await saveAndLoad(files.scratch());
}

async function unintercepted(): Promise<number> {
  for (let done = 0; done < RUNS; done++) {
    const folder = mkdtempSync(join(tmpdir(), 'stuntrig-bench-'));
    await saveAndLoad(folder);
    rmSync(folder, { recursive: true });
  }
  return RUNS;
}

export async function run(): Promise<void> {
  const { costRatio, subjectUs, baselineUs } = await compare(
    async () => (await check(scenario, { strategy: 'random', runs: RUNS, faults: 0 })).runs,
    unintercepted,
  );
  const detail = `${subjectUs.toFixed(0)} µs against ${baselineUs.toFixed(0)} µs`;
  printRow('A run that saves and loads a file, against plain Node', costRatio, 'none set', detail);
}
