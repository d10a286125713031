/** The adapter's VRAM with no GPU, on a libcuda that hands out host memory. */
import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeEach, expect, test } from 'vitest';
import { NATIVE_SOURCE_DIR } from '../../harness/hardware/addon.ts';
import { locateNixl } from '../../harness/backends/transfer/real/library.ts';
import { openRealEngine } from '../../harness/backends/transfer/real/index.ts';
import { readSettings } from '../../harness/core/settings.ts';
import { connect } from '../backends/transfer/driver-suite.ts';
import { Status } from '../../harness/backends/transfer/codes.ts';
import { listOf, register } from '../backends/transfer/driver-suite.ts';
import { needs } from '../support/prerequisites.ts';
import { scratchDir, writeFiles } from '../support/scratch.ts';

const MIB = 1024 * 1024;
const FIXTURES = join(import.meta.dirname, 'fixtures', 'transfer');
const dir = scratchDir(afterAll);
const logLines = (name: string) => readFileSync(join(dir, name), 'utf8').trim().split('\n');

function compile(name: string, ...args: string[]) {
  const log = `-DLOG_PATH=${JSON.stringify(join(dir, `${name}.log`))}`;
  const flags = ['-std=c++17', '-shared', '-fPIC', `-I${NATIVE_SOURCE_DIR}`, log];
  execFileSync('c++', [...flags, join(FIXTURES, `${name}.cpp`), ...args, '-o', `${name}.so`], {
    cwd: dir,
  });
  return join(dir, `${name}.so`);
}

/** Once a library of that name is in the process, the adapter's dlopen finds it and no other. */
function loadHostCuda(): void {
  const header = readFileSync(join(NATIVE_SOURCE_DIR, 'chip', 'drivers', 'cuda_api.h'), 'utf8');
  const defaults = [...header.matchAll(/X\((cu\w+),/g)].map(
    ([, name]) => `extern "C" [[gnu::weak]] unsigned ${name}() { return 0; }\n`,
  );
  writeFiles(dir, { 'defaults.cpp': defaults.join('') });
  const library = compile('host_cuda', 'defaults.cpp', '-Wl,-soname,libcuda.so.1,-z,nodelete');
  expect(() => process.dlopen({ exports: {} }, library)).toThrow(/self-register/);
}

let loaded = false;
beforeEach(({ skip }) => {
  needs(skip, 'addon', 'nixl', 'compiler');
  if (!loaded) loadHostCuda();
  loaded = true;
});

test('VRAM is allocated, copied, shown to NIXL as VRAM, and freed', () => {
  const { engine: driver } = openRealEngine(readSettings().nixl);
  const { a } = connect(driver);
  const vram = driver.allocateVram(0, MIB);
  driver.writeVram(vram.addr + 1, Uint8Array.of(7, 8));
  expect([...driver.readVram(vram.addr, new Uint8Array(4))]).toEqual([0, 7, 8, 0]);

  expect(() => driver.writeVram(vram.addr + MIB, Uint8Array.of(1))).toThrow(/not within/);
  expect(driver.registerMem(a, listOf({ ...vram, memType: 'VRAM', len: MIB + 1 }))).toBe(
    Status.unsafe,
  );
  expect(() => driver.allocateVram(0, 1)).toThrow('cuMemAlloc failed: CUDA_ERROR_OUT_OF_MEMORY');
  expect(() => driver.allocateVram(1, 1)).toThrow('cuDeviceGet failed: 101');
  // As DRAM this would register. As VRAM, NIXL asks UCX, which sees that it is the host's.
  expect(driver.registerMem(a, listOf({ ...vram, memType: 'VRAM' }))).toBeLessThan(0);

  driver.close();
  expect(() => driver.readVram(vram.addr, new Uint8Array(1))).toThrow(/not within/);
  expect(driver.allocateVram(0, MIB).len).toBe(MIB);
  driver.close();
});

test("each call, failed or not, gives the thread's CUDA context back", () => {
  const { engine: driver } = openRealEngine(readSettings().nixl);
  let addr = 0;
  for (const call of [
    () => ({ addr } = driver.allocateVram(0, 8)),
    () => driver.writeVram(addr, Uint8Array.of(1)),
    () => driver.readVram(addr, new Uint8Array(1)),
    () => expect(() => driver.allocateVram(0, MIB)).toThrow(/OUT_OF_MEMORY/),
    () => driver.close(),
  ]) {
    rmSync(join(dir, 'host_cuda.log'), { force: true });
    call();
    expect(logLines('host_cuda.log')).toEqual(['other', "user's"]);
  }
});

test('a restart registers each range as the kind of memory that it is', () => {
  const nixl = locateNixl(readSettings().nixl);
  const link = ['-Wl,--no-as-needed', nixl, `-Wl,-rpath,${dirname(nixl)}`];
  const { engine: driver } = openRealEngine(compile('vram_as_dram', ...link));
  const agent = driver.createAgent('a');
  driver.createBackend(agent, 'UCX');
  register(driver, agent, new Uint8Array(1));
  expect(driver.registerMem(agent, listOf({ ...driver.allocateVram(0, 2), memType: 'VRAM' }))).toBe(
    0,
  );
  register(driver, agent, new Uint8Array(3));
  rmSync(join(dir, 'vram_as_dram.log'));
  expect(driver.restartAgent(agent)).toBe(0);
  expect(logLines('vram_as_dram.log').toSorted()).toEqual(['DRAM 1', 'DRAM 3', 'VRAM 2']);
  driver.close();
});
