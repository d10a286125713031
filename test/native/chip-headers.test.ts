/** The drivers' hand-written bindings against the vendors' headers, and all of CUDA's that needs no GPU. */
import { execFileSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { vectorAdd } from 'stuntrig';
import { expect, test } from 'vitest';
import { FIXTURES_DIR, NATIVE_DIR, runNode } from '../backends/chip/native-support.ts';
import { scratchDir } from '../support/scratch.ts';
import { cudaFile, cudaHeaders, onMockCuda, vendorFile } from './cuda-support.ts';
import { slowTier } from '../support/tiers.ts';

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

test.for([12, 13])('the CUDA binding agrees with the cuda.h of CUDA %i', (version, { skip }) => {
  const headers =
    version === 12 ? cudaHeaders(skip) : dirname(cudaFile(skip, 'cu13/include/cuda.h', 'cuda-13'));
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
    slowTier(skip);
    const output = runNode(
      [
        'node_modules/vitest/vitest.mjs',
        'run',
        '--mode',
        'hardware',
        '--reporter=verbose',
        'test/contract/chip.test.ts',
      ],
      onMockCuda(skip),
    );
    expect(Number(/Tests +(\d+) passed/.exec(output)?.[1])).toBeGreaterThan(70);
    expect(output).toMatch(/✓.* a kernel that faults > spends its process \(2\)/);
  },
);
