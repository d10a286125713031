/** Builds the part of the Python package that runs on Node. The fakes' WASM must be built first. */
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

const root = join(import.meta.dirname, '..', '..');
const out = process.argv[2] ?? join(import.meta.dirname, 'src', 'stuntrig', '_server');
const source = (path) => join(root, 'harness', path);
const common = { bundle: true, logLevel: 'warning' };

rmSync(out, { recursive: true, force: true });
// The kit finds its files from its own modules, so each must lie one folder below `dist`.
await build({
  ...common,
  entryPoints: {
    'pytest/server': source('pytest/server/main.ts'),
    'cli/main': source('cli/main.ts'),
    'cli/commands/soak': source('cli/commands/soak.ts'),
    'cli/commands/view': source('cli/commands/view.ts'),
  },
  outdir: join(out, 'dist'),
  chunkNames: 'chunks/[name]-[hash]',
  splitting: true,
  // Only what loads JavaScript needs a package, and Python never asks for that.
  packages: 'external',
  format: 'esm',
  platform: 'node',
  target: 'node20',
});
await build({
  ...common,
  entryPoints: [source('viewer/page/page.ts'), source('viewer/page/page.css')],
  outdir: join(out, 'dist', 'page'),
});
cpSync(join(root, 'dist', 'wasm'), join(out, 'dist', 'wasm'), { recursive: true });
const { name, version, type } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
writeFileSync(join(out, 'package.json'), JSON.stringify({ name, version, type }));
