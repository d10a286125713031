import { execFileSync } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { chipBackend, createRig } from 'stuntrig';
import { afterAll, onTestFinished, vi } from 'vitest';
import { PACKAGE_DIR } from '../../../harness/support/paths.ts';
import { scratchDir } from '../../support/scratch.ts';

export const NATIVE_DIR = join(PACKAGE_DIR, 'native');
export const FIXTURES_DIR = join(PACKAGE_DIR, 'test', 'native', 'fixtures', 'chip');

/** The settings that put a process on `driver`, with locks that no other test shares. */
export function environmentFor(driver: string): Record<string, string> {
  return { STUNTRIG_DRIVER: driver, STUNTRIG_DEVICES: '', STUNTRIG_LOCK_DIR: scratchDir() };
}

export async function onDriver(driver: string) {
  for (const [name, value] of Object.entries(environmentFor(driver))) vi.stubEnv(name, value);
  const rig = createRig({ mode: 'hardware' });
  vi.unstubAllEnvs();
  onTestFinished(() => rig.close());
  return { rig, chips: await rig.use(chipBackend) };
}

const libraries = new Map<string, string>();
const librariesDir = scratchDir(afterAll);

/** Each library is compiled once for a test file. */
export function buildLibrary(source: string, name: string, ...flags: string[]): string {
  const recipe = JSON.stringify([source, name, flags]);
  if (libraries.has(recipe)) return libraries.get(recipe)!;
  const library = join(mkdtempSync(join(librariesDir, 'library-')), name);
  const compiler = source.endsWith('.c') ? 'cc' : 'c++';
  execFileSync(compiler, ['-shared', '-fPIC', ...flags, source, '-o', library, '-ldl']);
  libraries.set(recipe, library);
  return library;
}

/** Runs Vitest or a script of the repository's in a process of its own. */
export function runNode(args: string[], env: Record<string, string>): string {
  const options = { cwd: PACKAGE_DIR, env: { ...process.env, NO_COLOR: '1', ...env } };
  return execFileSync(process.execPath, args, { ...options, encoding: 'utf8' });
}
