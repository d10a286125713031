import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { check, createRig } from 'stuntrig';
import { test } from 'stuntrig/vitest';
import { expect } from 'vitest';
import { PACKAGE_DIR } from '../../harness/support/paths.ts';
import { closeFailure } from '../support/failures.ts';
import { project } from './project.ts';

const binding = { open: () => 'fake' };

test.for([
  ['engine.node', 'a.cjs', `module.exports = require('./build/Release/engine.node')`],
  ['Release/engine.node', 'a.cjs', `module.exports = require(__dirname + '/build/Release/engine')`],
  [
    './build/engine.node',
    'a.cjs',
    `module.exports = require(require.resolve('./build/engine.node'))`,
  ],
  ['engine.node', 'a.cjs', `module.exports = require('@engine/linux-x64/engine.node')`],
  ['engine.node', 'a.cjs', `process.dlopen(module, __dirname + '/engine.node')`],
  [
    'engine.node',
    'a.cjs',
    `if (require('fs').existsSync('/x/engine.node')) module.exports = require('/x/engine.node')`,
  ],
  [
    'engine.node',
    'a.mjs',
    `import m from 'module'; export default m.createRequire(import.meta.url)('./engine.node')`,
  ],
  [
    'engine.node',
    'a.mjs',
    `export default (await import(new URL('engine.node', import.meta.url))).default`,
  ],
  ['@engine/bindings', 'a.mjs', `import { open } from '@engine/bindings'; export default { open }`],
  ['./real', 'a.ts', `export { default } from './real.js'`],
  ['real.js', 'a.cjs', `module.exports = require('./real')`],
  ['node:os', 'a.cjs', `module.exports = require('os')`],
  ['engine.node', 'a.cjs', `module.exports = require('module')._load('./engine.node', module)`],
  ['engine.node', 'a.cjs', `module.exports = require('bindings')('engine')`],
  ['engine.node', 'a.cjs', `module.exports = require('node-gyp-build')(__dirname)`],
])('the key %s serves %s: %s', async ([key, file, source], { rig }) => {
  const from = project({ [file]: source, 'real.js': 'throw 1', 'package.json': {} });
  symlinkSync(join(PACKAGE_DIR, 'node_modules'), join(from, 'node_modules'), 'junction');
  const loaded = await rig.load(`./${file}`, { from, replace: { [key]: binding } });
  expect(loaded.default.open).toBe(binding.open);
});

test('a key leaves alone the modules whose names only resemble it', async ({ rig }) => {
  const from = project({
    'a.js': `module.exports = ['./engine', './myengine.node.js', './native', 'native', './engine.node']
      .map((it) => require(it))`,
    'engine.js': 'module.exports = 1',
    'myengine.node.js': 'module.exports = 2',
    'native.js': 'module.exports = 3',
  });
  const loaded = await rig.load('./a.js', { from, replace: { 'engine.node': 5, native: 4 } });
  expect(loaded.default).toEqual([1, 2, 3, 4, 5]);
});

test('a key that nothing can match fails the load', async ({ rig }) => {
  const from = project({ 'a.js': `require('./b.js')`, 'b.js': '' });
  await expect(rig.load('./a.js', { from, replace: { 'engin.node': binding } })).rejects.toThrow(
    'the replace key "engin.node" matched nothing',
  );
});

const LAZY = { 'a.js': `exports.start = () => require('./engine.node').open()` };
const replace = { 'engine.node': binding };

test('a key for a lazy binding has until the rig closes', async ({ rig }) => {
  const from = project(LAZY);
  expect((await rig.load('./a.js', { from, replace })).start()).toBe('fake');
  const other = createRig();
  await other.load('./a.js', { from, replace });
  const { kinds, message } = await closeFailure(other);
  expect(kinds).toEqual(['unfired']);
  expect(message).toContain('"engine.node" matched nothing');
});

