import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { test as base, vi } from 'vitest';
import { PACKAGE_DIR } from '../../harness/support/paths.ts';
import { scratchDir } from '../support/scratch.ts';

export const GIB = 1024 ** 3;
export const FIXTURES = join(import.meta.dirname, 'fixtures');

/** A test with a folder of its own, which also holds its device locks. */
export const test = base.extend<{ dir: string }>({
  dir: [
    async ({ skip, onTestFinished }, use) => {
      skip(process.platform !== 'linux', 'hardware mode runs on Linux only');
      const dir = scratchDir(onTestFinished);
      vi.stubEnv('STUNTRIG_LOCK_DIR', join(dir, 'locks'));
      await use(dir);
      vi.unstubAllEnvs();
    },
    { auto: true },
  ],
});

/** Compiles a C file among the fixtures to a shared library. */
export function compile(source: string, library: string, ...flags: string[]): string {
  const args = ['-shared', '-fPIC', ...flags, '-o', library, join(FIXTURES, source)];
  const { status, stderr } = spawnSync('cc', args, { encoding: 'utf8' });
  if (status !== 0) throw new Error(`cc failed: ${stderr}`);
  return library;
}

/** This process's environment without the settings and marks of the run that it is part of. */
export function freshEnv(env: Record<string, string> = {}): NodeJS.ProcessEnv {
  const kept = Object.entries(process.env).filter(
    ([name]) => name === 'STUNTRIG_LOCK_DIR' || !/^(STUNTRIG_|VITEST)/.test(name),
  );
  return { ...Object.fromEntries(kept), NO_COLOR: '1', ...env };
}

/** Runs the built command. */
export function stuntrig(args: string[], env?: Record<string, string>) {
  const main = join(PACKAGE_DIR, 'dist', 'cli', 'main.js');
  return spawnSync(process.execPath, [main, ...args], { env: freshEnv(env), encoding: 'utf8' });
}
