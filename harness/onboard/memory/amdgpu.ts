/**
 * AMD's cards, from the kernel's files. amdgpu gives bytes in `mem_info_vram_total` and
 * `mem_info_vram_used`. KFD gives each compute process's bytes in `proc/PID/vram_GPUID`, and its
 * topology ties a GPUID to a render node. Devices are numbered in topology order, as ROCm does.
 */
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../../core/errors.ts';
import type { DeviceReading, MemoryReading } from './gauge.ts';

interface Card {
  /** Its folder under class/drm. */
  readonly node: string;
  readonly gpuId?: number;
}

const KFD = join('class', 'kfd', 'kfd');
const DRM = join('class', 'drm');
const TOTAL_FILE = join('device', 'mem_info_vram_total');
const USED_FILE = join('device', 'mem_info_vram_used');

export function readAmdgpu(sysfs: string): MemoryReading {
  const devices = orWhyNot(() => {
    const computing = cardsInTopology(sysfs);
    const cards = computing.length > 0 ? computing : cardsInDrm(sysfs);
    if (cards.length === 0) throw new Error(`no card in ${join(sysfs, DRM)} has ${TOTAL_FILE}`);
    return cards.map(({ node, gpuId }, device) => ({
      device,
      memory: orWhyNot(() => memoryOf(join(sysfs, DRM, node))),
      holders: orWhyNot(() => holdersOf(sysfs, gpuId)),
    }));
  });
  return { source: 'amdgpu', devices };
}

function cardsInTopology(sysfs: string): Card[] {
  const nodes = join(sysfs, KFD, 'topology', 'nodes');
  if (!existsSync(nodes)) return [];
  return numbersIn(nodes).flatMap((number) => {
    const node = join(nodes, String(number));
    // A device cgroup hides a card with EPERM, and ROCm then gives it no number. 0 is a CPU.
    const gpuId = unless(['EPERM'], () => readCount(join(node, 'gpu_id')));
    if (!gpuId) return [];
    const properties = readFileSync(join(node, 'properties'), 'latin1');
    const minor = /^drm_render_minor (\d+)/m.exec(properties)?.[1];
    if (minor === undefined) throw new Error(`${node}/properties has no drm_render_minor`);
    return { node: `renderD${minor}`, gpuId };
  });
}

function cardsInDrm(sysfs: string): Card[] {
  const drm = join(sysfs, DRM);
  if (!existsSync(drm)) return [];
  return numbersIn(drm, 'card')
    .map((number) => ({ node: `card${number}` }))
    .filter(({ node }) => existsSync(join(drm, node, TOTAL_FILE)));
}

function memoryOf(card: string): DeviceReading['memory'] {
  const totalBytes = readCount(join(card, TOTAL_FILE));
  return { totalBytes, freeBytes: Math.max(totalBytes - readCount(join(card, USED_FILE)), 0) };
}

function holdersOf(sysfs: string, gpuId: number | undefined): DeviceReading['holders'] {
  if (gpuId === undefined) return `${join(sysfs, KFD, 'topology')} does not list this card`;
  const processes = join(sysfs, KFD, 'proc');
  return numbersIn(processes).flatMap((pid) => {
    // A process may exit at any moment. One that lives has a file for every card, used or not.
    const path = join(processes, String(pid), `vram_${gpuId}`);
    const usedBytes = unless(['ENOENT', 'ENODEV'], () => readCount(path));
    return usedBytes ? { pid, usedBytes } : [];
  });
}

/** Of the entries that are the prefix and a number, in ascending order. */
function numbersIn(dir: string, prefix = ''): number[] {
  return readdirSync(dir)
    .filter((name) => name.startsWith(prefix) && /^\d+$/.test(name.slice(prefix.length)))
    .map((name) => Number(name.slice(prefix.length)))
    .toSorted((a, b) => a - b);
}

function readCount(path: string): number {
  const text = readFileSync(path, 'utf8').trim();
  if (/^\d+$/.test(text)) return Number(text);
  throw new Error(`${path} holds ${JSON.stringify(text.slice(0, 40))}, which is no number`);
}

function unless<T>(codes: readonly unknown[], read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (codes.includes((error as NodeJS.ErrnoException).code)) return undefined;
    throw error;
  }
}

function orWhyNot<T>(read: () => T): T | string {
  try {
    return read();
  } catch (error) {
    return messageOf(error);
  }
}
