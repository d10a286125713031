/** The machine's cards as this job's tests see and number them. */
import type { Card } from '../../core/declare/devices.ts';
import type { Settings } from '../../core/settings.ts';
import { indexOfCard, numbersAmong, uuidOf } from '../devices/cards.ts';
import { cardsOfDriver } from '../devices/driver.ts';
import type { DeviceReading, MemoryGauge, MemoryReading } from './gauge.ts';
import { machineGauge, type Vendor } from './machine.ts';

/** The variables that pick cards, in the order in which they apply. HIP also reads CUDA's. */
function masksFor(source: string): string[] {
  const { CUDA_VISIBLE_DEVICES: cuda, HIP_VISIBLE_DEVICES: hip } = process.env;
  const masks = source === 'amdgpu' ? [process.env['ROCR_VISIBLE_DEVICES'], hip ?? cuda] : [cuda];
  return masks.filter((mask) => mask !== undefined);
}

/** An entry is an index or the start of a UUID. The first that names no card ends the list. */
function masked(cards: readonly DeviceReading[], mask: string): DeviceReading[] {
  const picked: DeviceReading[] = [];
  for (const entry of mask.split(',').map((it) => it.trim())) {
    const prefix = /^GPU-/i.test(entry) ? uuidOf({ uuid: entry }) : undefined;
    const card = /^\d+$/.test(entry)
      ? cards[Number(entry)]
      : cards.find((it) => prefix !== undefined && uuidOf(it)?.startsWith(prefix));
    if (card === undefined || picked.includes(card)) break;
    picked.push(card);
  }
  return picked;
}

/** The chip driver knows its own order. Without it, the variables are applied to the gauge's. */
function asSeenHere({ source, devices }: MemoryReading, settings: Settings): MemoryReading {
  if (typeof devices === 'string') return { source, devices };
  const places = cardsOfDriver(settings).map((card) => indexOfCard(devices, card));
  const seen = places.some((place) => place >= 0)
    ? places.map((place) => devices[place])
    : masksFor(source).reduce(masked, [...devices]);
  const unknown = `${source} does not list this card`;
  return {
    source,
    devices: seen.map((it, device) => ({ memory: unknown, holders: unknown, ...it, device })),
  };
}

export function visibleGauge(settings: Settings, vendor?: Vendor): MemoryGauge {
  const gauge = machineGauge(settings, vendor);
  return { read: () => asSeenHere(gauge.read(), settings) };
}

let guesses: readonly Card[] | undefined;

/** For a driver that names no card: the one that the variables give that number, if any is set. */
export function guessCard(device: number, settings: Settings): Card | undefined {
  if (masksFor('amdgpu').length === 0) return undefined;
  if (guesses === undefined) {
    const { source, devices } = machineGauge(settings).read();
    const all = typeof devices === 'string' ? [] : [...devices];
    guesses = masksFor(source)
      .reduce(masked, all)
      .map((it) => ({ ...it, otherNumbers: [it.device, ...numbersAmong(all, it)] }));
  }
  return guesses[device];
}
