/** Only a real Vitest run shows what becomes of a test that ends before its search. */
import { spawnSync } from 'node:child_process';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PACKAGE_DIR } from '../../harness/support/paths.ts';
import { scratchDir, writeFiles } from '../support/scratch.ts';

const TESTS = `
import { check } from '${PACKAGE_DIR.replaceAll('\\', '/')}/dist/index.js';
import { test } from '${PACKAGE_DIR.replaceAll('\\', '/')}/dist/vitest/index.js';
const scenario = (rig) => rig.concurrently({ a: () => rig.step(), b: () => rig.step() });
test('fixture', ({ explore }) => void explore(scenario));
test('function', () => void check(scenario));
test('awaited', ({ explore }) => explore(scenario));
test.concurrent('concurrent', ({ explore }) => void explore(scenario));
test.concurrent('its neighbour', () => check(scenario));
`;

test('a search that is not awaited fails its own test, and no other', () => {
  const dir = scratchDir();
  writeFiles(dir, { 'a.test.js': TESTS });
  symlinkSync(join(PACKAGE_DIR, 'node_modules'), join(dir, 'node_modules'), 'junction');
  const vitest = join(PACKAGE_DIR, 'node_modules/vitest/vitest.mjs');
  const { stderr } = spawnSync(
    process.execPath,
    [vitest, 'run', '--no-cache', '--reporter=json', '--outputFile=out.json'],
    { cwd: dir, encoding: 'utf8', env: { PATH: process.env['PATH'] } },
  );
  const [file] = JSON.parse(readFileSync(join(dir, 'out.json'), 'utf8')).testResults;
  const unawaited = expect.stringContaining('The test ended while its search was still running');
  expect(
    Object.fromEntries(file.assertionResults.map((it) => [it.title, it.failureMessages[0]])),
    stderr,
  ).toEqual({ fixture: unawaited, function: unawaited, concurrent: unawaited });
});
