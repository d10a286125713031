/** Remembers how to undo each change to the disk, so that every run of a search finds it the same. */
import { isUtf8 } from 'node:buffer';
import { dirname } from 'node:path';
import { pathText } from '../../backend.ts';
import { accessOf, entryAt, isSameFile, isWritable, tryReal } from './entries.ts';
import { isAmong, placeOf, targetOf } from './places.ts';
import {
  refusal,
  removal,
  runAll,
  saveAttributes,
  saveContent,
  saveEntry,
  saveLinked,
  type Undo,
} from './snapshot.ts';

interface Change {
  readonly place: string;
  readonly undo: Undo;
}

/** These may fail after they have changed something. A failed copy removes its target. */
const FAIL_HALF_WAY = new Set(['copyFile', 'mkdir', 'changeTree']);

/** The names that a request removes, or gives a whole new content. */
function placesReplacedBy(name: string, [first, second]: readonly unknown[]): string[] {
  if (name === 'rename') return [placeOf(first), placeOf(second)];
  if (name === 'copyFile') return [targetOf(second)];
  if (name === 'open') return accessOf(second).truncates ? [targetOf(first)] : [];
  if (name === 'link' || name === 'symlink') return [placeOf(second)];
  return ['unlink', 'rmdir', 'changeTree'].includes(name) ? [placeOf(first)] : [];
}

export class Journal {
  readonly #changes: Change[] = [];
  /** The folders that go with all that they hold, so that no change within needs a record. */
  readonly #temporary: string[] = [];
  /** The files whose content an earlier record puts back, until a name is next moved or removed. */
  readonly #saved = new Set<string>();
  /** Where the folder or read-only file behind each descriptor was, for a change of attributes. */
  readonly #places = new Map<unknown, string>();
  /** The journal's own descriptors, of files with several names, by device and inode. */
  readonly #linked = new Map<string, number>();
  /** What the test's cleanups have replaced or removed. */
  readonly #cleaned: string[] = [];
  /** What the undo must not touch, since it may be the only copy of a user's file. */
  #kept: string[] = [];

  noteTemporary(folder: string): void {
    this.#temporary.push(placeOf(folder));
  }

  /** Call it before a request. Give the function that it returns the result, if there is one. */
  prepare(name: string, args: readonly unknown[]): (result: unknown) => void {
    const changes = this.#undosOf(name, args).filter((it) => it !== undefined);
    const odd = args.slice(0, 2).find((it) => it instanceof Uint8Array && !isUtf8(it));
    if (odd && changes.length > 0) throw refusal(pathText(odd), 'its name is not UTF-8');
    if (FAIL_HALF_WAY.has(name)) this.#changes.push(...changes.splice(0));
    return (result) => {
      this.#changes.push(...changes);
      if (name === 'open') this.#noteOpen(result, args);
      if (name === 'rename' || name === 'unlink' || name === 'changeTree') this.#saved.clear();
      if (name !== 'mkdtemp') return;
      const place = placeOf(result);
      this.#changes.push({ place, undo: removal(place) });
      this.#temporary.push(place);
    };
  }

  /** The same for a request of a cleanup's, which may be putting a file back by itself. */
  prepareCleanup(name: string, args: readonly unknown[]): () => void {
    const places = placesReplacedBy(name, args);
    return () => void this.#cleaned.push(...places);
  }

