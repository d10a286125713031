/** Runs each benchmark, or those named, in a process of its own so that none warms up another. */
import { execFileSync, spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

const here = import.meta.dirname;
const all = readdirSync(here)
  .filter((file) => file.endsWith('.ts'))
  .filter((file) => /^export async function run\(/m.test(readFileSync(join(here, file), 'utf8')))
  .map((file) => file.slice(0, -'.ts'.length));
const asked = process.argv.slice(2);
const unknown = asked.find((name) => !all.includes(name));
if (unknown !== undefined) {
  console.error(`There is no benchmark "${unknown}". There are: ${all.join(', ')}.`);
  process.exit(2);
}

// With no `paths`, 'stuntrig' is the built package. tsx would add a call to each of its closures.
execFileSync('npm', ['run', '--silent', 'build'], { stdio: 'inherit' });
const env = { ...process.env, TSX_TSCONFIG_PATH: join(here, 'shipped.json') };
for (const name of asked.length > 0 ? asked : all) {
  const url = JSON.stringify(pathToFileURL(join(here, `${name}.ts`)));
  const args = ['--import', 'tsx', '--eval', `import(${url}).then(({ run }) => run())`];
  if (spawnSync(process.execPath, args, { env, stdio: 'inherit' }).status !== 0)
    process.exitCode = 1;
}
