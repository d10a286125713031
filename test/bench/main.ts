/** Runs each benchmark, or those named, in a process of its own so that none warms up another. */
import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const here = import.meta.dirname;
const all = readdirSync(here)
  .filter((file) => file.endsWith('.ts'))
  .filter((file) => /^export async function run\(/m.test(readFileSync(join(here, file), 'utf8')))
  .map((file) => file.slice(0, -'.ts'.length));
const asked = process.argv.slice(2);
const unknown = asked.find((name) => !all.includes(name));

if (unknown !== undefined) {
  console.error(`There is no benchmark "${unknown}". There are: ${all.join(', ')}.`);
  process.exitCode = 2;
} else if (asked.length === 1) {
  await (await import(join(here, `${asked[0]}.ts`))).run();
} else {
  for (const name of asked.length > 0 ? asked : all) {
    const args = [...process.execArgv, import.meta.filename, name];
    if (spawnSync(process.execPath, args, { stdio: 'inherit' }).status !== 0) process.exitCode = 1;
  }
}
