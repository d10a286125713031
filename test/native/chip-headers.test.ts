/** The drivers' hand-written bindings against the vendors' headers, and all of CUDA's that needs no GPU. */
import { execFileSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { vectorAdd } from 'stuntrig';
import { expect, test } from 'vitest';
import { findInstalled } from '../../harness/backends/common/installed.ts';
import {
  buildLibrary,
  environmentFor,
  FIXTURES_DIR,
  NATIVE_DIR,
  runNode,
} from '../backends/chip/native-support.ts';
import { needs } from '../support/prerequisites.ts';
import { scratchDir } from '../support/scratch.ts';

type Skip = (note: string) => never;

const GET_CUDA =
  'pip install --no-deps --target .stuntrig/cuda nvidia-cuda-runtime-cu12==12.9.79 nvidia-cuda-nvcc-cu12==12.9.86';

/** Hardware mode does not need these files, so only CI insists on them. */
function vendorFile(skip: Skip, path: string | undefined, remedy: string): string {
  needs(skip, 'compiler');
  if (path !== undefined && existsSync(path)) return path;
  const note = `A vendor's file is missing. Run \`${remedy}\`.`;
  if (process.env['STUNTRIG_TEST_REQUIRE_NATIVE'] === '1') throw new Error(note);
  return skip(note);
}

const cudaFile = (skip: Skip, path: string) =>
  vendorFile(skip, findInstalled(join('cuda', 'nvidia', path)), GET_CUDA);
const cudaHeaders = (skip: Skip) => dirname(cudaFile(skip, 'cuda_runtime/include/cuda.h'));

function compile(fixture: string, ...flags: string[]): string {
  const args = [
    '-std=c++17',
    '-fsyntax-only',
    '-I',
    NATIVE_DIR,
    ...flags,
    join(FIXTURES_DIR, fixture),
  ];
  return execFileSync('c++', args, { encoding: 'utf8' });
}

test('the OpenCL binding agrees with cl.h', ({ skip }) => {
  vendorFile(skip, '/usr/include/CL/cl.h', 'apt-get install opencl-c-headers');
  expect(() => compile('check_opencl.cpp')).not.toThrow();
});

test('the CUDA binding agrees with cuda.h', ({ skip }) => {
  const headers = cudaHeaders(skip);
  expect(() => compile('check_cuda.cpp', '-isystem', headers)).not.toThrow();
});

test.for(['sm_50', 'sm_75', 'sm_90', 'sm_120'])(
  'the PTX of vector add assembles for %s',
  (arch, { skip }) => {
    const ptxas = cudaFile(skip, 'cuda_nvcc/bin/ptxas');
    const source = join(scratchDir(), 'kernel.ptx');
    writeFileSync(source, vectorAdd.code!['ptx']!);
    execFileSync(ptxas, [`--gpu-name=${arch}`, source, '--output-file', `${source}.cubin`]);
    expect(existsSync(`${source}.cubin`)).toBe(true);
  },
);

test(
  'the CUDA driver keeps the contract over a mock of libcuda',
  { timeout: 240_000 },
  ({ skip }) => {
    needs(skip, 'addon');
    const flags = ['-std=c++17', '-isystem', cudaHeaders(skip)];
    const mock = buildLibrary(join(FIXTURES_DIR, 'mock_cuda.cpp'), 'libcuda.so.1', ...flags);
    const output = runNode(
      ['node_modules/vitest/vitest.mjs', 'run', '--mode', 'hardware', 'test/contract/chip.test.ts'],
      { ...environmentFor('cuda'), LD_LIBRARY_PATH: dirname(mock) },
    );
    expect(Number(/Tests +(\d+) passed/.exec(output)?.[1])).toBeGreaterThan(70);
  },
);
