/** A run that loads @duckdb/node-api afresh, beside reloading it through `require.cache`. */
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { HEAVY_DIR, remedyFor } from '../support/packages.ts';
import { median, printRow } from './rounds.ts';

export async function run(): Promise<void> {
  const remedy = remedyFor('@duckdb/node-api');
  if (remedy) return console.log(`Skipped. ${remedy}`);
  // In plain Node, because tsx's hooks would slow down the baseline's `require`.
  const script = join(import.meta.dirname, 'fixtures', 'reload.mjs');
  const output = execFileSync(process.execPath, [script, HEAVY_DIR], { encoding: 'utf8' });
  const rounds = JSON.parse(output) as { runMs: number; floorMs: number; reloadMs: number }[];
  const [runMs, reloadMs] = [rounds.map((it) => it.runMs), rounds.map((it) => it.reloadMs)].map(
    median,
  );
  printRow(
    'A run that loads @duckdb/node-api, beside a reload through require.cache',
    median(rounds.map((it) => it.runMs / it.reloadMs)),
    'at most 0.10',
    `${runMs!.toFixed(1)} against ${reloadMs!.toFixed(0)} ms`,
  );
  const floor = median(rounds.map((it) => it.floorMs / it.reloadMs));
  console.log(
    `The package's own top-level code, with no loader, is ${floor.toFixed(2)}× that reload.`,
  );
}
