/** `stuntrig setup` */
import { existsSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { startUcx } from '../../backends/transfer/real/index.ts';
import { NIXL_WHEEL } from '../../backends/transfer/real/library.ts';
import { findDawn } from '../../backends/webgpu/real/library.ts';
import { readSettings, type Settings } from '../../core/settings.ts';
import { openDeviceDriver } from '../../hardware/devices/driver.ts';
import { messageOf, UsageError } from '../../support/errors.ts';
import type { CliCommand } from '../command.ts';
import { openInstallDir, runVisibly, works } from '../project.ts';
import { setUpWebGpu } from '../set-up-webgpu.ts';
import { build } from './build.ts';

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
  console.log(`Hardware mode is ready, on ${startUcx(nixl)}`);
  if (driver === 'opencl' && !hasOpenCl()) installPocl();
  await checkChips(settings);
  if (findDawn() !== undefined) setUpWebGpu(force);
  else console.log('For WebGPU, also run `npx stuntrig setup --webgpu`.');
}

export const command: CliCommand = {
  summary:
    'Build the addon, install NIXL (PyPI) and, as root with no OpenCL, PoCL (apt); check all',
  flags: {
    force: { help: 'build and install again' },
    webgpu: { help: 'set up only WebGPU: Dawn (npm) and, with no GPU, SwiftShader (apt, as root)' },
  },
  run: async (args) => (args.has('webgpu') ? setUpWebGpu : setup)(args.has('force')),
};
