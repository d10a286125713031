/** The runs a second of a soak under Vitest, on two cores against one. */
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PACKAGE_DIR } from '../../harness/support/paths.ts';
import { compare, printRow } from './rounds.ts';

const TIME = '20s';
const ROUNDS = 3;

export async function run(): Promise<void> {
  const out = mkdtempSync(join(tmpdir(), 'stuntrig-bench-'));
  const soakOn = (cores: string) => (): number => {
    const soak = ['dist/cli/main.js', 'soak', '--time', TIME, '--out', out];
    const vitest = ['node_modules/vitest/vitest.mjs', 'run', '--root', 'test/bench/fixtures/soak'];
    const node = process.execPath;
    const text = execFileSync('taskset', ['-c', cores, node, ...soak, '--', node, ...vitest], {
      cwd: PACKAGE_DIR,
      encoding: 'utf8',
      stdio: 'pipe',
    });
    return Number(/([\d,]+) runs in/.exec(text)![1]!.replaceAll(',', ''));
  };
  const { costRatio, subjectUs } = await compare(soakOn('0,1'), soakOn('0'), ROUNDS);
  rmSync(out, { recursive: true });
  const rate = Math.round(1e6 / subjectUs).toLocaleString('en-US');
  printRow('A soak on two cores, against one', 1 / costRatio, '1.8×', `${rate} runs a second`);
}
