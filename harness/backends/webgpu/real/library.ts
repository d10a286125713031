/** Finds and opens Dawn, from the npm package `webgpu`. */
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { findInstalled, messageOf, UsageError } from '../../../backend.ts';

/** What `stuntrig setup` installs, and where within `.stuntrig`. */
export const DAWN = { requirement: 'webgpu@0.6.2', folder: 'webgpu', driverFolder: 'swiftshader' };

const SETUP = '`npx stuntrig setup --webgpu`';
/** Either tells Vulkan's loader which drivers to use. */
const DRIVER_VARIABLES = ['VK_DRIVER_FILES', 'VK_ICD_FILENAMES'];

export interface Dawn {
  readonly gpu: GPU;
  readonly description: string;
}

/** The project's own copy comes first. */
export function findDawn(): string | undefined {
  const installed = findInstalled(join(DAWN.folder, 'package.json'));
  for (const from of [join(process.cwd(), 'package.json'), import.meta.url, installed]) {
    try {
      if (from !== undefined) return createRequire(from).resolve('webgpu');
    } catch (error) {
      if ((error as { code?: string }).code !== 'MODULE_NOT_FOUND') throw error;
    }
  }
  return undefined;
}

export function locateDawn(): string {
  const path = findDawn();
  if (path !== undefined) return path;
  throw new UsageError(
    `Hardware mode needs Dawn, which is not installed. Run ${SETUP}, or add the package ` +
      '"webgpu" to your project.',
  );
}

/** The loader reads its variables while Dawn first looks for adapters, and never again. */
async function firstAdapter(gpu: GPU): Promise<GPUAdapter | null> {
  const chosen = findInstalled(join(DAWN.folder, DAWN.driverFolder, 'vk_swiftshader_icd.json'));
  if (chosen === undefined || DRIVER_VARIABLES.some((name) => process.env[name])) {
    return gpu.requestAdapter();
  }
  process.env['VK_ICD_FILENAMES'] = chosen;
  try {
    return await gpu.requestAdapter();
  } finally {
    delete process.env['VK_ICD_FILENAMES'];
  }
}

async function load(): Promise<Dawn> {
  const path = locateDawn();
  const { create } = (await import(pathToFileURL(path).href).catch((cause: unknown) => {
    throw new UsageError(`Dawn does not load from ${path}: ${messageOf(cause)}`, { cause });
  })) as { create(this: void, flags: string[]): GPU };
  const gpu = create([]);
  const adapter = await firstAdapter(gpu);
  if (adapter === null) {
    throw new UsageError(
      `Dawn finds no adapter. With no GPU, run ${SETUP} to use SwiftShader, which on Debian ` +
        "needs the packages libvulkan1 and chromium. With one, install its Vulkan driver and Vulkan's loader.",
    );
  }
  const { vendor, device, description } = adapter.info;
  return { gpu, description: `Dawn, ${vendor} ${device} (${description})` };
}

let opening: Promise<Dawn> | undefined;

/** There is one for the process, since Dawn crashes if its `GPU` is collected before its devices. */
export function openDawn(): Promise<Dawn> {
  return (opening ??= load());
}
