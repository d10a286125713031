/** `stuntrig setup` */
import { existsSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { openDeviceDriver } from '../../backends/chip/driver.ts';
import { NIXL_WHEEL } from '../../backends/transfer/library.ts';
import { openRealDriver } from '../../backends/transfer/real.ts';
import { messageOf, UsageError } from '../../core/errors.ts';
import { readSettings, type Settings } from '../../core/settings.ts';
import { build } from './build.ts';
import type { Command } from '../command.ts';
import { openInstallDir, runVisibly, works } from '../project.ts';

const PIP_COMMANDS = [['python3', '-m', 'pip'], ['pip3'], ['pip']] as const;
const POCL_PACKAGES = ['ocl-icd-libopencl1', 'pocl-opencl-icd'];
/** Where OpenCL's loader looks for drivers, unless the environment names another place. */
const ICD_FOLDER = '/etc/OpenCL/vendors';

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

function hasOpenCl(): boolean {
  if (process.env['OCL_ICD_VENDORS'] || process.env['OCL_ICD_FILENAMES']) return true;
  // The loader looks for drivers only once, so it must not be asked while there is none.
  if (!existsSync(ICD_FOLDER) || readdirSync(ICD_FOLDER).length === 0) return false;
  try {
    openDeviceDriver({ driver: 'opencl' });
    return true;
  } catch (error) {
    return !messageOf(error).includes('libOpenCL.so.1');
  }
}

/** PoCL is a system package. Anyone but root is told the command by the check that follows. */
function installPocl(): void {
  if (process.getuid?.() !== 0 || !works('apt-get', '--version')) return;
  console.log('This machine has no OpenCL. Installing PoCL, which makes a device of the CPU.');
  const failure = 'apt-get could not install PoCL. STUNTRIG_DRIVER=host needs no OpenCL.';
  runVisibly('apt-get', ['update'], failure);
  runVisibly('apt-get', ['install', '--yes', '--no-install-recommends', ...POCL_PACKAGES], failure);
}

async function checkChips(settings: Settings): Promise<void> {
  const driver = openDeviceDriver(settings);
  const device = settings.devices?.[0] ?? 0;
  try {
    await driver.recover(device);
  } catch (cause) {
    const problem = `Device ${device} does not work: ${messageOf(cause)}`;
    throw new UsageError(`${problem}\nThis is ${driver.description}.`, { cause });
  }
  console.log(`Chips are ready, on ${driver.describe([device])}`);
}

async function setup(force: boolean): Promise<void> {
  const settings = readSettings();
  const { nixl, driver = 'opencl' } = settings;
  build(force);
  if (nixl === undefined) installNixl(force);
  checkNixl(nixl);
  if (driver === 'opencl' && !hasOpenCl()) installPocl();
  await checkChips(settings);
}

export const command: Command = {
  summary:
    'Build the addon, install NIXL (PyPI) and, as root with no OpenCL, PoCL (apt); check all',
  flags: { force: { help: 'build and install again' } },
  run: (args) => setup(args.has('force')),
};
