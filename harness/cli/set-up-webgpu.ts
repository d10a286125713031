/** The part of `stuntrig setup` that gets Dawn, and on a machine with no GPU a driver for it. */
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DAWN, findDawn } from '../backends/webgpu/real/library.ts';
import { UsageError } from '../support/errors.ts';
import { openInstallDir, runVisibly, works } from './project.ts';

/** Where Debian's Chromium and Google Chrome keep their SwiftShader. */
const SWIFTSHADER_FOLDERS = ['/usr/lib/chromium', '/opt/google/chrome'];
const SWIFTSHADER_FILES = ['vk_swiftshader_icd.json', 'libvk_swiftshader.so'];
const DEBIAN_PACKAGES = ['libvulkan1', 'chromium'];

function installDawn(folder: string): void {
  writeFileSync(join(folder, 'package.json'), '{ "private": true }\n');
  const flags = ['--prefix', folder, '--ignore-scripts', '--no-audit', '--no-fund'];
  const failure = `npm could not install ${DAWN.requirement}; the output above says why.`;
  runVisibly('npm', ['install', ...flags, DAWN.requirement], failure);
}

/** In a process of its own, since Dawn looks for Vulkan's loader only once. */
function probe(): { isReady: boolean; text: string } {
  const library = new URL('../backends/webgpu/real/library.ts', import.meta.url).href;
  const script = `
    const { openDawn } = await import(process.argv[1]);
    await openDawn().then(
      (dawn) => console.log(dawn.description),
      (error) => (console.log(error.message), (process.exitCode = 1)),
    );`;
  const module = import.meta.url.endsWith('.ts') ? library : library.replace(/ts$/, 'js');
  const args = [...process.execArgv, '--input-type=module', '--eval', script, module];
  const { status, stdout } = spawnSync(process.execPath, args, { encoding: 'utf8' });
  return { isReady: status === 0, text: stdout.trim() || 'Dawn ended its process on loading.' };
}

function linkSwiftShader(folder: string): void {
  const source = SWIFTSHADER_FOLDERS.find((it) => existsSync(join(it, SWIFTSHADER_FILES[0]!)));
  if (source === undefined) return;
  console.log(`Dawn finds no GPU. It will use SwiftShader, which runs on the CPU, from ${source}.`);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  for (const file of SWIFTSHADER_FILES) symlinkSync(join(source, file), join(folder, file));
}

export function setUpWebGpu(force: boolean): void {
  const folder = join(openInstallDir(), DAWN.folder);
  const driver = join(folder, DAWN.driverFolder);
  mkdirSync(folder, { recursive: true });
  if (force) rmSync(driver, { recursive: true, force: true });
  if (force || findDawn() === undefined) installDawn(folder);
  const probeOrLink = (): ReturnType<typeof probe> => {
    const first = probe();
    if (first.isReady) return first;
    linkSwiftShader(driver);
    return probe();
  };
  let found = probeOrLink();
  if (!found.isReady && process.getuid?.() === 0 && works('apt-get', '--version')) {
    const failure = `apt-get could not install ${DEBIAN_PACKAGES.join(' and ')}.`;
    runVisibly('apt-get', ['update'], failure);
    runVisibly(
      'apt-get',
      ['install', '--yes', '--no-install-recommends', ...DEBIAN_PACKAGES],
      failure,
    );
    rmSync(driver, { recursive: true, force: true });
    found = probeOrLink();
  }
  if (!found.isReady) throw new UsageError(found.text);
  console.log(`WebGPU is ready, on ${found.text}`);
}
