/** Ticks and microtasks stay real. They are only counted, so that an endless chain can be cut. */
import type { AnyFunction } from '../../core/declaration.ts';
import type { Patches } from '../../core/patches.ts';
import { ambient } from './current.ts';

export function patchTicks(patches: Patches): void {
  patches.replace(process, 'nextTick', counted);
  patches.replace(globalThis, 'queueMicrotask', counted);
}

function counted(real: unknown): AnyFunction {
  return (...args: unknown[]): void => {
    if (ambient.current?.run?.admitsTick() ?? true) (real as AnyFunction)(...args);
  };
}
