/** `stuntrig build` */
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { dirname, join } from 'node:path';
import {
  ADDON_FILE,
  ADDON_FOLDER,
  ADDON_STAMP,
  hashNativeSources,
  locateAddon,
  NATIVE_SOURCE_DIR,
} from '../../backends/common/addon.ts';
import { UsageError } from '../../core/errors.ts';
import type { Command } from '../command.ts';
import { openInstallDir, runVisibly, works } from '../project.ts';

function isCurrent(installDir: string): boolean {
  try {
    return locateAddon([dirname(installDir)]) === join(installDir, ADDON_FOLDER, ADDON_FILE);
  } catch {
    return false;
  }
}

/**
 * Whether to compile only what has changed. CMake's cache is tied to one source folder, and the
 * times of an installed package's files say nothing about their contents.
 */
function canResume(out: string): boolean {
  const cache = join(out, 'CMakeCache.txt');
  if (NATIVE_SOURCE_DIR.includes('node_modules') || !existsSync(cache)) return false;
  return readFileSync(cache, 'utf8').includes(`HOME_DIRECTORY:INTERNAL=${NATIVE_SOURCE_DIR}\n`);
}

export function build(force: boolean): void {
  const installDir = openInstallDir();
  const out = join(installDir, ADDON_FOLDER);
  if (!force && isCurrent(installDir)) {
    console.log(`The native addon in ${out} is up to date.`);
    return;
  }
  if (!works('cmake', '--version')) {
    throw new UsageError(
      'CMake is not on the PATH. On Debian or Ubuntu: apt-get install cmake g++ make',
    );
  }
  const sources = hashNativeSources();
  rmSync(force || !canResume(out) ? out : join(out, ADDON_STAMP), { recursive: true, force: true });
  const cmakeJs = createRequire(import.meta.url).resolve('cmake-js/bin/cmake-js');
  const folders = ['--directory', NATIVE_SOURCE_DIR, '--out', out];
  const settings = ['--parallel', String(availableParallelism()), '--log-level', 'error'];
  runVisibly(
    process.execPath,
    [cmakeJs, 'build', ...folders, ...settings],
    'The addon did not compile; the output above says why. It needs a C++17 compiler, and make or ninja.',
  );
  writeFileSync(join(out, ADDON_STAMP), sources);
  console.log(`Built ${join(out, ADDON_FILE)}`);
}

export const command: Command = {
  summary: 'Compile the native addon that hardware mode needs',
  flags: { force: { help: 'compile everything, even if the addon is up to date' } },
  run: (args) => build(args.has('force')),
};
