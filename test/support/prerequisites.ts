/** What some tests need beyond Node. Without it they skip, and say how to get it. */
import { spawnSync } from 'node:child_process';
import { locateAddon } from '../../harness/hardware/addon.ts';
import { locateNixl } from '../../harness/backends/transfer/real/library.ts';
import { messageOf } from '../../harness/support/errors.ts';
import { readSettings } from '../../harness/core/settings.ts';

/** For a `beforeAll`, which cannot skip. Its tests say why, with `needs(skip, 'posix')`. */
export const IS_POSIX = process.platform !== 'win32';

export const PYTHON = process.env['STUNTRIG_TEST_PYTHON'] ?? 'python3';

const SETUP = 'Run `npm run setup:hardware`.';

function tool(program: string, debianPackage: string): void {
  if (spawnSync(program, ['--version'], { stdio: 'ignore' }).status === 0) return;
  throw new Error(`${program} is not on the PATH. Run \`apt-get install ${debianPackage}\`.`);
}

function installed(what: string, locate: () => unknown): void {
  try {
    locate();
  } catch (cause) {
    throw new Error(`${what} is missing or out of date. ${SETUP}`, { cause });
  }
}

/** Each throws the remedy if its prerequisite is missing. */
const PREREQUISITES = {
  addon: () => installed('The native addon', locateAddon),
  nixl: () => installed('NIXL', () => locateNixl(readSettings().nixl)),
  linux: () => {
    if (process.platform !== 'linux') throw new Error('This test needs Linux.');
  },
  posix: () => {
    if (!IS_POSIX) throw new Error('This test needs POSIX. On Windows, use WSL.');
  },
  python: () => {
    const script = 'import sys, pytest; sys.exit(sys.version_info < (3, 10))';
    if (IS_POSIX && spawnSync(PYTHON, ['-c', script], { stdio: 'ignore' }).status === 0) return;
    throw new Error(`This test needs POSIX, and Python 3.10 or later with pytest, as ${PYTHON}.`);
  },
  nixlWheel: () => {
    const script = 'import numpy, importlib.metadata as it; it.version("nixl")';
    if (spawnSync(PYTHON, ['-c', script], { stdio: 'ignore' }).status === 0) return;
    throw new Error(
      `This test needs numpy, and \`${PYTHON} -m pip install --no-deps nixl nixl-cu12\`.`,
    );
  },
  git: () => tool('git', 'git'),
  compiler: () => {
    tool('cmake', 'cmake');
    tool('c++', 'g++');
  },
};

/** One of those, or a check of the same sort. */
export type Prerequisite = keyof typeof PREREQUISITES | (() => unknown);

/**
 * Skips the test unless all are there. It fails instead in hardware mode, which never falls back,
 * and with `STUNTRIG_TEST_REQUIRE_NATIVE=1`, so that CI cannot pass by skipping.
 */
export function needs(skip: (note: string) => void, ...prerequisites: Prerequisite[]): void {
  const required =
    process.env['STUNTRIG_TEST_REQUIRE_NATIVE'] === '1' || readSettings().mode === 'hardware';
  try {
    for (const each of prerequisites) (typeof each === 'string' ? PREREQUISITES[each] : each)();
  } catch (error) {
    if (required) throw error;
    skip(messageOf(error));
  }
}
