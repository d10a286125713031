/** Reads the key of an operation, such as `open`, `ctx.free` or `device.queue.submit`. */
import { slipFor } from '../../support/spelling.ts';
import type { AnyFunction } from '../../support/values.ts';

export interface OpKey {
  /** The only kind of handle that has this method, if its key says so. */
  readonly methodOf: string | undefined;
  /** The members that lead from the handle, or from the binding, to the function's owner. */
  readonly path: readonly string[];
  /** The property that holds the function. */
  readonly member: string;
}

/** A key that begins with no kind is a path from the binding, unless it is meant for a handle. */
export function parseKey(key: string, kinds: readonly string[], namesThis: boolean): OpKey {
  const parts = key.split('.');
  const member = parts.pop()!;
  for (let length = parts.length; length > 0; length--) {
    const methodOf = parts.slice(0, length).join('.');
    if (kinds.includes(methodOf)) return { methodOf, path: parts.slice(length), member };
  }
  const [first] = parts;
  const isForHandle =
    first !== undefined && (namesThis || (!isClassName(first) && slipFor(first, kinds)));
  return isForHandle
    ? { methodOf: first, path: parts.slice(1), member }
    : { methodOf: undefined, path: parts, member };
}

export function isClassName(name: string): boolean {
  return /^\p{Lu}/u.test(name);
}

/** Whether an opener's `from` is `'this'`, or a function that says the same. */
export function meansThis(from: 'this' | AnyFunction): boolean {
  if (typeof from !== 'function') return true;
  return /^[^{]*\{\s*return\s+this\s*;?\s*\}$/.test(Function.prototype.toString.call(from));
}
