/** The built package, outside Vitest. */
import { spawnSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { PACKAGE_DIR } from '../../harness/support/paths.ts';
import { nodeOf } from '../package/consumer.ts';
import { heavy, HEAVY_DIR } from '../support/packages.ts';
import { needs } from '../support/prerequisites.ts';
import { project } from './project.ts';

const TSX = pathToFileURL(join(PACKAGE_DIR, 'node_modules/tsx/dist/loader.mjs')).href;

function run(node, args, files, env = {}) {
  const cwd = project({ 'package.json': { type: 'module' }, ...files });
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(PACKAGE_DIR, join(cwd, 'node_modules/stuntrig'), 'junction');
  return spawnSync(node, args, {
    cwd,
    env: { ...process.env, ...env },
    encoding: 'utf8',
    timeout: 50_000,
  });
}

const SEARCH = {
  'engine.ts': `import { createRequire } from 'node:module';
    import { InjectedFault } from 'stuntrig';
    enum Size {
      One = 1,
    }
    const native = createRequire(import.meta.url)('./engine.node');
    export async function start(): Promise<void> {
      const conn = await native.create(Size.One);
      await native.use(conn).then(() => native.destroy(conn), (it) => it instanceof InjectedFault || process.exit(3));
    }`,
  'main.js': `import { check } from 'stuntrig';
    if (process.argv[2]) await import('./engine.ts').catch(() => {});
    const { failure } = await check(async (rig) => {
      const { api, mayFail } = rig.resource('conn');
      mayFail('use');
      await (await rig.load('./engine.ts', { replace: { 'engine.node': api } })).start();
    });
    console.log(failure.report);`,
};

test.for([
  [20, []],
  [20, ['--import', TSX]],
  [24, []],
  [24, ['--import', TSX]],
])('a search loads TypeScript and replays under Node %s %s', ([major, flags], { skip }) => {
  needs(skip, () => nodeOf(major));
  const { stdout, stderr } = run(nodeOf(major), [...flags, 'main.js', ...flags], SEARCH);
  expect(stderr).toBe('');
  expect(stdout).toMatch(/^leak: [^]*engine\.ts:8/);
  // A replay watches for escapes from its first step, when the loader's libraries have yet to load.
  const env = { STUNTRIG_REPLAY: /STUNTRIG_REPLAY=(\S+)/.exec(stdout)[1], TSX_DISABLE_CACHE: '1' };
  expect(run(nodeOf(major), [...flags, 'main.js'], SEARCH, env).stdout).toMatch(/^leak: /);
});

test('a require that cannot load ES modules is told so, with the name of Jest', () => {
  const files = { 'main.cjs': `require('stuntrig').check.name; require('stuntrig/backend')` };
  expect(run(process.execPath, ['main.cjs'], files).status).toBe(0);
  const { stderr } = run(process.execPath, ['--no-experimental-require-module', 'main.cjs'], files);
  expect(stderr).toContain("Jest's CommonJS mode is not supported");
});

test('a bundler that meets a require of the kit gets the kit', () => {
  const esbuild = join(PACKAGE_DIR, 'node_modules/.bin/esbuild');
  const flags = ['--bundle', '--platform=node', '--format=esm', '--log-level=error'];
  const files = { 'main.cjs': `require('stuntrig').check` };
  const { stdout } = run(esbuild, ['main.cjs', ...flags, '--minify'], files);
  expect(stdout.includes('rig.use needs the result of defineBackend')).toBe(true);
});

test('Jest is refused by name, but for a plain rig in an ES module', ({ skip }) => {
  needs(skip, heavy('jest'));
  const jest = join(HEAVY_DIR, 'node_modules/jest/bin/jest.js');
  const config = JSON.stringify({ transform: {}, testMatch: ['<rootDir>/*.test.?js'] });
  const args = ['--experimental-vm-modules', jest, '--runInBand', '--config', config];
  const { stderr } = run(process.execPath, args, {
    'a.test.cjs': `test('require', () => { expect(() => require('stuntrig')).toThrow('Jest') });`,
    'b.test.mjs': `import { check, createRig } from 'stuntrig';
      test('search', () => expect(check(() => {})).rejects.toThrow('cannot run under Jest'));
      test('load', () => expect(createRig().load('node:os')).rejects.toThrow('cannot run under Jest'));
      test('plain', async () => {
        const rig = createRig();
        await rig.resource('conn').api.create();
        await expect(rig.close()).rejects.toThrow('leak');
      });`,
  });
  expect(stderr).toContain('4 passed, 4 total');
});
