/** A name in the mode that meets no backend, as whole runs of the built kit show it. */
import { spawnSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { PACKAGE_DIR } from '../../harness/support/paths.ts';
import { freshEnv } from '../hardware/support.ts';
import { scratchDir, writeFiles } from '../support/scratch.ts';
import { slowTier } from '../support/tiers.ts';

const dir = scratchDir(afterAll);
mkdirSync(join(dir, 'node_modules'));
symlinkSync(PACKAGE_DIR, join(dir, 'node_modules', 'stuntrig'), 'junction');
const VITEST = join(PACKAGE_DIR, 'node_modules', 'vitest');
symlinkSync(VITEST, join(dir, 'node_modules', 'vitest'), 'junction');

const configWith = (plugin: string, fields = '') => `
  import { stuntrig } from 'stuntrig/vitest/config';
  export default {
    plugins: [${plugin}],
    test: { maxWorkers: 1, server: { deps: { external: [/dist/] } }, ${fields} },
  };`;

writeFiles(dir, {
  'package.json': '{ "type": "module" }',
  'use.js': `
    import { createRig, defineBackend, transferBackend } from 'stuntrig';
    const own = (name) => defineBackend({ name, ops: {}, fake: () => ({}), real: () => ({}) });
    export async function use(...names) {
      for (const backend of names.map((it) => (it === 'transfer' ? transferBackend : own(it)))) {
        const rig = createRig();
        await rig.use(backend);
        rig.resource('model');
        console.log(backend.name, 'ran:', rig.mode);
        await rig.close();
      }
    }`,
  'script.js': `import { use } from './use.js'; await use(...process.argv.slice(2));`,
  ...Object.fromEntries(
    ['transfer', 'ucx'].map((name) => [
      `${name}.test.js`,
      `import { test } from 'vitest'; import { use } from './use.js';
       test('${name}', () => use('${name}'));`,
    ]),
  ),
  'plugin.config.js': configWith('stuntrig()'),
  'bare.config.js': configWith(''),
  'projects.config.js': configWith(
    `stuntrig({ mode: { ucx: 'hardware', codec: 'hardware' } })`,
    `projects: ['transfer', 'ucx'].map((name) => ({ test: { name, include: [name + '.test.js'] } }))`,
  ),
});

function node(STUNTRIG_MODE: string, ...args: string[]) {
  const options = { cwd: dir, env: freshEnv({ STUNTRIG_MODE }), encoding: 'utf8' } as const;
  const { status, stdout, stderr } = spawnSync(process.execPath, args, options);
  return { status, output: stdout + stderr };
}

const vitest = (mode: string, config: string, ...args: string[]) =>
  node(mode, join(VITEST, 'vitest.mjs'), 'run', '--no-cache', '-c', `${config}.config.js`, ...args);
const ended = (status: number, text: string) => ({ status, output: expect.stringContaining(text) });
const QUIET = { status: 0, output: expect.not.stringContaining('STUNTRIG_MODE') };

describe('a plain script', () => {
  test.for(['nixl', 'chips+transfer', 'all'])('does not open a fake for %s=hardware', (name) => {
    const run = node(`fake,${name}=hardware`, 'script.js', 'transfer');
    expect(run).toEqual(ended(1, `UsageError: STUNTRIG_MODE names ${name}, but must be spelled`));
    expect(run.output).not.toContain('ran:');
  });

  test.for([
    ['codec=hardware', 1],
    ['model=hardware', 1],
    ['codec=fake', 0],
  ] as const)('reports %s at its exit, with status %i', ([mode, status]) => {
    expect(node(mode, 'script.js', 'transfer')).toEqual(ended(status, 'no backend in this run'));
  });

  test('may give its own backends any name', () => {
    const mode = 'nixl=hardware,my codec=hardware';
    expect(node(mode, 'script.js', 'transfer', 'nixl', 'My Codec')).toEqual(QUIET);
  });
});

describe('Vitest with the plugin', () => {
  test('passes if any file has the backend', () => {
    expect(vitest('fake,ucx=hardware', 'plugin')).toEqual(QUIET);
  });

  test('fails if none has', () => {
    const text = 'names nixl, which matched no backend in this run. Did you mean transfer?';
    expect(vitest('fake,nixl=hardware', 'plugin')).toEqual(ended(1, text));
  });

  test.for([['transfer.test'], ['-t', 'transfer']])('only warns of the part %s', (args) => {
    const text = 'names nixl, which matched no backend in the tests that were selected';
    expect(vitest('fake,nixl=hardware', 'plugin', ...args)).toEqual(ended(0, text));
  });

  test('covers projects from the root', ({ skip }) => {
    slowTier(skip);
    const run = vitest('', 'projects');
    expect(run).toEqual(ended(1, 'names codec, which matched no backend in this run'));
    expect(run.output).toContain('ucx ran: hardware');
    expect(run.output).not.toContain('names ucx');
  });

  test("says that Vite's --mode is not the kit's", () => {
    const run = vitest('', 'plugin', '--mode', 'hardware', 'transfer.test');
    expect(run).toEqual(ended(0, 'Set STUNTRIG_MODE=hardware'));
  });
});

test('Vitest without the plugin warns in a file that lacks the backend', () => {
  const run = vitest('fake,ucx=hardware', 'bare');
  expect(run.status).toBe(0);
  expect(run.output.match(/names ucx, which matched no backend in this test file/g)).toHaveLength(
    1,
  );
});

test('doctor refuses a slip for a built-in backend, and lists any other name', () => {
  const doctor = (mode: string) =>
    node(mode, join(PACKAGE_DIR, 'dist', 'cli', 'main.js'), 'doctor', 'sessions');
  expect(doctor('fabric=hardware')).toEqual(ended(1, 'must be spelled sessions='));
  expect(doctor('codec=hardware')).toEqual(ended(0, 'names codec, which is no built-in backend'));
});
