import { expect } from 'vitest';
import { readAmdgpu } from '../../harness/hardware/memory/amdgpu.ts';
import * as scratch from '../support/scratch.ts';
import { GIB, stuntrig, test } from './support.ts';

const KFD = 'class/kfd/kfd';

/** As sysfs shows them, with a newline. */
function writeFiles(dir: string, values: Record<string, string | number>) {
  const files = Object.entries(values).map(([name, value]) => [name, `${value}\n`]);
  scratch.writeFiles(dir, Object.fromEntries(files));
}

function node(number: number, gpuId: number, minor: number) {
  return {
    [`${KFD}/topology/nodes/${number}/gpu_id`]: gpuId,
    [`${KFD}/topology/nodes/${number}/properties`]: `simd_count 4\ndrm_render_minor ${minor}\nhive_id 0`,
  };
}

function card(name: string, total: number | string, used: number | string) {
  return {
    [`class/drm/${name}/device/mem_info_vram_total`]: total,
    [`class/drm/${name}/device/mem_info_vram_used`]: used,
  };
}

/** A CPU, then two cards whose order in the topology is not that of their render nodes. */
const MACHINE = {
  ...node(0, 0, 0),
  ...node(2, 4242, 129),
  ...node(10, 777, 128),
  ...card('renderD129', 64 * GIB, 60 * GIB),
  ...card('renderD128', 32 * GIB, 0),
  [`${KFD}/proc/${process.pid}/vram_4242`]: 59 * GIB,
  [`${KFD}/proc/${process.pid}/vram_777`]: 0,
  [`${KFD}/proc/5000001/pasid`]: 1,
};

test('cards are numbered by the topology, and a holder is tied to the one it uses', ({ dir }) => {
  writeFiles(dir, MACHINE);
  expect(readAmdgpu(dir).devices).toEqual([
    {
      device: 0,
      memory: { totalBytes: 64 * GIB, freeBytes: 4 * GIB },
      holders: [{ pid: process.pid, usedBytes: 59 * GIB }],
    },
    { device: 1, memory: { totalBytes: 32 * GIB, freeBytes: 32 * GIB }, holders: [] },
  ]);
});

test('without KFD the cards are measured, and their holders are unknown', ({ dir }) => {
  writeFiles(dir, {
    'class/drm/card0/device/vendor': '0x8086',
    ...card('card1', 8 * GIB, GIB),
    ...card('card1-DP-1', 8 * GIB, GIB),
    ...card('renderD128', 8 * GIB, GIB),
  });
  expect(readAmdgpu(dir).devices).toEqual([
    {
      device: 0,
      memory: { totalBytes: 8 * GIB, freeBytes: 7 * GIB },
      holders: expect.stringContaining('does not list this card'),
    },
  ]);
});

test.for(['', 'N/A', '-1'])('a figure of %j is no measurement', (used, { dir }) => {
  writeFiles(dir, card('card0', GIB, used));
  expect(readAmdgpu(dir).devices).toMatchObject([{ memory: expect.stringMatching(/no number/) }]);
});

test('the command tells ready, short and unmeasured apart', ({ dir }) => {
  const run = (...args: string[]) =>
    stuntrig(['preflight', '--vendor', 'AMD', '--timeout', '0', ...args], { STUNTRIG_SYSFS: dir });
  expect(run()).toMatchObject({ status: 3, stdout: expect.stringMatching(/^Cannot measure/) });
  expect(run('--allow-unmeasured').status).toBe(0);
  writeFiles(dir, MACHINE);
  expect(run('--allow-unmeasured')).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(new RegExp(`pid ${process.pid}  59 GiB  .*node`)),
  });
  expect(JSON.parse(run('--devices', '1', '--json').stdout)).toMatchObject({
    verdict: 'ready',
    devices: [{ device: 1, memory: { freeBytes: 32 * GIB } }],
  });
  expect(run('--min-free', '8')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('--min-free is "8"'),
  });
});

test('a broken NVIDIA driver is not papered over by an AMD card', ({ dir }) => {
  writeFiles(dir, card('card0', GIB, 0));
  const env = { STUNTRIG_SYSFS: dir, STUNTRIG_NVML: `${dir}/missing.so` };
  expect(stuntrig(['preflight'], env).status).toBe(3);
});

test('the partitions of a card are each measured by what KFD counts', ({ dir }) => {
  const partition = (number: number) => ({
    ...node(number + 1, 50 + number, 128 + number),
    [`${KFD}/topology/nodes/${number + 1}/properties`]: `drm_render_minor ${128 + number}\nlocation_id ${0x3b00 + number}\ndomain 1`,
    [`${KFD}/topology/nodes/${number + 1}/mem_banks/0/properties`]: `size_in_bytes ${24 * GIB}`,
  });
  writeFiles(dir, {
    ...partition(0),
    ...partition(1),
    ...card('renderD128', 48 * GIB, 20 * GIB),
    [`${KFD}/proc/5000001/vram_51`]: 20 * GIB,
  });
  expect(readAmdgpu(dir).devices).toMatchObject([
    { pciAddress: '0001:3b:00.0', memory: { totalBytes: 24 * GIB, freeBytes: 24 * GIB } },
    { pciAddress: '0001:3b:00.1', memory: { totalBytes: 24 * GIB, freeBytes: 4 * GIB } },
  ]);
});

test.for([
  [{ ROCR_VISIBLE_DEVICES: '1' }, 0],
  [{ HIP_VISIBLE_DEVICES: '0' }, 1],
  [{ ROCR_VISIBLE_DEVICES: '1,0', HIP_VISIBLE_DEVICES: '1' }, 1],
] as const)('under %j, device 0 is the card that HIP would give', ([masks, status], { dir }) => {
  writeFiles(dir, MACHINE);
  const args = ['preflight', '--vendor', 'amd', '--timeout', '0', '--devices', '0'];
  expect(stuntrig(args, { STUNTRIG_SYSFS: dir, ...masks }).status).toBe(status);
});
