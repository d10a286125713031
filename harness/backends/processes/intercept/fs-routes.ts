/** How each function of `node:fs` is served from the stand-in's /proc. */
import fs from 'node:fs';
import { ProcessError } from '../error.ts';
import { interception, type OpenFile } from './current.ts';
import { type EntryType, ProcPath } from './procfs.ts';

/** Given a call's arguments, the way to serve it, if it is the stand-in's to serve. */
export type Route = (subject: unknown, ...rest: unknown[]) => (() => unknown) | undefined;
type Options = { encoding?: string | null; withFileTypes?: boolean; throwIfNoEntry?: boolean };

/** Far above any real descriptor. */
let lastDescriptor = 2 ** 30;

const MODES: Readonly<Record<EntryType, number>> = {
  file: fs.constants.S_IFREG | 0o444,
  folder: fs.constants.S_IFDIR | 0o555,
  link: fs.constants.S_IFLNK | 0o777,
};
const DIRENT_TYPES: Readonly<Record<EntryType, number>> = { file: 1, folder: 2, link: 3 };

function optionsOf(given: unknown): Options {
  return typeof given === 'string' ? { encoding: given } : (given ?? {});
}

function decoded(bytes: Buffer, options: unknown): Buffer | string {
  const { encoding } = optionsOf(options);
  return encoding && encoding !== 'buffer' ? bytes.toString(encoding as BufferEncoding) : bytes;
}

function byPath(syscall: string, serve: (path: ProcPath, options: unknown) => unknown): Route {
  return (subject, options) => {
    const path = ProcPath.of(subject);
    return path && (() => path.attempt(syscall, () => serve(path, options)));
  };
}

function byDescriptor(
  serve: (file: OpenFile, descriptor: number, rest: unknown[]) => unknown,
): Route {
  return (descriptor, ...rest) => {
    const file = interception.current?.files.get(descriptor as number);
    return file && (() => serve(file, descriptor as number, rest));
  };
}

function statsOf(type: EntryType, uid: number): fs.Stats {
  const fields = { mode: MODES[type], uid, gid: uid, size: 0, nlink: 1, mtimeMs: 0 };
  return Object.assign(Object.create(fs.Stats.prototype as object) as fs.Stats, fields);
}

function statRoute(syscall: 'stat' | 'lstat'): Route {
  return byPath(syscall, (path, options) => {
    try {
      if (path.type !== 'link' || syscall === 'lstat') return statsOf(path.type, path.owner());
      path.readLink();
      return statsOf('file', 0);
    } catch (error) {
      const isMissing = (error as { code?: string }).code === 'ENOENT';
      if (isMissing && optionsOf(options).throwIfNoEntry === false) return undefined;
      throw error;
    }
  });
}

function checkAccess(path: ProcPath): void {
  if (path.type === 'link') path.readLink();
  else path.owner();
}

function folderOf(path: ProcPath, options: unknown): unknown[] {
  const Dirent = fs.Dirent as unknown as new (name: string, type: number, path: string) => object;
  return path
    .readFolder()
    .map(([name, type]) =>
      optionsOf(options).withFileTypes ? new Dirent(name, DIRENT_TYPES[type], path.path) : name,
    );
}

/** The part of a `Dir` that loops use. */
function dirOver(path: ProcPath): object {
  const entries = folderOf(path, { withFileTypes: true });
  const readSync = (): unknown => entries.shift() ?? null;
  return {
    path: path.path,
    readSync,
    read: async () => readSync(),
    closeSync() {},
    async close() {},
    async *[Symbol.asyncIterator]() {
      yield* entries.splice(0);
    },
  };
}

/** Takes `buffer, offset, length, position`, `buffer, options`, `options` or nothing. */
function readInto(file: OpenFile, args: unknown[]): { bytesRead: number; buffer: ArrayBufferView } {
  const [first, second, third, fourth] = args;
  const given = ArrayBuffer.isView(first)
    ? {
        buffer: first,
        ...(typeof second === 'object' && second
          ? second
          : { offset: second, length: third, position: fourth }),
      }
    : first;
  const {
    buffer = Buffer.alloc(16_384),
    offset,
    length,
    position,
  } = (given ?? {}) as fs.ReadAsyncOptions<Buffer>;
  const room = new Uint8Array(buffer.buffer, buffer.byteOffset, buffer.byteLength).subarray(
    offset ?? 0,
  );
  const start = Number(position ?? -1);
  const part = file.read(start < 0 ? undefined : start, length ?? room.length);
  room.set(part);
  return { bytesRead: part.length, buffer };
}

/** The part of a `FileHandle` that reads. */
function handleOver(file: OpenFile): object {
  let isOpen = true;
  const close = async (): Promise<void> => {
    if (isOpen) file.close();
    isOpen = false;
  };
  return {
    read: async (...args: unknown[]) => readInto(file, args),
    readFile: async (options: unknown) => decoded(file.read(undefined, Infinity), options),
    close,
    [Symbol.asyncDispose]: close,
  };
}

const readPath = byPath('open', (path, options) => decoded(path.readFile(), options));
const readDescriptor = byDescriptor((file, _, [options]) =>
  decoded(file.read(undefined, Infinity), options),
);

/** These exist in all three forms. */
export const PATH_ROUTES: Readonly<Record<string, Route>> = {
  readFile: (...args) => readPath(...args) ?? readDescriptor(...args),
  readdir: byPath('scandir', folderOf),
  opendir: byPath('opendir', dirOver),
  readlink: byPath('readlink', (path) => path.readLink()),
  access: byPath('access', checkAccess),
  stat: statRoute('stat'),
  lstat: statRoute('lstat'),
};

export const DESCRIPTOR_ROUTES: Readonly<Record<string, Route>> = {
  open: byPath('open', (path) => {
    interception.current!.files.set(++lastDescriptor, path.open());
    return lastDescriptor;
  }),
  fstat: byDescriptor(() => statsOf('file', 0)),
  close: byDescriptor((file, descriptor) => {
    interception.current!.files.delete(descriptor);
    file.close();
  }),
};

export const openHandle: Route = byPath('open', (path) => handleOver(path.open()));
export const readSync: Route = byDescriptor((file, _, args) => readInto(file, args).bytesRead);
export const read: Route = byDescriptor((file, _, args) => readInto(file, args));

export const exists: Route = byPath('access', (path) => {
  try {
    checkAccess(path);
    return true;
  } catch (error) {
    if (error instanceof ProcessError) return false;
    throw error;
  }
});