test('in a search, one run must match it', async () => {
  const from = project(LAZY);
  const search = (ways) =>
    check(async (rig) => {
      const { start } = await rig.load('./a.js', { from, replace });
      if (rig.choose('starts', ways)) start();
    });
  expect((await search([false, true])).failure).toBeUndefined();
  expect((await search([false, false])).failure.kinds).toEqual(['unfired']);
});

test('bad arguments are refused by name', async ({ rig }) => {
  const from = project(LAZY);
  await expect(rig.load(5)).rejects.toThrow('The first argument of rig.load');
  await expect(rig.load('./a.js', { form: from })).rejects.toThrow('form');
  await expect(rig.load('./a.js', { from: 5 })).rejects.toThrow('rig.load: from');
  await expect(rig.load('./a.js', { from, replace: 'x' })).rejects.toThrow('rig.load: replace');
  await expect(rig.load('./none.js', { from })).rejects.toThrow("Cannot find module './none.js'");
  (await rig.load('./a.js', { from, replace })).start();
  const other = { 'engine.node': {} };
  await expect(rig.load('./a.js', { from, replace: other })).rejects.toThrow('another value');
});

test.for([
  ['engine.node', `module.exports = require('./build/engine.node')`],
  ['engine.node', `module.exports = require(require.resolve('./build/engine.node'))`],
  ['engine.node', `module.exports = require('bindings')('engine')`],
  ['engine.node', `process.dlopen(module, __dirname + '/engine.node')`],
  ['broken.node', `module.exports = require('./broken')`],
  ['pack.node', `module.exports = require('node-gyp-build')(__dirname + '/pack')`],
])('a load that fails names the key %s, which then works: %s', async ([key, source], { rig }) => {
  const from = project({ 'a.cjs': source, 'broken.node': 'no library', 'package.json': {} });
  symlinkSync(join(PACKAGE_DIR, 'node_modules'), join(from, 'node_modules'), 'junction');
  const other = createRig();
  await expect(other.load('./a.cjs', { from })).rejects.toThrow(
    `The code asked for an addon that no key of \`replace\` matches: '${key}'.`,
  );
  await other.close();
  expect((await rig.load('./a.cjs', { from, replace: { [key]: binding } })).default).toBe(binding);
});

test('a key that matches nothing names the addon that was asked for', async () => {
  const from = project({
    'a.js': `exports.start = () => { try { require('./prebuilds/node.napi.node') } catch {} }`,
  });
  const scenario = async (rig) => {
    const { start } = await rig.load('./a.js', { from, replace });
    await rig.concurrently({ a: start, b: start });
  };
  const rig = createRig();
  await scenario(rig);
  expect((await closeFailure(rig)).message).toContain("matches: 'node.napi.node'.");
  expect((await check(scenario)).failure.report).toContain("matches: 'node.napi.node'.");
});

test('an addon that is replaced at its second place is not blamed', async ({ rig }) => {
  const from = project({
    'a.js': `try { require('./Debug/engine.node') } catch { require('./Release/engine.node') }
      throw new Error('no licence')`,
  });
  const loading = rig.load('./a.js', { from, replace: { 'Release/engine.node': binding } });
  await expect(loading).rejects.toThrow(/^no licence$/);
});

test.for([
  ['escape', `new Promise((resolve) => later(resolve))`],
  ['deadlock', `new Promise(() => {})`],
])('an addon that was not replaced is named in the %s that it causes', async ([kind, work]) => {
  const from = project({
    'a.js': `try { require('./other.node') } catch {}
      exports.start = (later) => ${work}`,
  });
  const waiting = [];
  const outside = setInterval(() => waiting.pop()?.(), 1);
  const { failure } = await check(async (rig) => {
    const { start } = await rig.load('./a.js', { from });
    await start((resolve) => waiting.push(resolve));
  }).finally(() => clearInterval(outside));
  expect(failure.kinds).toEqual([kind]);
  expect(failure.report).toContain("matches: 'other.node'.");
});
