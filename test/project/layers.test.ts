/** A rule that matches nothing passes every lint, so each part of it is shown a bad import. */
import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { expect, test } from 'vitest';
import { PACKAGE_DIR } from '../../harness/support/paths.ts';
import { scratchDir, writeFiles } from '../support/scratch.ts';

const ALLOWED = [
  ['core/seam', 'core/ledger/any.ts'],
  ['explore/run', 'report/any.ts'],
  ['backends/one/real', 'backends/one/any.ts'],
  ['backends/one', 'backend.ts'],
  ['tools', 'backends/one/any.ts'],
  ['vitest', 'vitest'],
];
const REFUSED = [
  ['support', 'core/errors.ts'],
  ['core/ledger', 'core/seam/any.ts'],
  ['core/rig', 'hardware/any.ts'],
  ['report', 'explore/run/any.ts'],
  ['explore/run', 'explore/search/any.ts'],
  ['explore/search', 'hardware/any.ts'],
  ['hardware', 'explore/shims/any.ts'],
  ['hardware', 'backends/one/any.ts'],
  ['verify', 'tools/any.ts'],
  ['backends/one', 'support/any.ts'],
  ['backends/one', 'backends/two/any.ts'],
  ['cli', 'vitest/any.ts'],
  ['cli', 'vitest'],
  ['tools', 'stuntrig'],
  ['elsewhere', 'support/any.ts'],
];
const FORMS = [
  (source: string) => `export { any } from '${source}';`,
  (source: string) => `import type { Any } from '${source}';`,
  (source: string) => `await import('${source}');`,
];

/** The files of which a rule with that name complains. */
function lint(files: Record<string, string>, rule: string) {
  const dir = scratchDir();
  const config = ['.oxlintrc.json', 'test/project/layers.mjs'];
  for (const name of config) files[name] = readFileSync(join(PACKAGE_DIR, name), 'utf8');
  writeFiles(dir, files);
  const oxlint = join(PACKAGE_DIR, 'node_modules', 'oxlint', 'bin', 'oxlint');
  const { stdout } = spawnSync(process.execPath, [oxlint, '--format', 'json'], {
    cwd: dir,
    encoding: 'utf8',
  });
  return JSON.parse(stdout)
    .diagnostics.filter((it) => it.code.includes(rule))
    .map((it) => it.filename)
    .toSorted();
}

test('the lint refuses exactly the imports that point the wrong way', () => {
  const filesFor = (pairs: string[][], name: string) =>
    pairs.flatMap(([folder, target], index) => {
      const source = target!.endsWith('.ts') ? posix.relative(folder!, target!) : target!;
      return FORMS.map((form, at) => [`harness/${folder}/${name}-${index}-${at}.ts`, form(source)]);
    });
  const refused = filesFor(REFUSED, 'refused');
  const files = Object.fromEntries([...filesFor(ALLOWED, 'allowed'), ...refused]);
  expect(lint(files, 'layers')).toEqual(refused.map(([file]) => file!).toSorted());
});

test('the lint refuses a cycle, even one of types', () => {
  const files = {
    'harness/support/a.ts': `import type { B } from './b.ts'; export type A = B[];`,
    'harness/support/b.ts': `import type { A } from './a.ts'; export type B = A[];`,
  };
  expect(lint({ ...files }, 'no-cycle')).toEqual(Object.keys(files));
});

test('no name of a type is declared twice', () => {
  const harness = join(PACKAGE_DIR, 'harness');
  const declaration = /^(?:export )?(?:abstract )?(?:interface|class|type) (\w+)/gm;
  const files = readdirSync(harness, { recursive: true, encoding: 'utf8' });
  const declared = files
    .filter((file) => file.endsWith('.ts'))
    .flatMap((file) =>
      [...readFileSync(join(harness, file), 'utf8').matchAll(declaration)].map(([, name]) => ({
        name,
        file,
      })),
    );
  expect(declared.length).toBeGreaterThan(300);
  const isRepeated = ({ name, file }) =>
    declared.some((it) => it.name === name && it.file !== file);
  expect(declared.filter(isRepeated).map(({ name, file }) => `${name} in ${file}`)).toEqual([]);
});
