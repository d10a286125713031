import { join } from 'node:path';
import { expect, vi } from 'vitest';
import { readSettings } from '../../harness/core/settings.ts';
import { deviceHolders, machineGauge } from '../../harness/hardware/memory/machine.ts';
import { readNvml } from '../../harness/hardware/memory/nvml.ts';
import { compile, GIB, stuntrig, test as base } from '../hardware/support.ts';
import { needs } from '../support/prerequisites.ts';

const test = base.extend<{ mock: (...flags: string[]) => string }>({
  mock: ({ dir, skip }, use) => {
    needs(skip, 'addon', 'compiler');
    vi.stubEnv('MOCK_PID', String(process.pid));
    return use((...flags) => compile('nvml.c', join(dir, 'libnvidia-ml.so.1'), ...flags));
  },
});

test.for(['-DNEW', '-DOLD', '-DWIDE'])('each device is read for itself (%s)', (flag, { mock }) => {
  const lost = 'nvmlDeviceGetHandleByIndex_v2: GPU is lost';
  expect(readNvml(mock(flag)).devices).toEqual([
    {
      device: 0,
      memory: { totalBytes: 80 * GIB, freeBytes: 5 * GIB },
      holders: [
        { pid: process.pid, usedBytes: 70 * GIB },
        ...Array.from({ length: 40 }, (_, index) => ({ pid: 5_000_001 + index })),
        { pid: 6_000_000, usedBytes: GIB },
      ],
    },
    { device: 1, memory: lost, holders: lost },
    { device: 2, memory: { totalBytes: 80 * GIB, freeBytes: 79 * GIB }, holders: [] },
  ]);
});

test.for([
  ['no-driver', 60_000, /^nvmlInit_v2: Driver Not Loaded$/],
  ['crash', 60_000, /crashed with SIGKILL/],
  ['hang', 200, /gave no answer in 0.2 s/],
] as const)('%s means that nothing was measured', ([mishap, limitMs, why], { mock }) => {
  vi.stubEnv('MOCK_NVML', mishap);
  expect(readNvml(mock(), limitMs).devices).toMatch(why);
});

test('holders come with what could not be listed', ({ mock }) => {
  const found = deviceHolders(machineGauge(readSettings({ STUNTRIG_NVML: mock() })));
  expect(found.holders[0]).toEqual({ pid: process.pid, device: 0, usedBytes: 70 * GIB });
  expect(found.problems).toEqual([expect.stringMatching(/^device 1: .*GPU is lost/)]);
});

test('the command finds the library on the search path', ({ mock, dir }) => {
  mock();
  const run = (STUNTRIG_DEVICES: string) =>
    stuntrig(['preflight', '--timeout', '0'], { LD_LIBRARY_PATH: dir, STUNTRIG_DEVICES });
  expect(['0', '1', '2'].map((device) => run(device).status)).toEqual([1, 3, 0]);
  expect(run('0').stdout).toMatch(/pid 6000000 +1 GiB {2}\(not visible from here\)/);
  expect(run('5').stderr).toContain('STUNTRIG_DEVICES names device 5, but NVML has: 0, 1, 2');
});

test.for([
  ['2', 0, 'device 0 (0000:1c:00.0): 79 GiB'],
  ['GPU-a0a0a0a0', 1, 'device 0 (0000:1a:00.0): 5 GiB'],
  ['2, 0', 1, 'device 1 (0000:1a:00.0): 5 GiB'],
  ['2,7,0', 0, 'device 0 (0000:1c:00.0): 79 GiB'],
] as const)(
  'with no CUDA to ask, it reads CUDA_VISIBLE_DEVICES=%s',
  ([mask, status, line], { mock }) => {
    const env = { STUNTRIG_NVML: mock('-DNAMED'), CUDA_VISIBLE_DEVICES: mask };
    expect(stuntrig(['preflight', '--timeout', '0'], env)).toMatchObject({
      status,
      stdout: expect.stringContaining(line),
    });
  },
);
