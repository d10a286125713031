/**
 * Which lock files stand for a device. A card's UUID and PCI address each have a file, locked
 * exclusively. A job that knows neither, and any job on an earlier version, locks the file of the device's
 * number instead. So a job that does know them takes a shared lock on each number that another job
 * may have for the card: that keeps those out, and not jobs that use the same number for other cards.
 */
import type { Card } from '../../core/declare/devices.ts';
import { namesOf } from '../devices/cards.ts';

export interface Claim {
  /** This process's number for the device. */
  readonly device: number;
  /** The card's UUID and PCI address, as far as they are known. */
  readonly card: readonly string[];
  /** Names of lock files. The first of each list gets the note that says who the holder is. */
  readonly exclusive: readonly string[];
  readonly shared: readonly string[];
}

export const numberLock = (device: number): string => `device-${device}`;

/** Docker does not take a colon in a path. */
const cardLock = (name: string): string => `card-${name.replaceAll(':', '-')}`;

/** `cards` are the driver's, by number. `guess` serves where it names none. */
export function claimOn(
  device: number,
  cards: ReadonlyMap<number, Card | undefined>,
  guess?: () => Card | undefined,
): Claim {
  const named = cards.get(device);
  const isKnown = named !== undefined && namesOf(named).length > 0;
  const card = (isKnown ? named : guess?.()) ?? {};
  const others = [...cards].flatMap(([number, it]) => (it && number !== device ? namesOf(it) : []));
  const names = namesOf(card);
  // The partitions of one card have its address in common, and must not keep each other out.
  const own = names.filter((name) => !others.includes(name)).map(cardLock);
  const exclusive = isKnown && own.length > 0 ? own : [numberLock(device), ...own];
  const numbers = names.length > 0 ? [...(card.otherNumbers ?? []), device] : [];
  const rest = new Set([...numbers.map(numberLock), ...names.map(cardLock)]);
  return {
    device,
    card: names,
    exclusive,
    shared: [...rest].filter((it) => !exclusive.includes(it)),
  };
}

export function filesOf({ exclusive, shared }: Pick<Claim, 'exclusive' | 'shared'>): string[] {
  return [...exclusive, ...shared];
}

/** Whether the locks of one would keep the other out. */
export function clash(a: Claim, b: Claim): boolean {
  const bars = (one: Claim, other: Claim): boolean =>
    filesOf(other).some((file) => one.exclusive.includes(file));
  return bars(a, b) || bars(b, a);
}

/**
 * What a later driver's claim adds to those that are held. If it needs its number to itself and
 * that file is held shared, a file of the driver's own keeps out the others who are in that position.
 */
export function beyond(claim: Claim, held: readonly Claim[], driver: string): Claim {
  const files = held.flatMap(filesOf);
  const isNew = (file: string): boolean => !files.includes(file);
  const number = numberLock(claim.device);
  const isShared =
    claim.exclusive.includes(number) && !held.some((it) => it.exclusive.includes(number));
  const substitute = isShared ? [cardLock(`${encodeURIComponent(driver)}-${claim.device}`)] : [];
  const exclusive = [...claim.exclusive, ...substitute].filter(isNew);
  return { ...claim, exclusive, shared: claim.shared.filter(isNew) };
}
