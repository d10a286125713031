/** The one path that stands for a name, however the code has spelt it. */
import { basename, dirname, isAbsolute, join, resolve, sep } from 'node:path';
import { pathText } from '../../backend.ts';
import { entryAt, tryReal } from './entries.ts';

const MOST_LINKS = 40;

/** Where a name is, with the links among its folders resolved. */
export function placeOf(given: unknown): string {
  const path = pathText(given);
  const folder = tryReal<string>('realpathSync', dirname(path));
  return folder === undefined ? resolve(path) : join(folder, basename(path));
}

/** Where a name leads, even through a link to a file that is yet to be made. */
export function targetOf(given: unknown): string {
  let place = placeOf(given);
  for (let hops = 0; hops < MOST_LINKS && entryAt(place)?.isSymbolicLink(); hops++) {
    const target = tryReal<string>('readlinkSync', place) ?? '';
    // Not `resolve`, which would take a `..` before the link that precedes it.
    place = placeOf(isAbsolute(target) ? target : dirname(place) + sep + target);
  }
  return place;
}

export function isAmong(folders: readonly string[], place: string): boolean {
  return folders.some((folder) => place === folder || place.startsWith(folder + sep));
}
