/** Ticks and microtasks stay real. They are only counted, so that an endless chain can be cut. */
import { Patches } from '../../support/patches.ts';
import type { AnyFunction } from '../../support/values.ts';
import { currentRun } from './context.ts';

/**
 * Returns the way to stop. Unlike the other shims these are put in for each batch of steps, since
 * Vitest swaps `nextTick` around its own messages and may put back one that it saved earlier.
 */
export function countTicks(): () => void {
  const patches = new Patches();
  patches.replace(process, 'nextTick', counted);
  patches.replace(globalThis, 'queueMicrotask', counted);
  return () => patches.restore();
}

function counted(real: unknown): AnyFunction {
  return (...args: unknown[]): void => {
    if (currentRun()?.admitsTick() ?? true) (real as AnyFunction)(...args);
  };
}
