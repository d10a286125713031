/** What the fixtures add to a test: 1,000 empty tests that take four of the fakes, beside bare ones. */
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_DIR } from '../../harness/support/paths.ts';
import { scratchDir } from '../support/scratch.ts';
import { median, printRow } from './rounds.ts';

const ROUNDS = 5;

/** Each round is a new Vitest run, so that warming up is paid for as it is in a user's file. */
function costsMs(result: string): { bare: number; fixtures: number } {
  const vitest = join(PACKAGE_DIR, 'node_modules', 'vitest', 'vitest.mjs');
  const { status, stdout, stderr } = spawnSync(process.execPath, [vitest, 'run', '--no-cache'], {
    cwd: join(import.meta.dirname, 'fixtures'),
    env: { ...process.env, STUNTRIG_MODE: 'fake', RESULT: result },
    encoding: 'utf8',
  });
  if (status !== 0) throw new Error(`The benchmark's tests failed:\n${stdout}${stderr}`);
  return JSON.parse(readFileSync(result, 'utf8'));
}

export async function run(): Promise<void> {
  const result = join(
    scratchDir((remove) => process.once('exit', remove)),
    'result.json',
  );
  const rounds = Array.from({ length: ROUNDS }, () => costsMs(result));
  const bare = median(rounds.map((it) => it.bare));
  const extra = median(rounds.map((it) => it.fixtures - it.bare));
  printRow(
    'An empty test with four fakes, beside one with no fixture',
    median(rounds.map((it) => it.fixtures / it.bare)),
    'at most 1 ms more a test',
    `${extra.toFixed(2)} ms more than ${bare.toFixed(2)} ms`,
  );
}
