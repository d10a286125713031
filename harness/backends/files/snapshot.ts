/**
 * A copy in memory of what a path holds, and the way to put it back. A change is refused if no copy
 * can be made, and a copy that cannot be put back is written elsewhere.
 */
import type { Stats } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { callRealFs, messageOf, UsageError } from '../../backend.ts';
import { entryAt, isSameFile, tryReal } from './entries.ts';

const LARGEST_FILE_BYTES = 256 * 2 ** 20;

export type Undo = () => void;

export function refusal(path: string, reason: string): UsageError {
  return new UsageError(
    `A change to ${path} cannot be undone, since ${reason}. Work in scratch(), or use ` +
      'intercept({ undo: false }).',
  );
}

export function saveAttributes(path: string, stats: Stats): Undo {
  return () => {
    const now = entryAt(path);
    if (now === undefined) return;
    if (now.uid !== stats.uid || now.gid !== stats.gid) {
      tryReal('lchownSync', path, stats.uid, stats.gid);
    }
    if (now.mode !== stats.mode && !now.isSymbolicLink()) tryReal('chmodSync', path, stats.mode);
    tryReal('lutimesSync', path, ...timesOf(stats));
  };
}

const timesOf = (stats: Stats): string[] =>
  [stats.atimeMs, stats.mtimeMs].map((ms) => String(ms / 1000));

function contentOf(path: string, { size }: Stats): Buffer {
  if (size > LARGEST_FILE_BYTES) throw refusal(path, `it has over ${LARGEST_FILE_BYTES} bytes`);
  const content = tryReal<Buffer>('readFileSync', path);
  if (content === undefined) throw refusal(path, 'it cannot be read');
  return content;
}

function orRescue(path: string, content: Buffer, restore: () => unknown): void {
  try {
    restore();
  } catch (cause) {
    const folder = callRealFs('mkdtempSync', join(tmpdir(), 'stuntrig-rescued-')) as string;
    const copy = join(folder, basename(path));
    callRealFs('writeFileSync', copy, content);
    const message = `${path} could not be put back (${messageOf(cause)}).`;
    throw new Error(`${message} Its old content is in ${copy}.`, { cause });
  }
}

function writeBack(path: string, content: Buffer, { mode }: Stats, flag: 'w' | 'wx'): void {
  if (flag === 'w' && tryReal<Buffer>('readFileSync', path)?.equals(content)) return;
  orRescue(path, content, () => callRealFs('writeFileSync', path, content, { mode, flag }));
}

/** For a file that is about to be written. It keeps its identity. */
export function saveContent(path: string, stats: Stats): Undo {
  const content = contentOf(path, stats);
  const restoreAttributes = saveAttributes(path, stats);
  return () => {
    const isOther = entryAt(path)?.isFile() === false;
    if (!isOther) restoreAttributes();
    writeBack(path, content, stats, isOther ? 'wx' : 'w');
    restoreAttributes();
  };
}

/** The same for a file with several names, by a descriptor, since this name may be gone by then. */
export function saveLinked(path: string, stats: Stats, fd: number): Undo {
  const content = contentOf(path, stats);
  return () => {
    orRescue(path, content, () => {
      for (let at = 0; at < content.length;) {
        at += callRealFs('writeSync', fd, content, at, content.length - at, at) as number;
      }
      callRealFs('ftruncateSync', fd, content.length);
    });
    tryReal('fchmodSync', fd, stats.mode);
    tryReal('futimesSync', fd, ...timesOf(stats));
  };
}

export function removal(path: string): Undo {
  return () => void callRealFs('rmSync', path, { recursive: true, force: true });
}

/**
 * For a name that is about to be removed or replaced. With `deep`, for all that is below it too, and
 * only then does it take the place of what has the name by then.
 */
export function saveEntry(path: string, deep: boolean): Undo {
  const stats = entryAt(path);
  if (stats === undefined) return deep ? removal(path) : () => void tryReal('unlinkSync', path);
  const restore = stats.isDirectory() ? saveFolder(path, deep) : saveLeaf(path, stats, deep);
  const restoreAttributes = saveAttributes(path, stats);
  return () => {
    const now = deep ? entryAt(path) : undefined;
    const stays = now?.isDirectory() || (now?.isFile() && stats.isFile() && isSameFile(stats, now));
    if (now && !stays) tryReal('unlinkSync', path);
    restore();
    restoreAttributes();
  };
}

function saveLeaf(path: string, stats: Stats, overwrites: boolean): Undo {
  if (stats.isSymbolicLink()) {
    const target = callRealFs('readlinkSync', path, 'buffer');
    return () => void callRealFs('symlinkSync', target, path);
  }
  if (!stats.isFile()) throw refusal(path, 'it is a pipe, a socket or a device');
  const content = contentOf(path, stats);
  return () => writeBack(path, content, stats, overwrites ? 'w' : 'wx');
}

function saveFolder(path: string, deep: boolean): Undo {
  const list = (): string[] | undefined => (deep ? tryReal('readdirSync', path) : []);
  const names = list();
  if (names === undefined) throw refusal(path, 'it cannot be read');
  if (names.some((name) => name.includes('\uFFFD') && !entryAt(join(path, name))))
    throw refusal(path, 'a name in it is not UTF-8');
  const saved = new Map(names.map((name) => [name, saveEntry(join(path, name), true)]));
  return () => {
    if (!entryAt(path)?.isDirectory()) tryReal('mkdirSync', path);
    const added = (list() ?? []).filter((name) => !saved.has(name));
    runAll([...added.map((name) => removal(join(path, name))), ...saved.values()]);
  };
}

/** Each is tried, whatever the others throw. */
export function runAll(undos: readonly Undo[]): void {
  const errors: unknown[] = [];
  for (const undo of undos) {
    try {
      undo();
    } catch (error) {
      errors.push(error);
    }
  }
  if (errors.length > 1) throw new AggregateError(errors, errors.map(messageOf).join('\n'));
  if (errors.length > 0) throw errors[0];
}
