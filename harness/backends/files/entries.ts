/** Looks at the real disk on the kit's own behalf. */
import { constants, type Stats } from 'node:fs';
import { dirname } from 'node:path';
import { callRealFs, pathText } from '../../backend.ts';

/** Nothing if the system gives any error. */
// oxlint-disable-next-line typescript/no-unnecessary-type-parameters -- it names the result
export function tryReal<T>(name: string, ...args: unknown[]): T | undefined {
  try {
    return callRealFs(name, ...args) as T;
  } catch (error) {
    if (typeof (error as { errno?: unknown }).errno === 'number') return undefined;
    throw error;
  }
}

/** What has that name, which may be a link. */
export const entryAt = (path: unknown): Stats | undefined =>
  tryReal('lstatSync', path, { throwIfNoEntry: false });

/** What that name leads to. */
export const targetAt = (path: unknown): Stats | undefined =>
  tryReal('statSync', path, { throwIfNoEntry: false });

export function isMakeable(path: unknown): boolean {
  return entryAt(path) === undefined && targetAt(dirname(pathText(path)))?.isDirectory() === true;
}

export interface OpenMode {
  readonly reads: boolean;
  readonly writes: boolean;
  readonly creates: boolean;
  readonly truncates: boolean;
}

export function accessOf(flags: unknown): OpenMode {
  const { O_WRONLY, O_RDWR, O_CREAT, O_TRUNC } = constants;
  const has = (bits: number, letters: RegExp): boolean =>
    typeof flags === 'number' ? (flags & bits) !== 0 : letters.test(String(flags));
  return {
    reads: !has(O_WRONLY, /^[^r+]+$/),
    writes: has(O_WRONLY | O_RDWR, /[wa+]/),
    creates: has(O_CREAT, /[wa]/),
    truncates: has(O_TRUNC, /w/),
  };
}

export const createsFile = (path: unknown, flags: unknown): boolean =>
  accessOf(flags).creates && isMakeable(path);

export const isSameFile = (one: Stats, other: Stats | undefined): boolean =>
  one.ino === other?.ino && one.dev === other.dev;

export function isWritable(path: string): boolean {
  try {
    callRealFs('accessSync', path, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}
