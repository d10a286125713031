/** The machine's own cards, whatever the mode. It only reads. */
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readSettings, type Settings } from '../../core/settings.ts';
import { shellWord } from '../../support/shell.ts';
import { readAmdgpu } from './amdgpu.ts';
import type { MemoryGauge, MemoryReading } from './gauge.ts';
import { readNvml } from './nvml.ts';

export type Vendor = 'nvidia' | 'amd';

export function machineGauge(settings: Settings, vendor?: Vendor): MemoryGauge {
  return { read: () => withCommands(readVendor(settings, vendor)) };
}

function readVendor({ nvml, sysfs = '/sys', driver }: Settings, vendor?: Vendor): MemoryReading {
  if (vendor === 'amd') return readAmdgpu(sysfs);
  const nvidia = readNvml(nvml);
  // Where NVIDIA's driver is broken, the free memory of a CPU's built-in Radeon is no answer.
  const isMeant =
    vendor === 'nvidia' ||
    nvml !== undefined ||
    driver === 'cuda' ||
    existsSync(join(sysfs, 'module', 'nvidia'));
  if (isMeant || typeof nvidia.devices !== 'string') return nvidia;
  const amd = readAmdgpu(sysfs);
  if (typeof amd.devices !== 'string') return amd;
  return { source: 'NVML or amdgpu', devices: `NVML: ${nvidia.devices}; amdgpu: ${amd.devices}` };
}

function withCommands({ source, devices }: MemoryReading): MemoryReading {
  if (typeof devices === 'string') return { source, devices };
  return {
    source,
    devices: devices.map(({ holders, ...rest }) => ({
      ...rest,
      holders:
        typeof holders === 'string'
          ? holders
          : holders.map((holder) => ({ ...holder, command: commandOf(holder.pid) })),
    })),
  };
}

function commandOf(pid: number): string | undefined {
  try {
    const argv = readFileSync(`/proc/${pid}/cmdline`, 'utf8').replace(/\0+$/, '');
    if (argv !== '') return argv.split('\0').map(shellWord).join(' ');
    // A process whose main thread has exited has no arguments, and still has its memory.
    return `[${readFileSync(`/proc/${pid}/comm`, 'utf8').trimEnd()}]`;
  } catch {
    return undefined;
  }
}

export interface DeviceHolders {
  readonly holders: { pid: number; device: number; usedBytes: number | undefined }[];
  /** What could not be listed, and why. */
  readonly problems: string[];
}

export function deviceHolders(gauge: MemoryGauge = machineGauge(readSettings())): DeviceHolders {
  const { devices } = gauge.read();
  if (typeof devices === 'string') return { holders: [], problems: [devices] };
  const found: DeviceHolders = { holders: [], problems: [] };
  for (const { device, holders } of devices) {
    if (typeof holders === 'string') found.problems.push(`device ${device}: ${holders}`);
    else found.holders.push(...holders.map(({ pid, usedBytes }) => ({ pid, device, usedBytes })));
  }
  return found;
}
