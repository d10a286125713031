import fs from 'node:fs';
import { check, createRig, defineBackend, retainersOf } from 'stuntrig';
import { expect, test } from 'vitest';
import { closeFailure } from '../support/failures.ts';
import * as direct from './fixtures/leaky.ts';
import { project } from './project.ts';

test("a rig's loads share state, other rigs do not, and reports have the right line", async () => {
  for (const rig of [createRig(), createRig()]) {
    const { api } = rig.resource('conn');
    const first = await rig.load('./fixtures/leaky.ts');
    const second = await rig.load(new URL('fixtures/leaky.ts', import.meta.url));
    expect(first.leak).not.toBe(direct.leak);
    expect([await first.leak(api), await second.leak(api)]).toEqual([1, 2]);
    expect((await closeFailure(rig)).message).toContain('test/load/fixtures/leaky.ts:8');
  }
});

test('what a module does to shared objects ends with its rig, and nothing keeps it', async () => {
  const from = project({
    'a.cjs': `
      const fs = require('fs');
      const state = (exports.state = {});
      process.on('exit', () => state).once('SIGUSR2', () => state).setMaxListeners(99);
      process.removeAllListeners('uncaughtException');
      exports.later = () => globalThis.process.on('warning', () => state);
      process.cwd = fs.readFile = () => state;
      process.env.LOADED = 'yes';
      global.loaded = state;
      Object.defineProperty(globalThis, 'fixed', { value: state, configurable: false });
      Object.defineProperty(globalThis, Symbol.for('once'), { value: state, configurable: false });
      exports.sees = [loaded, fixed, process.cwd(), require('node:fs').readFile()];`,
  });
  const look = () => [
    process.eventNames().map((name) => [name, process.listenerCount(name)]),
    [process.getMaxListeners(), process.cwd(), fs.readFile, process.env.LOADED],
    ['loaded', 'fixed', Symbol.for('once')].filter((key) => key in globalThis),
  ];
  const before = look();
  const rig = createRig();
  const use = async () => {
    const { state, sees, later } = await rig.load('./a.cjs', { from });
    later();
    expect(sees.filter((it) => it === state)).toHaveLength(4);
    expect(process.env.LOADED).toBe('yes');
    return new WeakRef(state);
  };
  const state = await use();
  await rig.close();
  expect(look()).toEqual(before);
  expect(await retainersOf(state)).toBeUndefined();
  await expect(rig.load('./a.cjs', { from })).rejects.toThrow('This rig has closed');
});

test('a module may read files, wait and import as it loads in a search', async () => {
  const from = project({
    'a.mjs': `
      import fs, { promises } from 'node:fs';
      import { setTimeout as sleep } from 'node:timers/promises';
      import { promisify } from 'node:util';
      fs.close(fs.openSync(import.meta.filename), () => {});
      const file = new URL('b.mjs', import.meta.url);
      await sleep(3_600_000);
      await WebAssembly.instantiate(new Uint8Array([0, 97, 115, 109, 1, 0, 0, 0]));
      export const texts = [await promises.readFile(file, 'utf8'), await promisify(fs.readFile)(file, 'utf8')];
      export const lazily = () => import('./b.mjs');
      export const read = () => promises.readFile(file);`,
    'b.mjs': 'export default 1',
  });
  const search = (use) =>
    check(async (rig) => {
      const loaded = await rig.load('./a.mjs', { from });
      expect(loaded.texts).toEqual(['export default 1', 'export default 1']);
      await rig.concurrently({ a: loaded[use], b: loaded[use] });
    });
  expect((await search('lazily')).failure?.report).toBeUndefined();
  expect((await search('read')).failure.kinds).toContain('escape');
});

const CACHING = `let first;
  export async function open(api) { await first; const made = api.create(); first ??= made; return made; }`;

const retries = (load) => async (rig) => {
  const { open } = await load(rig);
  const { api, mayFail } = rig.resource('session');
  mayFail('create');
  await open(api).then(api.destroy, () => {});
  mayFail();
  await api.destroy(await open(api));
};

test('with rig.load, every run is the first', async () => {
  const from = project({ 'a.mjs': CACHING });
  const { failure } = await check(retries((rig) => rig.load('./a.mjs', { from })));
  expect(failure.faults).toEqual(['create:failed']);
});

test.for([false, true])(
  'without it, a kept promise is pointed out (strict: %s)',
  async (strict) => {
    const module = await import(`${project({ 'a.mjs': CACHING })}/a.mjs`);
    const { summary, failure } = await check(
      retries(() => module),
      { strict },
    );
    expect(failure?.kinds).toEqual(strict ? ['nondeterminism'] : undefined);
    expect(failure?.report ?? summary).toMatch(/nondeterminism: .*session\.create.*rig\.load/s);
  },
);

test('so is a sync call that only the first run makes', async () => {
  const backend = defineBackend({ name: 'lib', ops: { init: { sync: true } } });
  let isReady = false;
  const { summary } = await check(async (rig) => {
    const { api } = await rig.use(backend);
    if (!isReady) api.init();
    isReady = true;
    rig.choose('way', [1, 2, 3]);
  });
  expect(summary).toContain('calls of lib.init were 1 in the first run and 0 in its repeat');
});

test('rigs that overlap leave no global behind, in hardware mode too', async () => {
  const from = project({ 'a.cjs': 'globalThis.loaded = exports' });
  const rigs = [createRig(), createRig({ mode: 'hardware' })];
  for (const rig of rigs) {
    expect((await rig.load('./a.cjs', { from })).default).toBe(globalThis.loaded);
  }
  for (const rig of rigs) await rig.close();
  expect('loaded' in globalThis).toBe(false);
});

test('a loaded module may compile WebAssembly on first use in a search', async () => {
  const from = project({
    'a.mjs': `
      const bytes = Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0);
      export async function start() {
        const { module } = await WebAssembly.instantiate(bytes);
        return [
          await globalThis.WebAssembly.instantiate(module) instanceof WebAssembly.Instance,
          await WebAssembly.compile(bytes) instanceof WebAssembly.Module,
          await WebAssembly.compile(bytes.slice(1)).catch((error) => error.name),
        ];
      }`,
  });
  const { failure } = await check(async (rig) => {
    const { start } = await rig.load('./a.mjs', { from });
    const use = async () => expect(await start()).toEqual([true, true, 'CompileError']);
    await rig.concurrently({ a: use, b: use });
  });
  expect(failure?.report).toBeUndefined();
});
