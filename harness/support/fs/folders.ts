/**
 * `opendir` has a binding of its own, which Node does not give out. So its three functions are
 * replaced, and give Node's own `Dir` over a handle that asks the server.
 */
import fs from 'node:fs';
import { fileURLToPath } from 'node:url';
import { UsageError } from '../errors.ts';
import type { Patches } from '../patches.ts';
import type { AnyFunction } from '../values.ts';
import { announceRealCallback, type FsCompletion, fsBinding, takeRealRequest } from './binding.ts';
import { type FsServer, pathText } from './server.ts';
import { answerOf, complete, plainRequest, serverFor, servers, StackRequest } from './servers.ts';
import { typeOf } from './translations.ts';

const Dir = fs.Dir as unknown as new (handle: unknown, path: unknown, options?: unknown) => fs.Dir;

function handleOver(server: FsServer, dir: unknown): object {
  function ask(
    name: string,
    args: unknown[],
    to: FsCompletion | undefined,
    shape: (result: never) => unknown,
  ): unknown {
    const request = plainRequest(name, [dir, ...args], to === undefined);
    if (to === undefined) return shape(server.serve(request) as never);
    return complete(to, (answerOf(server, request) as Promise<never>).then(shape));
  }
  return {
    read: (encoding: BufferEncoding | 'buffer' | null, count: number, to?: FsCompletion) =>
      ask('dirRead', [count], to, (entries: fs.Dirent[]) => {
        if (entries.length === 0) return null;
        return entries.flatMap((entry) => {
          const name = Buffer.from(entry.name);
          return [encoding === 'buffer' ? name : name.toString(encoding ?? 'utf8'), typeOf(entry)];
        });
      }),
    close: (to?: FsCompletion) => ask('dirClose', [], to, () => undefined),
  };
}

function pathOf(given: unknown): string | Uint8Array | undefined {
  const path = given instanceof URL && given.protocol === 'file:' ? fileURLToPath(given) : given;
  const isPath = typeof path === 'string' || path instanceof Uint8Array;
  return isPath && !Buffer.from(path).includes(0) ? path : undefined;
}

/** Whether the `opendir` that is running was left to Node on purpose. */
let isLeftAlone = false;

function patchOpendir(patches: Patches, owner: object, name: string, form: string): void {
  function apply(original: AnyFunction, _self: unknown, args: unknown[]): unknown {
    const path = takeRealRequest() ? undefined : pathOf(args[0]);
    const callback = form === 'callback' ? args.find((it) => typeof it === 'function') : undefined;
    const options = args[1] === callback ? undefined : args[1];
    const request = new StackRequest('opendir', [path], form === 'sync', apply as AnyFunction);
    const isValid = path !== undefined && (form !== 'callback' || callback !== undefined);
    const server = isValid ? serverFor(request) : undefined;
    if (server === undefined) {
      isLeftAlone = true;
      try {
        return original(...args);
      } finally {
        isLeftAlone = false;
      }
    }
    if (server.isMounted && (options as fs.OpenDirOptions | undefined)?.recursive) {
      throw new UsageError(
        `A recursive opendir of ${pathText(path)} is not modelled. Use readdir.`,
      );
    }
    const wrap = (dir: unknown): fs.Dir => new Dir(handleOver(server, dir), path, options);
    if (form === 'sync') return wrap(server.serve(request));
    const answer = answerOf(server, request).then(wrap);
    return callback ? complete({ oncomplete: callback as AnyFunction }, answer) : answer;
  }
  const target = owner as Record<string, AnyFunction>;
  patches.replace(target, name, (original) => new Proxy(original, { apply }));
}

/**
 * A saved copy of `opendir` shows itself only as it sets its callback, which is too late to stop it
 * or to learn its path. The server takes the folder over once it is open.
 */
function adopting(callback: FsCompletion['oncomplete'], callee: AnyFunction): AnyFunction {
  const request = new StackRequest('opendir', [''], false, callee);
  const server = isLeftAlone || takeRealRequest() ? undefined : serverFor(request);
  if (server?.awaitOpening === undefined) {
    announceRealCallback();
    return callback;
  }
  let opened!: FsCompletion['oncomplete'];
  const opening = new Promise<fs.Dir>((resolve, reject) => {
    opened = (error, handle) =>
      error ? reject(error) : resolve(new Dir(handle, Buffer.from('.'), { encoding: 'buffer' }));
  });
  server.awaitOpening(opening);
  const answer = answerOf(server, plainRequest('opendir', ['', opening], false));
  complete(
    { oncomplete: callback },
    answer.then((dir) => handleOver(server, dir)),
  );
  return opened;
}

/** Returns the way to undo what `patches` cannot. */
export function patchFolders(patches: Patches): () => void {
  patchOpendir(patches, fs, 'opendir', 'callback');
  patchOpendir(patches, fs, 'opendirSync', 'sync');
  patchOpendir(patches, fs.promises, 'opendir', 'promise');
  const prototype = fsBinding().FSReqCallback.prototype as object;
  function set(this: object, callback: FsCompletion['oncomplete']): void {
    const isOpening = servers.length > 0 && callback.name === 'opendirCallback';
    const value = isOpening ? adopting(callback, set as AnyFunction) : callback;
    Object.defineProperty(this, 'oncomplete', { value, writable: true, configurable: true });
  }
  Object.defineProperty(prototype, 'oncomplete', { set, configurable: true });
  return () => void Reflect.deleteProperty(prototype, 'oncomplete');
}
