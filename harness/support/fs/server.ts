/** What a backend provides in order to stand behind `node:fs`. */
import { getSystemErrorMap } from 'node:util';

/**
 * One request to the operating system, with the name and the arguments of the function of `node:fs`
 * that makes no other. `read` and `write` take a list of buffers, as `readv` and `writev` do. Stats
 * are always asked for as bigints. An open folder is read by `dirRead(dir, count)`, which gives a
 * list of entries, and closed by `dirClose(dir)`.
 */
export interface FsRequest {
  readonly name: string;
  readonly args: unknown[];
  readonly isSync: boolean;
  /** Whether the request is made directly by a function of Node's with such a name. */
  isPartOf(name: RegExp): boolean;
}

export interface FsServer {
  /** It serves a part of the tree, and so is asked before a server of the whole. */
  readonly isMounted: boolean;
  /** Whether it handed out this descriptor. Every request on one is its own. */
  owns(descriptor: number): boolean;
  /** Whether it serves this request, which names a path or a descriptor that nobody owns. */
  claims(request: FsRequest): boolean;
  /** The result. For an async request it may be a promise. */
  serve(request: FsRequest): unknown;
  /** Real work has begun that it could not be asked about. It is then given `opendir('', work)`. */
  awaitOpening?(work: Promise<unknown>): void;
}

let systemErrors: Map<string, readonly [errno: number, reason: string]> | undefined;

/** An error with the text and the fields that `node:fs` gives it. */
export function fsError(code: string, syscall: string, path?: unknown, dest?: unknown): Error {
  systemErrors ??= new Map(
    [...getSystemErrorMap()].map(([errno, [name, reason]]) => [name, [errno, reason]]),
  );
  const [errno, reason] = systemErrors.get(code)!;
  const paths = Object.entries({ path, dest })
    .filter(([, it]) => it !== undefined)
    .map(([key, it]) => [key, pathText(it)] as const);
  const quoted = paths.map(([, it]) => ` '${it}'`).join(' ->');
  const error = new Error(`${code}: ${reason}, ${syscall}${quoted}`);
  return Object.assign(error, { errno, code, syscall }, Object.fromEntries(paths));
}

export function pathText(path: unknown): string {
  return path instanceof Uint8Array ? Buffer.from(path).toString() : String(path);
}
