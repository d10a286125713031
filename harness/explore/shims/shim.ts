import type { AnyFunction } from '../../support/values.ts';
import type { VirtualClock } from './clock.ts';
import { currentContext } from './context.ts';
import { callThroughSpy, isSpy } from './mocks.ts';

/**
 * What a virtual function returns for a call that Node refuses. Node's own function then gets the
 * call, so that the error, and whether it is thrown or a rejection, is exactly Node's.
 */
export const REFUSED: unique symbol = Symbol('refused');

const shims = new WeakSet<object>();

export const isShim = (value: unknown): boolean => shims.has(value as object);

export const clockNow = (): VirtualClock | undefined => currentContext()?.clock;

/**
 * A shim that calls `virtual` when there is a `context`, and otherwise what it replaced, whose name
 * and properties it keeps. With an `owner` it is a method that Node refuses to run on another `this`.
 */
export function shim<Context>(
  context: () => Context | undefined,
  virtual: (context: Context, ...args: never[]) => unknown,
  { owner, traps }: { owner?: object; traps?: ProxyHandler<AnyFunction> } = {},
): (real: unknown) => AnyFunction {
  return (real) => {
    const spy = isSpy(real) ? real : undefined;
    const made = new Proxy(real as AnyFunction, {
      ...traps,
      apply(target, self: unknown, args: never[]): unknown {
        const found = context();
        if (found && (owner === undefined || self === owner)) {
          const result = spy
            ? callThroughSpy(spy, self, args, () => virtual(found, ...args))
            : virtual(found, ...args);
          if (result !== REFUSED) return result;
        }
        return Reflect.apply(target, self, args);
      },
    });
    shims.add(made);
    return made;
  };
}

export function isOptional(value: unknown, type: 'number' | 'boolean' | 'function'): boolean {
  return value === undefined || typeof value === type;
}
