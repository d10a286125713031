/** Routes `node:fs` to the stand-in's /proc, in its sync, callback and promise forms. */
import fs from 'node:fs';
import type { AnyFunction } from '../../../core/declaration.ts';
import type { Patches } from '../../../core/patches.ts';
import { interception, type OpenFile } from './current.ts';
import { type EntryType, ProcPath } from './procfs.ts';

/** Given a call's arguments, the way to serve it, if it is the stand-in's to serve. */
type Route = (subject: unknown, ...rest: unknown[]) => (() => unknown) | undefined;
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

function folderOf(path: ProcPath, options: unknown): unknown[] {
  const Dirent = fs.Dirent as unknown as new (name: string, type: number, path: string) => object;
  return path
    .readFolder()
    .map(([name, type]) =>
      optionsOf(options).withFileTypes ? new Dirent(name, DIRENT_TYPES[type], path.path) : name,
    );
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
const PATH_ROUTES: Readonly<Record<string, Route>> = {
  readFile: (...args) => readPath(...args) ?? readDescriptor(...args),
  readdir: byPath('scandir', folderOf),
  readlink: byPath('readlink', (path) => path.readLink()),
  access: byPath('access', (path) => {
    if (path.type === 'link') path.readLink();
    else path.owner();
  }),
  stat: statRoute('stat'),
  lstat: statRoute('lstat'),
};

const DESCRIPTOR_ROUTES: Readonly<Record<string, Route>> = {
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

/** The wrapper keeps `util.promisify`'s hints. */
function replace(
  patches: Patches,
  owner: object,
  name: string,
  call: (original: AnyFunction, args: unknown[]) => unknown,
): void {
  patches.replace(
    owner as Record<string, AnyFunction>,
    name,
    (original) =>
      new Proxy(original, { apply: (_original, _self, args: unknown[]) => call(original, args) }),
  );
}

function patchSync(patches: Patches, name: string, route: Route): void {
  replace(patches, fs, name, (original, args) => {
    const serve = route(args[0], ...args.slice(1));
    return serve ? serve() : original(...args);
  });
}

function patchPromise(patches: Patches, name: string, route: Route): void {
  replace(patches, fs.promises, name, (original, args) => {
    const serve = route(args[0], ...args.slice(1));
    return serve ? new Promise((resolve) => resolve(serve())) : original(...args);
  });
}

function patchCallback(
  patches: Patches,
  name: string,
  route: Route,
  spread = (result: unknown): unknown[] => [result],
): void {
  replace(patches, fs, name, (original, args) => {
    const callback = typeof args.at(-1) === 'function' ? (args.at(-1) as AnyFunction) : undefined;
    const serve = route(args[0], ...args.slice(1, callback && -1));
    if (!serve) return original(...args);
    let answer: unknown[];
    try {
      answer = [null, ...spread(serve())];
    } catch (error) {
      answer = [error];
    }
    return queueMicrotask(() => callback?.(...answer));
  });
}

export function patchFs(patches: Patches): void {
  for (const [name, route] of Object.entries({ ...PATH_ROUTES, ...DESCRIPTOR_ROUTES })) {
    patchSync(patches, `${name}Sync`, route);
    patchCallback(patches, name, route);
    if (name in PATH_ROUTES) patchPromise(patches, name, route);
  }
  patchPromise(
    patches,
    'open',
    byPath('open', (path) => handleOver(path.open())),
  );
  patchSync(
    patches,
    'readSync',
    byDescriptor((file, _, args) => readInto(file, args).bytesRead),
  );
  patchCallback(
    patches,
    'read',
    byDescriptor((file, _, args) => readInto(file, args)),
    (result) => Object.values(result as object),
  );
  patchSync(patches, 'existsSync', (subject) => {
    const access = PATH_ROUTES['access']!(subject);
    return (
      access &&
      (() => {
        try {
          access();
          return true;
        } catch (error) {
          if (error instanceof Error && 'errno' in error) return false;
          throw error;
        }
      })
    );
  });
}
