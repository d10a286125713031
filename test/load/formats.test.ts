import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import * as kit from 'stuntrig';
import { test } from 'stuntrig/vitest';
import { describe, expect } from 'vitest';
import { project } from './project.ts';

/** Each `main.mjs` exports `seen`, which must be what Node's own loader gives. */
const PROGRAMS = {
  'live bindings, through re-exports': {
    'main.mjs': `import { n, add, all } from './via.mjs'; import * as ns from './via.mjs';
      const before = n
      add()
      export const seen = [before, n, all.n, ns.m, Object.keys(ns), { n }, add\`\`];`,
    'via.mjs': `export * from './n.mjs'; export * as all from './n.mjs';
      import { n as k } from './n.mjs'; export { k as m, k as 'a b' };`,
    'n.mjs': `export let n = 0; export function add() { n++; return typeof this } export default 1`,
  },
  'a cycle, with hoisting and a dead zone': {
    'main.mjs': `export const seen = [early]; import { early } from './b.mjs';
      export default function () { return 'hoisted' } export const late = 1;`,
    'b.mjs': `import f, { late } from './main.mjs'; export const early = [f()];
      try { late } catch (error) { early.push(error.name) }`,
  },
  'a cycle of export *': {
    'main.mjs': `import * as a from './a.mjs'; export const seen = { ...a };
      delete seen['module.exports']; // Node 20 lacks it.`,
    'a.mjs': `export * from './b.mjs'; export * from './c.cjs'; export const a = 1;`,
    'b.mjs': `export * from './a.mjs'; export const { b, x: [c = 3, ...d] } = { b: 2, x: [] };`,
    'c.cjs': `exports.e = 5;`,
  },
  'the order of top-level await': {
    'main.mjs': `import './a.mjs'; import './b.mjs'; export { seen } from './log.mjs';
      import { seen } from './log.mjs'; seen.push('main');`,
    'a.mjs': `import { seen } from './log.mjs'; seen.push('a');
      await new Promise((resolve) => setTimeout(resolve)); seen.push('a done');`,
    'b.mjs': `import { seen } from './log.mjs'; for await (const b of ['b']) seen.push(b);`,
    'log.mjs': `export const seen = [];`,
  },
  'a module that awaits starts before its later siblings': {
    'main.mjs': `import './a.mjs'; import './b.mjs'; export { seen } from './log.mjs';`,
    'a.mjs': `import { seen } from './log.mjs'; seen.push('a'); await 0;`,
    'b.mjs': `import { seen } from './log.mjs'; seen.push('b');`,
    'log.mjs': `export const seen = [];`,
  },
  'an importer of a cycle waits for all of it': {
    'main.mjs': `import './a.mjs'; export { seen } from './c.mjs';`,
    'a.mjs': `import './b.mjs'; export const a = await new Promise((end) => setTimeout(end, 0, 1));`,
    'b.mjs': `export { a } from './a.mjs';`,
    'c.mjs': `import { a } from './b.mjs'; export const seen = a;`,
  },
  'names with a dollar sign': {
    'main.mjs': `import { $link } from './a.mjs'; const $default = 2, $mport = 3; export default 4;
      export const seen = [$link, $default, $mport, typeof $scope, typeof import.meta.url];`,
    'a.mjs': `export const $link = 1;`,
  },
  'named imports that the default import has patched': {
    'main.mjs': `import os, { hostname } from 'node:os'; import a, { one, count } from './a.cjs';
      os.hostname = () => hostname() + '!'; a.one = () => one() + 1; a.count++;
      export const seen = [os.hostname(), a.one(), count];`,
    'a.cjs': `exports.one = () => 1; exports.count = 0;`,
  },
  'a CommonJS module that exports a promise': {
    'main.mjs': `export const seen = await (await import('./a.cjs')).default;`,
    'a.cjs': `module.exports = Promise.resolve(1);`,
  },
  'an imports map that leads to a built-in module, and paths that lead to types': {
    'package.json': { imports: { '#os': { node: 'os' } } },
    'tsconfig.json': { compilerOptions: { paths: { untyped: ['./untyped.d.ts'] } } },
    'untyped.d.ts': `declare const one: number; export default one;`,
    'node_modules/untyped/index.js': `module.exports = 1;`,
    'main.mjs': `import { EOL } from '#os'; import one from 'untyped'; export const seen = [EOL, one];`,
  },
  'exports that do not exist': {
    'main.mjs': `export const seen = [];
      for (const it of ['passes', 'star', 'builtin'])
        seen.push(await import(\`./\${it}.mjs\`).then(() => 'loaded', (error) => error.name));`,
    'passes.mjs': `export { none } from './one.mjs';`,
    'star.mjs': `import { none } from './all.mjs';`,
    'builtin.mjs': `import { none } from 'node:os';`,
    'all.mjs': `export * from './one.mjs';`,
    'one.mjs': `export const one = 1;`,
  },
  'default exports': {
    'main.mjs': `#!/usr/bin/env node\nimport a from './a.mjs'; import B from './b.mjs';
      import c from './c.mjs'; import d, { named } from './d.cjs';
      export const seen = [a, B.name, c.name, d, named, typeof this, typeof require];`,
    'a.mjs': `export /* default */ default (1, 2)\n;[3]`,
    'b.mjs': `export default class {}\n[1].map(String)`,
    'c.mjs': `export\ndefault async () => {} // end`,
    'd.cjs': `exports.__esModule = true; exports.default = 1; exports.named = 2;`,
  },
  'CommonJS, JSON and dynamic imports': {
    'main.mjs': `import a from './a.cjs'; import data from './d.json' with { type: 'json' };
      const again = await import('./e.mjs?again');
      export const seen = [a.b, a.data === data, (await a.later).e, a.e, again.box === a.box,
        (await import('data:text/javascript,export default 4')).default];`,
    'a.cjs': `exports.early = 1; exports.b = require('./b'); exports.data = require('./d');
      ({ e: exports.e, box: exports.box } = require('./e.mjs')); exports.later = import('./e.mjs'); return;`,
    'b.js': `module.exports = [{ ...require('./a.cjs') }, require.main === module, !!module.parent];`,
    'd.json': { d: 1 },
    'e.mjs': `export const e = 5, box = {};`,
  },
  'exports maps, conditions and import.meta': {
    'package.json': { imports: { '#own': { node: './own.js' } } },
    'own.js': `export const detected = true;`,
    'main.mjs': `import dual from 'dual'; import part from 'dual/parts/x'; import { detected } from '#own';
      import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);
      export const seen = [dual, require('dual'), part, detected, import.meta.url, import.meta.dirname,
        import.meta.resolve('dual'), require.resolve('dual'), require.resolve.paths('dual')];`,
    'node_modules/dual/package.json': {
      exports: {
        '.': { browser: './no.js', import: './i.mjs', require: './r.js' },
        './parts/*': './*.js',
      },
    },
    'node_modules/dual/i.mjs': `export default 'import'`,
    'node_modules/dual/r.js': `module.exports = 'require'`,
    'node_modules/dual/x.js': `module.exports = 'x'`,
  },
  errors: {
    'main.mjs': `import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);
      export const seen = [];
      for (const load of [() => import('./none.mjs'), () => require('none'), () => import('closed/x'),
        () => import('./lacks.mjs'), () => require('./waits.mjs'), () => import('./throws.mjs'),
        () => import('./throws.mjs'), () => require('./bad.cjs')]) {
        try { await load() } catch (error) { seen.push(error.code ?? error.name) }
      }`,
    'node_modules/closed/package.json': { exports: {} },
    'lacks.mjs': `import { nothing } from './waits.mjs';`,
    'waits.mjs': `await 1;`,
    'throws.mjs': `throw new RangeError();`,
    'bad.cjs': `export const a = 1;`,
  },
};

