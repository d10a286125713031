/** A pattern that matches nothing passes every lint, so each rule is shown a bad import. */
import { spawnSync } from 'node:child_process';
import { copyFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { PACKAGE_DIR } from '../../harness/core/paths.ts';
import { scratchDir, writeFiles } from '../support/scratch.ts';

const ABOVE_CORE = ['backends/transfer', 'explore', 'report', 'sweep', 'onboard', 'mutants'];
const MAY_IMPORT = {
  core: [],
  report: ['core'],
  explore: ['core', 'report'],
  'backends/transfer': ['core'],
  'backends/processes': ['core', 'backends/transfer', 'sweep'],
  sweep: ['core', ...ABOVE_CORE],
  onboard: ['core', ...ABOVE_CORE],
  mutants: ['core', ...ABOVE_CORE],
  vitest: ['core', ...ABOVE_CORE, 'the Vitest package'],
  cli: ['core', ...ABOVE_CORE],
};
const TARGETS = ['core', ...ABOVE_CORE, 'vitest', 'cli', 'the Vitest package'];

test('the lint refuses exactly the imports that point the wrong way', () => {
  const dir = scratchDir();
  copyFileSync(join(PACKAGE_DIR, '.oxlintrc.json'), join(dir, '.oxlintrc.json'));
  const expected: string[] = [];
  for (const [layer, allowed] of Object.entries<string[]>(MAY_IMPORT)) {
    for (const target of TARGETS.filter((it) => it !== layer)) {
      const file = `harness/${layer}/to-${target.replaceAll(/\W/g, '-')}.ts`;
      const path = relative(dirname(file), `harness/${target}/any.ts`);
      const source = target === 'the Vitest package' ? 'vitest' : path;
      writeFiles(dir, { [file]: `export { any } from '${source}';\n` });
      if (!allowed.includes(target)) expected.push(file);
    }
  }
  const oxlint = join(PACKAGE_DIR, 'node_modules', 'oxlint', 'bin', 'oxlint');
  const { stdout } = spawnSync(process.execPath, [oxlint, '--format', 'json'], {
    cwd: dir,
    encoding: 'utf8',
  });
  const refused = JSON.parse(stdout)
    .diagnostics.filter((it) => it.code.includes('no-restricted-imports'))
    .map((it) => it.filename);
  expect(refused.toSorted()).toEqual(expected.toSorted());
});
