/**
 * `npm run mutate -- [--seed 1] [--count 60] [NUMBER…]` makes one wrong edit at a time to a copy of
 * the core and the explorer, and reports those that no quick test notices. Numbers pick mutants out
 * of the sample, to try survivors again. A sample is the same for as long as the sources are.
 */
import { spawnSync } from 'node:child_process';
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import fc from 'fast-check';
import { mutationsIn } from './mutations.ts';

const ROOT = join(import.meta.dirname, '..', '..');
const COPIED = [
  'harness',
  'dist',
  'examples',
  'test',
  'package.json',
  'tsconfig.json',
  'vitest.config.ts',
];
const MUTATED = ['harness/core', 'harness/explore'];

/** The quickest comes first. */
const SUITES = [
  {
    tests: ['test/core', 'test/report/text', 'test/explore'],
    except: ['quiescence', 'escapes', 'hangs', 'strategies', 'dpor', 'dpor-fakes'],
  },
  // These save Node's own timer functions, which they can do only before any search.
  { tests: ['test/explore/quiescence', 'test/explore/escapes'], isolate: true },
  { tests: ['test/explore/hangs', 'test/explore/strategies', 'test/explore/dpor'] },
];
const LONG = ['mode-names', 'new-process', 'collection'];
/** A mutant may loop for ever, which counts as noticed. */
const LIMIT_MS = 75_000;

const { values, positionals } = parseArgs({
  options: { seed: { type: 'string', default: '1' }, count: { type: 'string', default: '60' } },
  allowPositionals: true,
});

const copy = mkdtempSync(join(tmpdir(), 'stuntrig-mutation-'));
process.on('exit', () => rmSync(copy, { recursive: true }));
for (const name of COPIED) cpSync(join(ROOT, name), join(copy, name), { recursive: true });
// Vitest keeps its caches in node_modules, so only the packages are shared.
mkdirSync(join(copy, 'node_modules'));
for (const name of readdirSync(join(ROOT, 'node_modules')).filter((it) => !it.startsWith('.'))) {
  symlinkSync(join(ROOT, 'node_modules', name), join(copy, 'node_modules', name), 'junction');
}

function run({ tests, except = [], isolate = false }: (typeof SUITES)[number]) {
  // Threads end with Vitest when it is killed, where a forked worker in an endless loop would stay.
  const flags = [
    '--bail=1',
    '--maxWorkers=1',
    `--isolate=${isolate}`,
    '--pool=threads',
    '--experimental.fsModuleCache',
  ];
  const excluded = [...LONG, ...except].map((name) => `--exclude=**/${name}.test.ts`);
  const args = ['node_modules/vitest/vitest.mjs', 'run', ...flags, ...excluded, ...tests];
  const options = {
    cwd: copy,
    timeout: LIMIT_MS,
    killSignal: 'SIGKILL',
    encoding: 'utf8',
  } as const;
  return spawnSync(process.execPath, args, options);
}

function judge() {
  for (const suite of SUITES) {
    const { status, error } = run(suite);
    if (status !== 0) return error ? 'timed out' : 'killed';
  }
  return 'SURVIVED';
}

const all = MUTATED.flatMap((folder) =>
  readdirSync(join(copy, folder), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.ts'))
    .toSorted()
    .flatMap((name) => {
      const file = join(folder, name);
      const source = readFileSync(join(copy, file), 'utf8');
      return mutationsIn(source).map((mutation) => ({ file, source, ...mutation }));
    }),
);
const count = Number(values.count);
const [sample] = fc.sample(fc.shuffledSubarray(all, { minLength: count, maxLength: count }), {
  seed: Number(values.seed),
  numRuns: 1,
  unbiased: true,
});

for (const { status, stdout, stderr } of SUITES.map(run)) {
  if (status !== 0) throw new Error(`The tests fail with no mutation.\n${stdout}${stderr}`);
}
const chosen = positionals.length > 0 ? positionals.map(Number) : [...sample!.keys()];
let killed = 0;
for (const number of chosen) {
  const { file, source, start, end, replacement } = sample![number]!;
  writeFileSync(join(copy, file), source.slice(0, start) + replacement + source.slice(end));
  const verdict = judge();
  writeFileSync(join(copy, file), source);
  if (verdict !== 'SURVIVED') killed++;
  const line = source.slice(0, start).split('\n').length;
  const edit = `${source.slice(start, end)}  =>  ${replacement}`.replaceAll(/\n\s*/g, ' ');
  console.log(`${number} ${verdict} ${file}:${line}  ${edit}`);
}
console.log(`Killed ${killed} of ${chosen.length}, from ${all.length} possible mutants.`);
