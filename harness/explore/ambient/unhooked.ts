/** Real asynchronous work that makes no async resource, so that no hook can see it start. */
import type { AnyFunction } from '../../core/declaration.ts';
import type { Patches } from '../../core/patches.ts';
import { ambient } from './current.ts';

const FUNCTIONS = { WebAssembly: ['compile', 'instantiate'], Atomics: ['waitAsync'] };

export function patchUnhooked(patches: Patches): void {
  for (const [name, keys] of Object.entries(FUNCTIONS)) {
    const owner = Reflect.get(globalThis, name) as Record<string, AnyFunction>;
    for (const key of keys) {
      patches.replace(owner, key, (real) => (...args: unknown[]): unknown => {
        ambient.current?.run?.noteEscape?.(`${name}.${key}`);
        return real.apply(owner, args);
      });
    }
  }
}
