import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { type CommonExports, WASM_DIR, WasmPool } from '../../harness/support/wasm.ts';
import { PACKAGE_DIR } from '../../harness/support/paths.ts';

const MODULES = readdirSync(WASM_DIR).filter((name) => name.endsWith('.wasm'));
const WORDS_PER_MIB = 2 ** 17;
const newPool = () => new WasmPool<CommonExports>('transfer');

test.for(MODULES)('%s imports only abort, and the manual lists its exports', (name) => {
  const { Module } = (globalThis as any).WebAssembly;
  const module = new Module(readFileSync(join(WASM_DIR, name)));
  expect(Module.imports(module)).toEqual([{ module: 'env', name: 'abort', kind: 'function' }]);
  const manual = ['wasm-abi.md', join('abi', name.replace('.wasm', '.md'))]
    .map((page) => readFileSync(join(PACKAGE_DIR, 'docs/reference', page), 'utf8'))
    .join('\n');
  for (const { name: exported } of Module.exports(module)) {
    expect(manual).toMatch(new RegExp(`\`${exported}[(\`]`));
  }
});

test('an instance is used again, with its heap as new', () => {
  const pool = newPool();
  const instance = pool.take();
  const first = instance.reserve(4);
  expect(instance.reserve(WORDS_PER_MIB)).not.toBe(first);
  expect(pool.take()).not.toBe(instance);
  pool.give(instance);
  expect(pool.take()).toBe(instance);
  expect(instance.reserve(4)).toBe(first);
});

test('words follow the memory as it grows, and a large instance is not kept', () => {
  const pool = newPool();
  const instance = pool.take();
  const count = 32 * WORDS_PER_MIB;
  expect(instance.reserve(count) + count).toBeLessThanOrEqual(instance.words.length);
  pool.give(instance);
  expect(pool.take()).not.toBe(instance);
});

test.for([200_000_000, 2 ** 29, 2 ** 29 + 1])(
  '%i words are refused, not wrapped around',
  (count) => {
    expect(() => newPool().take().reserve(count)).toThrow(/transfer fake has run out of memory/);
  },
);

test('a module that is not built is named, with the remedy', () => {
  expect(() => new WasmPool('absent').take()).toThrow(/absent fake is not built.*npm run build/);
});

test('a limit on address space is named as the cause', ({ skip }) => {
  skip(process.platform !== 'linux' || process.arch !== 'x64', 'needs Linux on x64');
  // The built copy, since a TypeScript loader would itself need WebAssembly.
  const built = join(WASM_DIR, '..', 'support', 'wasm.js');
  const script = `import(process.argv[1]).then((it) => new it.WasmPool('transfer').take())`;
  const command = [
    '-c',
    'ulimit -v 8000000 && exec "$@"',
    'sh',
    process.execPath,
    '-e',
    script,
    built,
  ];
  const { status, stderr } = spawnSync('sh', command, { encoding: 'utf8' });
  // Later versions of Node do without the reservation when they cannot have it.
  skip(status === 0, 'this Node works under the limit');
  expect(stderr).toMatch(/could not get its memory.*ulimit -v/);
});
