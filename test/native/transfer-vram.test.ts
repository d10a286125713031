/** The adapter's VRAM with no GPU, on a libcuda that hands out host memory. */
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { NATIVE_SOURCE_DIR } from '../../harness/backends/common/addon.ts';
import { openRealDriver } from '../../harness/backends/transfer/real.ts';
import { readSettings } from '../../harness/core/settings.ts';
import { connect } from '../backends/transfer/driver-suite.ts';
import { needs } from '../support/prerequisites.ts';
import { scratchDir, writeFiles } from '../support/scratch.ts';

const MIB = 1024 * 1024;

/** Once a library of that name is in the process, the adapter's dlopen finds it and no other. */
function loadHostCuda(): void {
  const dir = scratchDir();
  const header = readFileSync(join(NATIVE_SOURCE_DIR, 'chip', 'drivers', 'cuda_api.h'), 'utf8');
  const defaults = [...header.matchAll(/X\((cu\w+),/g)].map(
    ([, name]) => `extern "C" [[gnu::weak]] unsigned ${name}() { return 0; }\n`,
  );
  writeFiles(dir, { 'defaults.cpp': defaults.join('') });
  const source = join(import.meta.dirname, 'fixtures', 'transfer', 'host_cuda.cpp');
  const flags = ['-std=c++17', '-shared', '-fPIC', '-Wl,-soname,libcuda.so.1,-z,nodelete'];
  const files = [`-I${NATIVE_SOURCE_DIR}`, source, 'defaults.cpp', '-o', 'cuda.so'];
  execFileSync('c++', [...flags, ...files], { cwd: dir });
  expect(() => process.dlopen({ exports: {} }, join(dir, 'cuda.so'))).toThrow(/self-register/);
}

test('VRAM is allocated, copied, shown to NIXL as VRAM, and freed', ({ skip }) => {
  needs(skip, 'addon', 'nixl', 'compiler');
  loadHostCuda();
  const { driver } = openRealDriver(readSettings().nixl);
  const { a } = connect(driver);
  const vram = driver.allocateVram(0, MIB);
  driver.writeVram(vram.addr + 1, Uint8Array.of(7, 8));
  expect([...driver.readVram(vram.addr, new Uint8Array(4))]).toEqual([0, 7, 8, 0]);

  expect(() => driver.writeVram(vram.addr + MIB, Uint8Array.of(1))).toThrow(/not within/);
  expect(() => driver.registerMem(a, [{ ...vram, len: MIB + 1 }])).toThrow(TypeError);
  expect(() => driver.allocateVram(0, 1)).toThrow('cuMemAlloc failed: CUDA_ERROR_OUT_OF_MEMORY');
  expect(() => driver.allocateVram(1, 1)).toThrow('cuDeviceGet failed: 101');
  // As DRAM this would register. As VRAM, NIXL asks UCX, which sees that it is the host's.
  expect(driver.registerMem(a, [vram])).toBeLessThan(0);

  driver.close();
  expect(() => driver.readVram(vram.addr, new Uint8Array(1))).toThrow(/not within/);
  expect(driver.allocateVram(0, MIB).len).toBe(MIB);
  driver.close();
});