  undo(): void {
    this.#kept = this.#cleaned.filter((place) => entryAt(place));
    const unlessCleaned = ({ place, undo }: Change): void => {
      if (isAmong(this.#kept, place)) return;
      if (!isAmong(this.#cleaned, place) || entryAt(place)) undo();
    };
    try {
      runAll(
        this.#changes
          .splice(0)
          .toReversed()
          .map((it) => () => unlessCleaned(it)),
      );
    } finally {
      for (const fd of this.#linked.values()) tryReal('closeSync', fd);
      this.#linked.clear();
    }
  }

  #noteOpen(fd: unknown, [path, flags]: readonly unknown[]): void {
    const place = targetOf(path);
    if (accessOf(flags).writes) this.#saved.add(place);
    this.#places.set(fd, place);
  }

  #undosOf(name: string, [first, second]: readonly unknown[]): (Change | undefined)[] {
    switch (name) {
      case 'open': {
        const { writes, creates, truncates } = accessOf(second);
        return writes || creates || truncates ? [this.#written(targetOf(first))] : [];
      }
      case 'copyFile':
        return [this.#written(targetOf(second))];
      case 'link':
      case 'symlink':
        return [this.#replaced(placeOf(second))];
      case 'unlink':
      case 'rmdir':
        return [this.#replaced(placeOf(first))];
      case 'changeTree':
        return [this.#replaced(placeOf(first), true)];
      case 'rename':
        return this.#moved(placeOf(first), placeOf(second));
      case 'mkdir':
        return this.#made(placeOf(first));
      case 'chmod':
      case 'chown':
      case 'utimes':
        return [this.#touched(targetOf(first))];
      case 'lchown':
      case 'lutimes':
        return [this.#touched(placeOf(first))];
      case 'fchmod':
      case 'fchown':
      case 'futimes':
        return [this.#touched(this.#places.get(first))];
      default:
        return [];
    }
  }

  #isTemporary(place: string): boolean {
    return isAmong(this.#temporary, place);
  }

  #written(place: string): Change | undefined {
    if (this.#saved.has(place)) return undefined;
    const stats = entryAt(place);
    if (stats === undefined) return this.#replaced(place);
    if (!stats.isFile() || !isWritable(place)) return undefined;
    if (stats.nlink === 1)
      return this.#isTemporary(place) ? undefined : { place, undo: saveContent(place, stats) };
    // Its other names may be anywhere, even if this one is in a temporary folder.
    const key = `${stats.dev}:${stats.ino}`;
    const fd = this.#linked.get(key) ?? tryReal<number>('openSync', place, 'r+');
    if (fd === undefined) throw refusal(place, 'it cannot be opened');
    this.#linked.set(key, fd);
    const restore = saveLinked(place, stats, fd);
    const byName = this.#isTemporary(place) ? [] : [saveContent(place, stats)];
    return { place, undo: () => runAll([restore, ...byName]) };
  }

  #replaced(place: string, deep = false): Change | undefined {
    return this.#isTemporary(place) ? undefined : { place, undo: saveEntry(place, deep) };
  }

  #touched(place: string | undefined): Change | undefined {
    const stats = place !== undefined && !this.#isTemporary(place) && entryAt(place);
    return stats ? { place, undo: saveAttributes(place, stats) } : undefined;
  }

  /** Changes within a temporary folder have no records, so what crosses its edge is copied. */
  #moved(from: string, to: string): (Change | undefined)[] {
    if (this.#isTemporary(from) || this.#isTemporary(to)) {
      return [this.#replaced(from, true), this.#replaced(to, true)];
    }
    const old = entryAt(to);
    // Two names of one file both stay, unless they differ only in a case that the disk ignores.
    if (old && isSameFile(old, entryAt(from)))
      return [{ place: to, undo: () => void tryReal('renameSync', to, from) }];
    const replaced = old ? [saveEntry(to, false)] : [];
    return [{ place: to, undo: () => runAll([() => this.#moveBack(from, to), ...replaced]) }];
  }

  #moveBack(from: string, to: string): void {
    if (entryAt(to) === undefined) return;
    if (entryAt(from) === undefined) tryReal('renameSync', to, from);
    if (entryAt(to) === undefined) return;
    this.#kept.push(to);
    if (isAmong(this.#cleaned, from)) return;
    throw new Error(`${from} was moved to ${to}, and could not be moved back.`);
  }

  /** Outermost first. A folder stays if somebody else has put a file in it. */
  #made(place: string): Change[] {
    if (this.#isTemporary(place) || entryAt(place) || place === dirname(place)) return [];
    return [...this.#made(dirname(place)), { place, undo: () => void tryReal('rmdirSync', place) }];
  }
}
