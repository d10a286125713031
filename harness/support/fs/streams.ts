/** Node opens a stream's file from a tick of its own, where no frame tells who made the stream. */
import fs from 'node:fs';
import { captureSite, onBehalfOf, type Site } from '../call-site.ts';
import type { Patches } from '../patches.ts';
import type { AnyFunction } from '../values.ts';

const sites = new WeakMap<object, Site | undefined>();

/** The constructor looks for `_construct` while its caller is on the stack, and calls it later. */
export function patchStreams(patches: Patches): void {
  for (const { prototype } of [fs.ReadStream, fs.WriteStream]) {
    const construct = Reflect.get(prototype, '_construct') as AnyFunction;
    function constructFor(this: object, ...args: unknown[]): unknown {
      return onBehalfOf(sites.get(this), () => construct.apply(this, args));
    }
    patches.replaceGetter(prototype, '_construct', () => {
      return function () {
        if (!sites.has(this)) sites.set(this, captureSite());
        return constructFor;
      };
    });
    // A subclass may assign its own.
    Object.defineProperty(prototype, '_construct', {
      set(this: object, value: unknown) {
        const field = { value, writable: true, enumerable: true, configurable: true };
        Object.defineProperty(this, '_construct', field);
      },
    });
  }
}
