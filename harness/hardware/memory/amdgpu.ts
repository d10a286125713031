/**
 * AMD's cards, from the kernel's files. amdgpu gives bytes in `mem_info_vram_total` and
 * `mem_info_vram_used`. KFD gives each compute process's bytes in `proc/PID/vram_GPUID`, and its
 * topology ties a GPUID to a render node. Devices are numbered in topology order, as ROCm does.
 * The partitions of an MI300 have no `mem_info` files of their own, so KFD's figures stand in.
 */
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf, messageOf } from '../../support/errors.ts';
import type { DeviceReading, MemoryReading } from './gauge.ts';

interface AmdCard {
  /** Its folder under class/drm. */
  readonly node: string;
  readonly gpuId?: number;
  /** Its folder in KFD's topology. */
  readonly topology?: string;
  readonly uuid?: string | undefined;
  readonly pciAddress?: string | undefined;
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
    return cards.map((card, device) => {
      const { node, gpuId, uuid, pciAddress } = card;
      const holders = orWhyNot(() => holdersOf(sysfs, gpuId));
      const memory = orWhyNot(() =>
        isPartition(sysfs, card, cards)
          ? partitionMemory(card.topology!, holders)
          : memoryOf(join(sysfs, DRM, node)),
      );
      return { device, uuid, pciAddress, memory, holders };
    });
  });
  return { source: 'amdgpu', devices };
}

function cardsInTopology(sysfs: string): AmdCard[] {
  const nodes = join(sysfs, KFD, 'topology', 'nodes');
  if (!existsSync(nodes)) return [];
  return numbersIn(nodes).flatMap((number) => {
    const node = join(nodes, String(number));
    // A device cgroup hides a card with EPERM, and ROCm then gives it no number. 0 is a CPU.
    const gpuId = unless(['EPERM'], () => readCount(join(node, 'gpu_id')));
    if (!gpuId) return [];
    const properties = propertiesOf(node);
    const minor = properties.get('drm_render_minor');
    if (minor === undefined) throw new Error(`${node}/properties has no drm_render_minor`);
    const uniqueId = properties.get('unique_id');
    const uuid = uniqueId ? `GPU-${hex(uniqueId, 16)}` : undefined;
    return {
      node: `renderD${minor}`,
      gpuId,
      topology: node,
      uuid,
      pciAddress: addressOf(properties),
    };
  });
}

function propertiesOf(folder: string): Map<string, bigint> {
  const lines = readFileSync(join(folder, 'properties'), 'latin1').matchAll(/^(\w+) (\d+)$/gm);
  return new Map([...lines].map(([, name, value]) => [name!, BigInt(value!)]));
}

function hex(value: bigint, digits: number): string {
  return value.toString(16).padStart(digits, '0');
}

/** `location_id` has the bus, the slot and the function, where a partition puts its number. */
function addressOf(properties: ReadonlyMap<string, bigint>): string | undefined {
  const location = properties.get('location_id');
  if (location === undefined) return undefined;
  const [bus, slot] = [(location >> 8n) & 0xffn, (location >> 3n) & 0x1fn];
  return `${hex(properties.get('domain') ?? 0n, 4)}:${hex(bus, 2)}:${hex(slot, 2)}.${location & 7n}`;
}

/** The first partition has the card's own `mem_info` files, which count all of its partitions. */
function isPartition(sysfs: string, card: AmdCard, cards: readonly AmdCard[]): boolean {
  if (card.topology === undefined) return false;
  const slotOf = (it: AmdCard): string => it.pciAddress?.slice(0, -2) ?? it.node;
  return cards.some(
    (it) => slotOf(it) === slotOf(card) && !existsSync(join(sysfs, DRM, it.node, TOTAL_FILE)),
  );
}

function partitionMemory(
  topology: string,
  holders: DeviceReading['holders'],
): DeviceReading['memory'] {
  if (typeof holders === 'string') return holders;
  const size = propertiesOf(join(topology, 'mem_banks', '0')).get('size_in_bytes');
  if (size === undefined) return `${topology}/mem_banks/0/properties has no size_in_bytes`;
  const usedBytes = holders.reduce((sum, holder) => sum + (holder.usedBytes ?? 0), 0);
  return { totalBytes: Number(size), freeBytes: Math.max(Number(size) - usedBytes, 0) };
}

function cardsInDrm(sysfs: string): AmdCard[] {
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
    if (codes.includes(codeOf(error))) return undefined;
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
