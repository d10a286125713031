/** Relates the wrappers on a handle to the methods behind them. */
import type { AnyFunction } from '../../support/values.ts';
import type { Op } from '../declare/backend.ts';

/** What each method wrapper replaced, for a binding that hands one object to several rigs. */
export const originals: WeakMap<AnyFunction, AnyFunction> = new WeakMap();

/** For a stub's prototype, from which a package may take a method to call or bind it. */
export function prototypeMethod(op: Op, run: AnyFunction): AnyFunction {
  function method(this: object, ...args: unknown[]): unknown {
    const own = Object.getOwnPropertyDescriptor(this, op.member)?.value as AnyFunction;
    // A wrapper around an override has checked the call already.
    return (originals.get(own) === run && own !== method ? own : run).apply(this, args);
  }
  originals.set(method, run);
  return method;
}
