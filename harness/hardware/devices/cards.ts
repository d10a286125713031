/**
 * A device number means something only in one process: each driver has its own order, and a
 * variable such as CUDA_VISIBLE_DEVICES changes that. A card is what stands behind the number.
 */
import type { Card } from '../../core/declare/devices.ts';

/** Those of CUDA, ROCm, Ascend and Level Zero that hide or reorder cards. */
const RENUMBERING =
  /^((?!NVIDIA_)\w+_VISIBLE_DEVICES|CUDA_DEVICE_ORDER|GPU_DEVICE_ORDINAL|ZE_AFFINITY_MASK)$/;

/** A copy of `env` without such variables, or `undefined` if it has none. */
export function withoutRenumbering(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv | undefined {
  const kept = Object.entries(env).filter(([name]) => !RENUMBERING.test(name));
  return kept.length === Object.keys(env).length ? undefined : Object.fromEntries(kept);
}

export function uuidOf({ uuid = '' }: Card): string | undefined {
  const digits = uuid.toLowerCase().replaceAll(/^(gpu|mig)-|[^\da-f]/g, '');
  return /[^0]/.test(digits) ? digits : undefined;
}

/** NVML writes the domain with eight digits and in upper case, and CUDA with four. */
export function pciAddressOf({ pciAddress = '' }: Card): string | undefined {
  const match = /^(?:([\da-f]+):)?([\da-f]{2}:[\da-f]{2}\.[\da-f])$/.exec(pciAddress.toLowerCase());
  if (match === null) return undefined;
  return `${(match[1] ?? '').replace(/^0+/, '').padStart(4, '0')}:${match[2]}`;
}

/** What is known of the card, each in one spelling. */
export function namesOf(card: Card): string[] {
  return [uuidOf(card), pciAddressOf(card)].filter((name) => name !== undefined);
}

/** The card's place in `cards`, or -1. The parts of a partitioned card share its address. */
export function indexOfCard(cards: readonly Card[], card: Card): number {
  for (const name of namesOf(card)) {
    const index = cards.findIndex((it) => namesOf(it).includes(name));
    if (index >= 0) return index;
  }
  return -1;
}

/** Its number among all of a machine's cards: in the driver's order, and in the PCI bus's. */
export function numbersAmong(all: readonly Card[], card: Card): number[] {
  const address = (it: Card): string => pciAddressOf(it) ?? '';
  const byAddress = all.toSorted((a, b) => address(a).localeCompare(address(b), 'en'));
  const numbers = [all, byAddress].map((cards) => indexOfCard(cards, card));
  return [...new Set(numbers)].filter((number) => number >= 0);
}
