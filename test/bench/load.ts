/** What `import 'stuntrig'` costs, beside loading every module of the kit. */
import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { PACKAGE_DIR } from '../../harness/support/paths.ts';
import { median } from './rounds.ts';

const ROUNDS = 15;
const DIST = join(PACKAGE_DIR, 'dist');
/** These run a program when they are loaded, or need a browser or Vitest. */
const NOT_LIBRARY = /^(cli|vitest|page|viewer)\b|probe\.js$/;

function loadMs(files: string[]): number {
  const imports = files.map((file) => `import '${pathToFileURL(join(DIST, file)).href}';`).join('');
  const script = `const start = performance.now();
    await import(${JSON.stringify(`data:text/javascript,${encodeURIComponent(imports)}`)});
    console.log(performance.now() - start);`;
  return Number(execFileSync(process.execPath, ['--input-type=module'], { input: script }));
}

export async function run(): Promise<void> {
  const all = readdirSync(DIST, { recursive: true, encoding: 'utf8' }).filter(
    (file) => file.endsWith('.js') && !NOT_LIBRARY.test(file),
  );
  const rounds = Array.from({ length: ROUNDS }, () => [loadMs(['index.js']), loadMs(all)] as const);
  const ratio = median(rounds.map(([entry, whole]) => entry / whole));
  const entryMs = median(rounds.map(([entry]) => entry));
  console.log(
    `Importing stuntrig, beside all ${all.length} modules: ${ratio.toFixed(2)}× (${entryMs.toFixed(0)} ms)`,
  );
}
