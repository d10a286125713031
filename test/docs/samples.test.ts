/**
 * Runs the manual's TypeScript. The word after ```ts says what a block is:
 *   none      a complete Vitest file, which must pass in fake mode
 *   fails     one that must fail, with the report that the next block shows
 *   name.ts   a module that the page's other blocks import
 *   fragment  not run
 */
import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join, resolve as resolvePath } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { INSTALL_FOLDER } from '../../harness/hardware/installed.ts';
import { PACKAGE_DIR } from '../../harness/support/paths.ts';
import { shortPath } from '../../harness/support/paths.ts';
import { needs } from '../support/prerequisites.ts';
import { writeFiles } from '../support/scratch.ts';
import { blocksOf, PAGES } from './pages.ts';

const BLOCKS = PAGES.flatMap((page) =>
  blocksOf(page).flatMap(({ language, mark, line, code }, index, all) => {
    if (!['ts', 'typescript'].includes(language) || mark === 'fragment') return [];
    const isModule = mark?.endsWith('.ts') ?? false;
    const name = isModule ? mark! : mark === 'fails' ? 'example.test.ts' : `line-${line}.test.ts`;
    const file = join(page.replaceAll(/\W/g, '-'), name);
    const report = mark === 'fails' ? all[index + 1]!.code : undefined;
    return [{ where: `${page}:${line}`, file, code, isModule, report }];
  }),
);

const CONFIG = `
import config from '../../vitest.config.ts';
const { resolve, test } = config({ mode: 'test' });
export default { resolve, test: { ...test, include: ['*/*.test.ts'], isolate: false, maxWorkers: 1 } };
`;

/** Within the checkout, so that a sample can import whatever the project has installed. */
let dir: string;
let results: { name: string; message: string; assertionResults: any[] }[];

function run(tool: string, ...args: string[]): Promise<string> {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(VITEST|STUNTRIG)/.test(name),
  );
  const options = { cwd: PACKAGE_DIR, env: { ...Object.fromEntries(inherited), NO_COLOR: '1' } };
  const script = join(PACKAGE_DIR, 'node_modules', tool);
  return new Promise((resolve) => {
    execFile(process.execPath, [script, ...args], options, (_, out, err) => resolve(out + err));
  });
}

beforeAll(async () => {
  mkdirSync(join(PACKAGE_DIR, INSTALL_FOLDER), { recursive: true });
  dir = mkdtempSync(join(PACKAGE_DIR, INSTALL_FOLDER, 'samples-'));
  writeFiles(dir, {
    ...Object.fromEntries(BLOCKS.map(({ file, code }) => [file, code])),
    'vitest.config.js': CONFIG,
    'tsconfig.json': '{ "extends": "../../tsconfig.json", "include": ["*/*.ts"], "exclude": [] }',
  });
  const report = join(dir, 'report.json');
  await run(
    'vitest/vitest.mjs',
    'run',
    `--root=${dir}`,
    '--reporter=json',
    `--outputFile=${report}`,
  );
  results = JSON.parse(readFileSync(report, 'utf8')).testResults;
}, 600_000);
afterAll(() => rmSync(dir, { recursive: true, force: true }));

/** A page shows a report as it is in a project of its own, and may cut a line short with `…`. */
function patternOf(shown: string): RegExp {
  const escaped = shown.trim().replaceAll(/[$()*+.?[\\\]^{|}]/g, '\\$&');
  return new RegExp(escaped.replaceAll(/ +/g, ' +').replaceAll('…', '.*'));
}

test.for(BLOCKS.filter((it) => !it.isModule))('$where', ({ file, report }, { skip }) => {
  if (report?.includes('Replay:')) needs(skip, 'posix');
  const { message, assertionResults } = results.find(
    (it) => resolvePath(it.name) === join(dir, file),
  )!;
  const folder = `${shortPath(dirname(join(dir, file)))}/`;
  const failures = assertionResults.flatMap((it) => it.failureMessages).join('\n');
  expect(message).toBe('');
  if (report === undefined) expect(failures).toBe('');
  else expect(failures.replaceAll(folder, '')).toMatch(patternOf(report));
  expect(assertionResults.map((it) => it.status)).toContain(report ? 'failed' : 'passed');
});

test('every sample passes the type check', async () => {
  expect(await run('typescript/bin/tsc', '-p', dir)).toBe('');
});
