/** How each function of the binding becomes an `FsRequest`, and the result the binding's own. */
import type fs from 'node:fs';
import { UsageError } from '../errors.ts';
import { fsBinding } from './binding.ts';
import type { FsRequest, FsServer } from './server.ts';
import { answerOf, plainRequest } from './servers.ts';

export interface Translation {
  /** The request's name, if it is not the function's. */
  readonly name?: string;
  /** How many arguments come before the callback. */
  readonly arity: number;
  /** The binding itself checks some arguments. A call that fails this goes to it, and throws. */
  accepts?(args: unknown[]): boolean;
  args?(args: unknown[]): unknown[];
  result?(result: never, args: unknown[], request: FsRequest, server: FsServer): unknown;
}

const NS_PER_S = 1_000_000_000n;
const isBelow = (limit: number, value: unknown): boolean =>
  Number.isInteger(value) && (value as number) >= 0 && (value as number) < limit;

const isDescriptor = (value: unknown): boolean => isBelow(2 ** 31, value);
const onDescriptor = (args: unknown[]): boolean => isDescriptor(args[0]);
const isMode = (value: unknown): boolean => value === undefined || isBelow(8, value);

function statFields(
  stats: fs.BigIntStats | undefined,
  [, bigint]: unknown[],
  request: FsRequest,
): unknown {
  if (stats === undefined) return undefined;
  const { dev, mode, nlink, uid, gid, rdev, blksize, ino, size, blocks } = stats;
  const times = [stats.atimeNs, stats.mtimeNs, stats.ctimeNs, stats.birthtimeNs].flatMap((ns) => {
    const fraction = ((ns % NS_PER_S) + NS_PER_S) % NS_PER_S;
    return [(ns - fraction) / NS_PER_S, fraction];
  });
  const fields = [dev, mode, nlink, uid, gid, rdev, blksize, ino, size, blocks, ...times];
  // Node's `realpath` reads the last result from these two.
  const { statValues, bigintStatValues } = fsBinding();
  if (bigint === true) bigintStatValues.set(fields);
  else statValues.set(fields.map(Number));
  const values = bigint === true ? bigintStatValues : statValues;
  return request.isSync ? values : values.slice(0, fields.length);
}

const STAT: Translation = {
  arity: 2,
  args: ([path, , , throwIfNoEntry]) => [
    path,
    throwIfNoEntry === false ? { bigint: true, throwIfNoEntry } : { bigint: true },
  ],
  result: statFields,
};

/** libuv's numbers, from 1. */
// prettier-ignore
const ENTRY_TYPES = [
  'isFile', 'isDirectory', 'isSymbolicLink', 'isFIFO', 'isSocket', 'isCharacterDevice',
  'isBlockDevice',
] as const;

export const typeOf = (entry: fs.Dirent): number => ENTRY_TYPES.findIndex((is) => entry[is]()) + 1;

function part(buffer: unknown, offset: unknown, length: unknown): Uint8Array[] {
  const view = buffer as ArrayBufferView;
  const start = typeof offset === 'number' ? offset : 0;
  const size = typeof length === 'number' ? length : view.byteLength - start;
  return [new Uint8Array(view.buffer, view.byteOffset + start, size)];
}

const at = (position: unknown): number | null =>
  Number.isSafeInteger(position) && (position as number) >= 0 ? (position as number) : null;
const vectored = ([fd, buffers, position]: unknown[]): unknown[] => [
  fd,
  [...(buffers as unknown[])],
  at(position),
];

/** `node:fs` takes a negative number for the present, and a negative text as it stands. */
const times = ([subject, ...seconds]: unknown[]): unknown[] => [
  subject,
  ...seconds.slice(0, 2).map((it) => ((it as number) < 0 ? String(it) : it)),
];

/** What Node's `FileHandle` needs of the native one. */
function handleOver(fd: number, _args: unknown[], _request: FsRequest, server: FsServer): object {
  return {
    fd,
    getAsyncId: () => 0,
    close: () => answerOf(server, plainRequest('close', [fd], false)),
    closeSync: () => server.serve(plainRequest('close', [fd], true)),
    readStart() {
      throw new UsageError(
        "Under intercept(), a FileHandle's readableWebStream needs the option type: 'bytes'.",
      );
    },
    readStop: () => 0,
  };
}

export const TRANSLATIONS: Readonly<Record<string, Translation>> = {
  open: { arity: 3 },
  openFileHandle: { name: 'open', arity: 3, result: handleOver },
  close: { arity: 1, accepts: onDescriptor },
  read: {
    arity: 5,
    accepts: onDescriptor,
    args: ([fd, buffer, offset, length, position]) => [
      fd,
      part(buffer, offset, length),
      at(Number(position ?? -1)),
    ],
  },
  readBuffers: { name: 'read', arity: 3, accepts: onDescriptor, args: vectored },
  writeBuffer: {
    name: 'write',
    arity: 5,
    accepts: onDescriptor,
    args: ([fd, buffer, offset, length, position]) => [
      fd,
      part(buffer, offset, length),
      at(position),
    ],
  },
  writeBuffers: { name: 'write', arity: 3, accepts: onDescriptor, args: vectored },
  writeString: {
    name: 'write',
    arity: 4,
    accepts: onDescriptor,
    args: ([fd, text, position, encoding]) => [
      fd,
      [
        Buffer.from(
          text as string,
          Buffer.isEncoding(encoding as string) ? (encoding as never) : 'utf8',
        ),
      ],
      at(position),
    ],
  },
  fsync: { arity: 1, accepts: onDescriptor },
  fdatasync: { arity: 1, accepts: onDescriptor },
  ftruncate: { arity: 2, accepts: onDescriptor },
  fchmod: { arity: 2, accepts: onDescriptor },
  fchown: { arity: 3, accepts: onDescriptor },
  futimes: { arity: 3, accepts: onDescriptor, args: times },
  fstat: { ...STAT, accepts: onDescriptor, args: ([fd]) => [fd, { bigint: true }] },
  stat: STAT,
  lstat: STAT,
  statfs: {
    arity: 2,
    args: ([path]) => [path, { bigint: true }],
    result: (stats: object, [, bigint]) =>
      bigint === true
        ? BigInt64Array.from(Object.values(stats) as bigint[])
        : Float64Array.from(Object.values(stats), Number),
  },
  access: { arity: 2, accepts: ([, mode]) => isMode(mode ?? undefined) },
  readdir: {
    arity: 3,
    args: ([path, encoding, withFileTypes]) => [path, { encoding, withFileTypes }],
    result: (entries: fs.Dirent[], [, , withFileTypes]) =>
      withFileTypes ? [entries.map((it) => it.name), entries.map(typeOf)] : entries,
  },
  readlink: { arity: 2 },
  realpath: { arity: 2 },
  mkdir: { arity: 3, args: ([path, mode, recursive]) => [path, { mode, recursive }] },
  mkdtemp: { arity: 2 },
  rmdir: { arity: 1 },
  unlink: { arity: 1 },
  rename: { arity: 2 },
  link: { arity: 2 },
  symlink: {
    arity: 3,
    args: ([target, path, type]) => [target, path, ['file', 'dir', 'junction'][type as number]],
  },
  copyFile: { arity: 3, accepts: ([, , mode]) => isMode(mode ?? undefined) },
  chmod: { arity: 2 },
  chown: { arity: 3 },
  lchown: { arity: 3 },
  utimes: { arity: 3, args: times },
  lutimes: { arity: 3, args: times },
};
