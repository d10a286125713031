import { join } from 'node:path';
import { check, defineBackend, defineSide } from 'stuntrig';
import { test } from 'stuntrig/vitest';
import { expect } from 'vitest';
import { project } from './project.ts';

const host = defineBackend({
  name: 'host',
  ops: { ping: {} },
  fake: (context) =>
    defineSide({ api: { ping() {} }, controls: { modules: (it) => context.modules(it) } }),
});

test('each registry has its own state, built-ins, globals and program', async ({ rig }) => {
  const folder = project({
    'count.mjs': 'export let count = 0; export const add = () => ++count;',
    'main.cjs': `
      const { workerData } = require('worker_threads');
      module.exports = [workerData, require('./count.mjs').add(), require.main === module,
        process.pid, globalThis.process.pid, require('node:process').pid, self];`,
  });
  const main = join(folder, 'main.cjs');
  const { modules } = await rig.use(host);
  for (const id of [7, 8]) {
    const registry = modules({
      main,
      replace: { 'node:worker_threads': { workerData: id } },
      globals: { process: { pid: id }, self: 'me' },
    });
    expect((await registry.import(main)).default).toEqual([id, 1, true, id, id, id, 'me']);
  }
});

test('a script with no file runs in either format', async ({ rig }) => {
  const filename = join(project({ 'a.json': [1] }), '[eval]');
  const registry = (await rig.use(host)).modules();
  const script = 'module.exports = require("./a.json")';
  const module = 'import a from "./a.json"; export default await a';
  const first = await registry.evaluate(script, { filename, format: 'commonjs' });
  const second = await registry.evaluate(module, { filename, format: 'module' });
  expect(first.default).toEqual([1]);
  expect(second.default).toBe(first.default);
});

test('what rig.load replaces is replaced for a side too, in a search', async () => {
  const from = project({
    'a.cjs': 'exports.file = require.resolve("./b.cjs")',
    'b.cjs': 'module.exports = require("./engine.node")',
  });
  const result = await check(async (rig) => {
    const { file } = await rig.load('./a.cjs', { from, replace: { 'engine.node': 5 } });
    const { modules } = await rig.use(host);
    rig.choose('way', [1, 2]);
    expect((await modules().import(file)).default).toBe(5);
  });
  expect(result.failure?.report).toBeUndefined();
});
