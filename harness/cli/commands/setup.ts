/** `stuntrig setup` */
import { existsSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { NIXL_WHEEL } from '../../backends/transfer/library.ts';
import { openRealDriver } from '../../backends/transfer/real.ts';
import { UsageError } from '../../core/errors.ts';
import { readSettings } from '../../core/settings.ts';
import { build } from './build.ts';
import type { Command } from '../command.ts';
import { openInstallDir, runVisibly, works } from '../project.ts';

const PIP_COMMANDS = [['python3', '-m', 'pip'], ['pip3'], ['pip']] as const;

function installNixl(force: boolean): void {
  const { requirement, folder, library } = NIXL_WHEEL;
  const target = join(openInstallDir(), folder);
  if (!force && existsSync(join(target, library))) {
    console.log(`${requirement} is in ${target} already.`);
    return;
  }
  const pip = PIP_COMMANDS.find(([program, ...args]) => works(program, ...args, '--version'));
  if (pip === undefined) {
    throw new UsageError(
      'NIXL comes as a Python wheel, and pip is not on the PATH. Install pip (on Debian or ' +
        'Ubuntu: apt-get install python3-pip), or set STUNTRIG_NIXL to your own libnixl_capi.so.',
    );
  }
  // An interrupted download must not pass for an installation.
  const partial = `${target}.partial`;
  const [program, ...args] = pip;
  const flags = ['--no-deps', '--only-binary=:all:', '--no-compile', '--disable-pip-version-check'];
  rmSync(partial, { recursive: true, force: true });
  try {
    runVisibly(
      program,
      [...args, 'install', ...flags, '--target', partial, requirement],
      `pip could not install ${requirement}; the output above says why. ` +
        'To use a NIXL of your own, set STUNTRIG_NIXL to its libnixl_capi.so.',
    );
    rmSync(target, { recursive: true, force: true });
    renameSync(partial, target);
  } finally {
    rmSync(partial, { recursive: true, force: true });
  }
}

/** Opening the library does not yet load UCX. A backend does. */
function checkNixl(path: string | undefined): void {
  const { driver, library } = openRealDriver(path);
  try {
    const agent = driver.createAgent('setup');
    const status = agent < 0 ? agent : driver.createBackend(agent, 'UCX');
    if (status < 0) {
      throw new UsageError(
        `${library} loads, but cannot make a UCX backend (status ${status}). ` +
          'Run again with NIXL_LOG_LEVEL=DEBUG to see why.',
      );
    }
  } finally {
    driver.close();
  }
  console.log(`Hardware mode is ready, on ${library}`);
}

function setup(force: boolean): void {
  const { nixl } = readSettings();
  build(force);
  if (nixl === undefined) installNixl(force);
  checkNixl(nixl);
}

export const command: Command = {
  summary: "Build the addon, install NVIDIA's NIXL from PyPI, and check that both load",
  flags: { force: { help: 'build and install again' } },
  run: (args) => setup(args.has('force')),
};
