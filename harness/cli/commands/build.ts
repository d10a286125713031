/** `stuntrig build` */
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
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
} from '../../hardware/addon.ts';
import { UsageError } from '../../support/errors.ts';
import type { CliCommand } from '../command.ts';
import { openInstallDir, runVisibly, works } from '../project.ts';

/** The variables that choose the compilers and their flags. CMake reads them into a new cache only. */
const TOOLCHAIN_VARIABLES = ['CC', 'CXX', 'CFLAGS', 'CXXFLAGS', 'LDFLAGS'];
/** Holds their values as of the last build, within CMake's build folder. */
const TOOLCHAIN_FILE = 'toolchain.txt';

/** Empty if none of the variables is set. */
function requestedToolchain(): string {
  const set = TOOLCHAIN_VARIABLES.filter((name) => process.env[name]);
  return set.map((name) => `${name}=${process.env[name]}\n`).join('');
}

function recordedToolchain(out: string): string {
  const file = join(out, TOOLCHAIN_FILE);
  return existsSync(file) ? readFileSync(file, 'utf8') : '';
}

/** cmake-js gives up without `g++` or `clang` on the PATH, unless it is told of both compilers. */
function compilerFlags(): string[] {
  const { CC = '', CXX = '' } = process.env;
  // A value such as `ccache g++` is no program's name, and CMake reads it from the environment.
  return [CC, CXX].every((value) => /^\S+$/.test(value)) ? ['--cc', CC, '--cxx', CXX] : [];
}

function isCurrent(installDir: string): boolean {
  try {
    return locateAddon([dirname(installDir)]) === join(installDir, ADDON_FOLDER, ADDON_FILE);
  } catch {
    return false;
  }
}

/**
 * Whether to compile only what has changed. CMake's cache is tied to one source folder and one
 * toolchain, and the times of an installed package's files say nothing about their contents.
 */
function canResume(out: string): boolean {
  const cache = join(out, 'CMakeCache.txt');
  if (NATIVE_SOURCE_DIR.includes('node_modules') || !existsSync(cache)) return false;
  if (!existsSync(join(out, TOOLCHAIN_FILE))) return false;
  if (recordedToolchain(out) !== requestedToolchain()) return false;
  return readFileSync(cache, 'utf8').includes(`HOME_DIRECTORY:INTERNAL=${NATIVE_SOURCE_DIR}\n`);
}

export function build(force: boolean): void {
  const installDir = openInstallDir();
  const out = join(installDir, ADDON_FOLDER);
  const toolchain = requestedToolchain();
  const asksForAnother = toolchain !== '' && toolchain !== recordedToolchain(out);
  if (!force && !asksForAnother && isCurrent(installDir)) {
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
  mkdirSync(out, { recursive: true });
  writeFileSync(join(out, TOOLCHAIN_FILE), toolchain);
  const cmakeJs = createRequire(import.meta.url).resolve('cmake-js/bin/cmake-js');
  const folders = ['--directory', NATIVE_SOURCE_DIR, '--out', out];
  const settings = ['--parallel', String(availableParallelism()), '--log-level', 'error'];
  runVisibly(
    process.execPath,
    [cmakeJs, 'build', ...folders, ...settings, ...compilerFlags()],
    'The addon did not compile; the output above says why. It needs a C++17 compiler, and make or ninja.',
  );
  writeFileSync(join(out, ADDON_STAMP), sources);
  console.log(`Built ${join(out, ADDON_FILE)}`);
}

export const command: CliCommand = {
  summary: 'Compile the native addon that hardware mode needs',
  flags: { force: { help: 'compile everything, even if the addon is up to date' } },
  run: (args) => build(args.has('force')),
};
