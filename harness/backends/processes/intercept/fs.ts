/** Puts the routes in front of `node:fs`, in its sync, callback and promise forms. */
import fs from 'node:fs';
import type { AnyFunction } from '../../../core/declaration.ts';
import type { Patches } from '../../../core/patches.ts';
import {
  DESCRIPTOR_ROUTES,
  exists,
  openHandle,
  PATH_ROUTES,
  read,
  readSync,
  type Route,
} from './fs-routes.ts';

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
  patchPromise(patches, 'open', openHandle);
  patchSync(patches, 'existsSync', exists);
  patchSync(patches, 'readSync', readSync);
  patchCallback(patches, 'read', read, (result) => Object.values(result as object));
}
