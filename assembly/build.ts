/** Compiles each assembly/<backend>/index.ts to dist/wasm/<backend>.wasm. Runs on Node. */
import { existsSync, mkdirSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { WASM_DIR } from '../harness/support/wasm.ts';
import { PACKAGE_DIR } from '../harness/support/paths.ts';

interface Compiler {
  main(
    args: string[],
    io: { stderr: unknown; writeFile(name: string, contents: Uint8Array | string): void },
  ): Promise<{ error: Error | null }>;
}

// The compiler's own types redeclare globals such as `console`, so they are kept out of sight.
const asc = (await import('assemblyscript/asc' as string)) as Compiler;

const SOURCE_DIR = join(PACKAGE_DIR, 'assembly');

/** The rules of docs/reference/wasm-abi.md that a slip in the source would break without a sign. */
function checkModule(backend: string, text: string): void {
  const [mutable] = /^ *\(global \S+ \(mut .*$/m.exec(text) ?? [];
  if (mutable !== undefined) {
    throw new Error(`${backend}: restoring memory would not reset ${mutable.trim()}`);
  }
  const [foreign] = /^ *\(import (?!"env" "abort").*$/m.exec(text) ?? [];
  if (foreign !== undefined) throw new Error(`${backend}: only abort may be imported: ${foreign}`);
}

async function buildBackend(backend: string): Promise<void> {
  const outputs = new Map<string, Uint8Array | string>();
  const entry = join('assembly', backend, 'index.ts');
  const { error } = await asc.main(
    [entry, '--baseDir', PACKAGE_DIR, '--outFile', 'out.wasm', '--textFile', 'out.wat'],
    { stderr: process.stderr, writeFile: (name, contents) => void outputs.set(name, contents) },
  );
  if (error) throw new Error(`${entry} did not compile: ${error.message}`);
  checkModule(backend, outputs.get('out.wat') as string);

  // A test that is running meanwhile reads the old module or the new one, never half of one.
  const target = join(WASM_DIR, `${backend}.wasm`);
  const partial = `${target}.${process.pid}`;
  writeFileSync(partial, outputs.get('out.wasm')!);
  renameSync(partial, target);
}

mkdirSync(WASM_DIR, { recursive: true });
for (const name of readdirSync(SOURCE_DIR)) {
  if (existsSync(join(SOURCE_DIR, name, 'index.ts'))) await buildBackend(name);
}
