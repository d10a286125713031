/** NVIDIA's headers, and the stand-in for libcuda that is built against them. */
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { findInstalled } from '../../harness/hardware/installed.ts';
import { buildLibrary, environmentFor, FIXTURES_DIR } from '../backends/chip/native-support.ts';
import { needs } from '../support/prerequisites.ts';

export type Skip = (note: string) => never;

const WHEELS = {
  cuda: 'nvidia-cuda-runtime-cu12==12.9.79 nvidia-cuda-nvcc-cu12==12.9.86',
  'cuda-13': 'nvidia-cuda-runtime==13.5.76',
};

/** Hardware mode does not need these files, so only CI insists on them. */
export function vendorFile(skip: Skip, path: string | undefined, remedy: string): string {
  needs(skip, 'linux', 'compiler');
  if (path !== undefined && existsSync(path)) return path;
  const note = `A vendor's file is missing. Run \`${remedy}\`.`;
  if (process.env['STUNTRIG_TEST_REQUIRE_NATIVE'] === '1') throw new Error(note);
  return skip(note);
}

export function cudaFile(skip: Skip, path: string, folder: keyof typeof WHEELS = 'cuda') {
  const remedy = `pip install --no-deps --target .stuntrig/${folder} ${WHEELS[folder]}`;
  return vendorFile(skip, findInstalled(join(folder, 'nvidia', path)), remedy);
}

export const cudaHeaders = (skip: Skip) => dirname(cudaFile(skip, 'cuda_runtime/include/cuda.h'));

/** The variables that put a new process on the stand-in. */
export function onMockCuda(skip: Skip): Record<string, string> {
  needs(skip, 'addon');
  const flags = ['-std=c++17', '-isystem', cudaHeaders(skip)];
  const mock = buildLibrary(join(FIXTURES_DIR, 'mock_cuda.cpp'), 'libcuda.so.1', ...flags);
  return { ...environmentFor('cuda'), STUNTRIG_MODE: 'hardware', LD_LIBRARY_PATH: dirname(mock) };
}
