/** Where Node does several requests' work at once, or out of reach, they are made one by one here. */
import type { BindingFunction } from './binding.ts';
import type { FsRequest, FsServer } from './server.ts';
import { answerOf, plainRequest } from './servers.ts';

const CHUNK_BYTES = 64 * 1024;
/** As Node's own, so that a large file takes as many requests. */
const LARGE_CHUNK_BYTES = 512 * 1024;

/** A sync function of the binding. `first` makes the request that decides who serves it. */
export interface Shortcut {
  first(args: unknown[]): readonly [name: string, ...args: unknown[]];
  run(server: FsServer, first: FsRequest, args: unknown[], original: BindingFunction): unknown;
}

const now = (server: FsServer, name: string, ...args: unknown[]): unknown =>
  server.serve(plainRequest(name, args, true));

function withDescriptor<T>(server: FsServer, first: FsRequest, use: (fd: unknown) => T): T {
  if (first.name !== 'open') return use(first.args[0]);
  const fd = server.serve(first);
  try {
    return use(fd);
  } finally {
    now(server, 'close', fd);
  }
}

function unlessSystemError<T>(fallback: T, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (typeof (error as { errno?: unknown }).errno === 'number') return fallback;
    throw error;
  }
}

/** Node 22 and later remove and copy in native code. A server is told, and does the call as given. */
function native(position: number): Shortcut {
  return {
    first: (args) => ['changeTree', args[position]],
    run: (server, first, args, original) =>
      now(server, first.name, first.args[0], () => original(...args)),
  };
}

export const SHORTCUTS: Readonly<Record<string, Shortcut>> = {
  readFileUtf8: {
    first: ([file, flags]) =>
      typeof file === 'number' ? ['read', file] : ['open', file, flags, 0o666],
    run: (server, first) =>
      withDescriptor(server, first, (fd) => {
        const chunks: Buffer[] = [];
        for (;;) {
          const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
          const size = now(server, 'read', fd, [chunk], null) as number;
          if (size === 0) return Buffer.concat(chunks).toString();
          chunks.push(chunk.subarray(0, size));
        }
      }),
  },
  writeFileUtf8: {
    first: ([file, , flags, mode]) =>
      typeof file === 'number' ? ['write', file] : ['open', file, flags, mode],
    run: (server, first, [, text]) =>
      withDescriptor(server, first, (fd) => {
        for (let rest = Buffer.from(text as string); rest.length > 0;) {
          rest = rest.subarray(now(server, 'write', fd, [rest], null) as number);
        }
      }),
  },
  existsSync: {
    first: ([path]) => ['access', path, 0],
    run: (server, first) => unlessSystemError(false, () => (server.serve(first), true)),
  },
  internalModuleStat: {
    first: (args) => ['stat', args.at(-1), { bigint: true }],
    run: (server, first) =>
      unlessSystemError(-1, () =>
        Number((server.serve(first) as { isDirectory(): boolean }).isDirectory()),
      ),
  },
  rmSync: native(0),
  cpSyncOverrideFile: native(1),
  cpSyncCopyDir: native(1),
};

/** The state of one `fs.readFile` with a callback. */
interface ReadFileContext {
  readonly fd: number;
  readonly size: number;
  readonly buffer: Buffer;
  readonly buffers: Buffer[];
  readonly signal: AbortSignal | undefined;
  pos: number;
  isUserFd: boolean;
  err: unknown;
  read(): void;
  close(error?: unknown): void;
}

/** That object reads and closes through copies of the binding's functions, saved at its loading. */
export function takeOverReadFile(given: unknown, server: FsServer): void {
  const context = given as ReadFileContext | undefined;
  if (typeof context?.read !== 'function' || Object.hasOwn(context, 'read')) return;
  const [nodesRead, nodesClose] = [context.read.bind(context), context.close.bind(context)];
  const ask = (name: string, ...args: unknown[]): Promise<unknown> =>
    answerOf(server, plainRequest(name, [context.fd, ...args], false));

  context.read = () => {
    // Node's own makes the error, and calls `close`.
    if (context.signal?.aborted) return nodesRead();
    const { size, pos } = context;
    const room =
      size === 0
        ? Buffer.allocUnsafe(CHUNK_BYTES)
        : context.buffer.subarray(pos, pos + LARGE_CHUNK_BYTES);
    const goOn = (count: number): void => {
      context.pos += count;
      if (size === 0) context.buffers.push(room.subarray(0, count));
      if (count === 0 || context.pos === size) context.close();
      else context.read();
    };
    (ask('read', [room], null) as Promise<number>).then(goOn, (error) => context.close(error));
  };
  context.close = (error) => {
    if (context.isUserFd) return nodesClose(error);
    // For a descriptor that is the user's, Node's own only calls back.
    const finish = (closing?: unknown): void => {
      Object.assign(context, { isUserFd: true, err: error ?? closing });
      nodesClose();
    };
    ask('close').then(finish, finish);
  };
}
