/** The packed tarball, in a project that has no Vitest. */
import fs from 'node:fs';
import { join } from 'node:path';
import { publint } from 'publint';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { locateNixl } from '../../harness/backends/transfer/real/library.ts';
import { PACKAGE_DIR } from '../../harness/support/paths.ts';
import { readSettings } from '../../harness/core/settings.ts';
import { IS_POSIX, needs } from '../support/prerequisites.ts';
import { scratchDir } from '../support/scratch.ts';
import { Consumer, MANIFEST, nodeOf, SLOW } from './consumer.ts';
import { slowTier } from '../support/tiers.ts';

const project = new Consumer(scratchDir(afterAll));
const installed = join(project.dir, 'node_modules', 'stuntrig');
let tarball: string;

beforeAll(async () => {
  if (!IS_POSIX) return;
  tarball = await project.tarball();
  await project.install('--ignore-scripts', tarball);
}, SLOW.timeout);
beforeEach(({ skip }) => project.needsInstall(skip));

test('publint has nothing to say', async () => {
  const { buffer } = Uint8Array.from(fs.readFileSync(tarball));
  expect((await publint({ pack: { tarball: buffer }, level: 'warning' })).messages).toEqual([]);
});

test('it has no install script, nothing compiled, and no test', () => {
  expect(Object.keys(MANIFEST.scripts).filter((name) => name.endsWith('install'))).toEqual([]);
  const lock = fs.readFileSync(join(project.dir, 'package-lock.json'), 'utf8');
  expect(lock).not.toContain('hasInstallScript');
  const files = fs.readdirSync(installed, { recursive: true, encoding: 'utf8' });
  expect(files.filter((file) => /\.(node|so|o|gyp|test\.\w+)$|baseline/.test(file))).toEqual([]);
  expect(files).toContain(join('dist', 'wasm', 'transfer.wasm'));
});

test('it works with node:test, and with no Vitest installed', async () => {
  expect(fs.existsSync(join(project.dir, 'node_modules', 'vitest'))).toBe(false);
  const output = await project.succeed(['node', '--test', '--test-reporter=tap', 'node-test.js']);
  expect(output).toMatch(/# pass 4\n# fail 0\n/);
});

test('CommonJS can require it', async () => {
  const script = `console.log(typeof require('stuntrig').createRig)`;
  expect(await project.succeed(['node', '--input-type=commonjs', '-e', script])).toBe('function\n');
});

test('the command runs', async () => {
  expect(await project.succeed(['npx', 'stuntrig', '--version'])).toBe(`${MANIFEST.version}\n`);
});

test('it turns a stored trace into a page', async () => {
  const trace = join(PACKAGE_DIR, 'test', 'report', 'fixtures', 'version-1.trace');
  await project.succeed(['npx', 'stuntrig', 'view', trace, '--out', 'page.html']);
  expect(fs.readFileSync(join(project.dir, 'page.html'), 'utf8')).toContain('</script>');
});

test('hardware mode with no library fails, and says how to get it', async () => {
  const { status, output } = await project.run(['node', 'transfer.js'], {
    STUNTRIG_MODE: 'hardware',
  });
  expect(status).toBe(1);
  expect(output).toMatch(/Hardware mode needs NIXL, which is not installed.*npx stuntrig setup/);
});

test.for([
  [20, 24],
  [24, 20],
] as const)('a token made on Node %i replays on Node %i', async ([maker, reader], { skip }) => {
  needs(skip, () => [nodeOf(maker), nodeOf(reader)]);
  const found = JSON.parse(await project.succeed([nodeOf(maker), 'token.js']));
  const replayed = JSON.parse(await project.succeed([nodeOf(reader), 'token.js', found.token]));
  expect(found.kinds).toContain('release-in-use');
  expect(replayed).toEqual(found);
});

test('`npx stuntrig build` makes hardware mode work', SLOW, async ({ skip }) => {
  slowTier(skip);
  needs(skip, 'compiler', 'nixl');
  const hardware = { STUNTRIG_MODE: 'hardware', STUNTRIG_NIXL: locateNixl(readSettings().nixl) };
  expect((await project.run(['node', 'transfer.js'], hardware)).output).toMatch(
    /needs stuntrig's native addon.*npx stuntrig build/,
  );

  const before = fs.readdirSync(installed, { recursive: true });
  await project.succeed(['npx', 'stuntrig', 'build'], { PATH: process.env['PATH'] });
  expect(fs.readdirSync(installed, { recursive: true })).toEqual(before);
  expect(await project.succeed(['node', 'transfer.js'], hardware)).toBe('hardware: 1,2,3,4\n');
});