describe('agrees with Node on', () => {
  test.for(Object.entries(PROGRAMS))('%s', async ([, files], { rig }) => {
    const from = project(files);
    const script = `console.log(JSON.stringify((await import('./main.mjs')).seen))`;
    const flags = ['--no-warnings', '--input-type=module', '--eval', script];
    const real = execFileSync(process.execPath, flags, { cwd: from, encoding: 'utf8' });
    const { seen } = await rig.load('./main.mjs', { from });
    expect(JSON.stringify(seen)).toBe(real.trim());
  });
});

test("a project's TypeScript loads, and keeps its lines", async ({ rig }) => {
  const from = project({
    'tsconfig.json': {
      compilerOptions: { experimentalDecorators: true, paths: { '@/*': ['./src/*'] } },
    },
    'src/types.ts': 'export interface Shape { size: number }',
    'src/old.cts': 'const half: number = 0.5; export = { half };',
    'src/unit/index.ts':
      'export enum Unit { Byte = 1 } export namespace Sizes { export const k = 1024 }',
    'main.ts': `import { Shape } from 'only-types';
      import { Unit, Sizes } from '@/unit';
      import old from './src/old.cjs';
      export { Shape as Other } from './src/types.js';
      const line = () => Number(/:(\\d+):\\d+\\)?$/.exec(new Error().stack!.split('\\n')[2]!)![1]);
      const tag = (target: any) => { target.tag = 'tagged' };
      interface Gone {
        member: string;
      }
      @tag
      class Box {
        first = line();
        constructor(private readonly size: number) {}
        method<T>(): unknown {
          return (
            [this.size, \`a
\${line()}\`, line()]
          );
        }
      }
      const closed: number[] = [];
      {
        using it = { [Symbol.dispose]: () => closed.push(line()) };
      }
      const box = new Box(Unit.Byte * Sizes.k * old.half);
      export const seen = [box.first, box.method(), (Box as any).tag, closed, line(), __filename];`,
  });
  const { seen } = await rig.load('./main.ts', { from });
  expect(seen).toEqual([12, [512, 'a\n17', 17], 'tagged', [23], 26, join(from, 'main.ts')]);
});

test('a syntax error names its file', async ({ rig }) => {
  const from = project({ 'a.ts': 'let a: = 1', 'b.mjs': 'let 1', 'c.cjs': 'let 1', 'd.json': '{' });
  for (const file of ['a.ts', 'b.mjs', 'c.cjs', 'd.json']) {
    await expect(rig.load(`./${file}`, { from })).rejects.toThrow(join(from, file));
  }
});

test('the kit and Vitest are shared, also in a search', async () => {
  const from = project({
    'a.ts': `export { Misuse } from 'stuntrig'; export { expect } from 'vitest'`,
  });
  const { failure } = await kit.check(async (rig) => {
    const loaded = await rig.load('./a.ts', { from });
    expect(loaded.Misuse).toBe(kit.Misuse);
    expect(loaded.expect).toBe(expect);
    rig.choose('way', [1, 2]);
  });
  expect(failure?.report).toBeUndefined();
});
