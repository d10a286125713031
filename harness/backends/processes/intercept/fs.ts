/** Serves the requests of `node:fs` that name the stand-in's part of /proc. */
import { constants } from 'node:fs';
import { posix } from 'node:path';
import {
  callRealFs,
  fsError,
  type FsRequest,
  type FsServer,
  UsageError,
} from '../../../backend.ts';
import type { Interception, OpenFile } from './current.ts';
import { direntOf, statsOf } from './proc-entries.ts';
import { cursorOver, ProcPath, textOf } from './procfs.ts';

/** Far above any real descriptor. */
let lastDescriptor = 2 ** 30;

/** The functions of Node's that resolve a path one name at a time. */
const REALPATH = /^(?:realpath(?:Sync)?|LOOP)$/;
const READS_ALL = /^readFile(?:Sync)?$/;
const WITH_TWO_PATHS = new Set(['rename', 'link', 'symlink', 'copyFile']);

type Encoding = BufferEncoding | 'buffer' | null | undefined;

function encoded(text: string, encoding: unknown): Buffer | string {
  const bytes = Buffer.from(text);
  return encoding === 'buffer' ? bytes : bytes.toString((encoding as BufferEncoding) ?? 'utf8');
}

export class ProcServer implements FsServer {
  readonly isMounted = true;
  readonly #current: Interception;
  readonly #files = new Map<unknown, OpenFile & { readonly path: ProcPath }>();
  /** The programs that `exe` links have led to. They exist for `realpath`, wherever they are. */
  readonly #programs = new Set<string>();
  /** The links that a `realpath` has come to, and is yet to read. */
  readonly #resolving = new Set<string>();

  constructor(current: Interception) {
    this.#current = current;
  }

  owns(descriptor: number): boolean {
    return this.#files.has(descriptor);
  }

  claims(request: FsRequest): boolean {
    const { name, args } = request;
    if (this.#programAt(request) !== undefined) return true;
    const paths = args.slice(name === 'symlink' ? 1 : 0, WITH_TWO_PATHS.has(name) ? 2 : 1);
    if (paths.some((it) => ProcPath.of(it, this.#current))) return true;
    args[0] = ProcPath.onMachine(args[0], this.#current);
    return false;
  }

  serve(request: FsRequest): unknown {
    const { name, args } = request;
    if (name === 'dirRead') return (args[0] as unknown[]).splice(0, args[1] as number);
    if (name === 'dirClose') return undefined;
    if (typeof args[0] === 'number') return this.#onDescriptor(name, args);
    const program = this.#programAt(request);
    if (program !== undefined) return statsOf({ type: program, uid: 0, inode: 0, sinceMs: 0 });
    const path = ProcPath.of(args[0], this.#current);
    if (path === undefined) throw this.#refusal(name, args[1]);
    const syscall = name === 'readdir' ? 'scandir' : name;
    try {
      return path.attempt(syscall, () => this.#onPath(path, request));
    } catch (error) {
      const isMissing = (error as { code?: string }).code === 'ENOENT';
      const options = args[1] as { throwIfNoEntry?: boolean } | undefined;
      if (isMissing && options?.throwIfNoEntry === false) return undefined;
      throw error;
    }
  }

  #onPath(path: ProcPath, request: FsRequest): unknown {
    const [, option] = request.args;
    switch (request.name) {
      case 'open':
        return this.#open(path, request);
      case 'access':
        if (path.type === 'link') path.readLink();
        else path.owner();
        return undefined;
      case 'lstat':
        if (path.type === 'link' && request.isPartOf(REALPATH)) this.#resolving.add(path.path);
        return statsOf(path.describe(path.isSelf ? 'link' : path.type, path.owner()));
      case 'stat':
        if (path.type !== 'link') return statsOf(path.describe(path.type, path.owner()));
        path.readLink();
        return statsOf(path.describe('file', 0));
      case 'statfs':
        path.owner();
        return callRealFs('statfsSync', '/proc', option);
      case 'readlink': {
        const target = path.readLink();
        const isResolved = this.#resolving.delete(path.path);
        return encoded(isResolved ? this.#program(target) : target, option);
      }
      case 'realpath':
        if (path.type === 'link') return encoded(this.#program(path.readLink()), option);
        path.owner();
        return encoded(path.resolved, option);
      case 'opendir':
        return path.readFolder().map(([name, type]) => direntOf(name, type));
      case 'readdir': {
        const { encoding, withFileTypes } = option as {
          encoding: Encoding;
          withFileTypes: boolean;
        };
        return path.readFolder().map(([text, type]) => {
          const name = encoded(text, encoding);
          return withFileTypes ? direntOf(name, type) : name;
        });
      }
      default:
        throw this.#refusal(request.name, path.path);
    }
  }

  /** A `readFile` is one call of the stand-in's, and leaves nothing to close. */
  #open(path: ProcPath, request: FsRequest): number {
    if (((request.args[1] as number) & (constants.O_WRONLY | constants.O_RDWR)) !== 0) {
      throw this.#refusal('write', path.path);
    }
    const text = request.isPartOf(READS_ALL) ? path.readFile() : undefined;
    const file = text ? cursorOver(() => text) : path.open();
    this.#files.set(++lastDescriptor, { ...file, path });
    return lastDescriptor;
  }

  #onDescriptor(name: string, [descriptor, buffers, position]: unknown[]): unknown {
    const file = this.#files.get(descriptor);
    if (file === undefined || name === 'write') throw fsError('EBADF', name);
    if (name === 'fstat') return statsOf(file.path.describe('file', 0));
    if (name === 'close') {
      this.#files.delete(descriptor);
      return file.close();
    }
    if (name !== 'read') throw this.#refusal(name, file.path.path);
    const views = buffers as ArrayBufferView[];
    const room = views.reduce((sum, it) => sum + it.byteLength, 0);
    const part = file.read((position as number | null) ?? undefined, room);
    let done = 0;
    for (const { buffer, byteOffset, byteLength } of views) {
      done += part.copy(new Uint8Array(buffer, byteOffset, byteLength), 0, done);
    }
    return done;
  }

  /** Linux gives a whole path, and a decoy's `argv[0]` may be a bare name. */
  #program(exe: string): string {
    const program = posix.resolve('/usr/bin', exe);
    this.#programs.add(program);
    return program;
  }

  #programAt(request: FsRequest): 'file' | 'folder' | undefined {
    const path = request.name === 'lstat' && this.#programs.size > 0 && textOf(request.args[0]);
    if (!path || ![...this.#programs].some((it) => `${it}/`.startsWith(`${path}/`)))
      return undefined;
    if (!request.isPartOf(REALPATH)) return undefined;
    return this.#programs.has(path) ? 'file' : 'folder';
  }

  #refusal(name: string, path: unknown): UsageError {
    return new UsageError(`${name} of ${textOf(path)} is not modelled. /proc can only be read.`);
  }
}
