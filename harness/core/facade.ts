/** Puts the seam in front of a binding's functions and its handles' methods, keeping their shape. */
import type { Op, Plan } from './backend.ts';
import type { AnyFunction } from './declaration.ts';
import { UsageError } from './errors.ts';
import type { Stubs } from './stubs.ts';

/** How a wrapped function reaches the real one. */
export interface Target {
  readonly run: AnyFunction;
  readonly self: unknown;
  /** Set when the call is a `new`. */
  readonly newTarget: AnyFunction | undefined;
}

export interface Interceptor {
  /** Whether the caller is the binding itself, one of whose methods is calling another. */
  readonly isInside: boolean;
  call(op: Op, receiver: unknown, args: unknown[], target: Target): unknown;
}

/** What each method wrapper replaced, for a binding that hands one object to several rigs. */
const originals = new WeakMap<AnyFunction, AnyFunction>();
/** The frozen handle behind each copy that was made to carry its wrappers. */
const frozen = new WeakMap<object, object>();

/** The `api` of a stand-in. Its functions work without a `this`, so they can be spread or passed. */
export function wrapBinding(plan: Plan, binding: object, seam: Interceptor): object {
  const api = { ...plan.blankApi };
  for (const op of plan.functions) {
    const run = (binding as Record<string, unknown>)[op.member];
    if (typeof run !== 'function') {
      throw new UsageError(
        `${plan.name} declares ${op.name}, but its binding has no such function.`,
      );
    }
    api[op.member] = wrapFunction(
      op,
      { run: run as AnyFunction, self: binding, newTarget: undefined },
      seam,
    );
  }
  const isBare =
    Object.getPrototypeOf(binding) === Object.prototype &&
    Reflect.ownKeys(binding).length === plan.functions.length;
  if (!isBare) passThrough(binding, api);
  return api;
}

export function wrapStubs(plan: Plan, stubs: Stubs, seam: Interceptor): object {
  const api = { ...plan.blankApi };
  for (const op of plan.functions) {
    const target = { run: stubs.functionFor(op), self: undefined, newTarget: undefined };
    api[op.member] = throughSeam(op, target, seam);
  }
  return api;
}

/**
 * V8 allocates a function that is written straight into a property in its old generation. There it
 * would keep a whole explored run alive until a full collection, and slow a search fourfold.
 */
function throughSeam(op: Op, target: Target, seam: Interceptor): AnyFunction {
  // No arrow, since a stub may stand for a constructor.
  return function (...args: unknown[]): unknown {
    return seam.call(op, undefined, args, target);
  };
}

function wrapFunction(op: Op, target: Target, seam: Interceptor): AnyFunction {
  if (!isClass(target.run)) return throughSeam(op, target, seam);
  // A proxy keeps the statics, `instanceof` and subclassing.
  const wrapped: AnyFunction = new Proxy(target.run, {
    apply: (_run, _self, args: unknown[]) => seam.call(op, undefined, args, target),
    construct: (run, args: unknown[], newTarget) =>
      seam.call(op, undefined, args, {
        ...target,
        newTarget: newTarget === wrapped ? run : (newTarget as AnyFunction),
      }) as object,
  });
  return wrapped;
}

/** Native constructors and old-style classes show themselves only by their name or their methods. */
function isClass(run: AnyFunction): boolean {
  const prototype = run.prototype as object | undefined;
  if (prototype === undefined) return false;
  return (
    /^\p{Lu}/u.test(run.name) ||
    Reflect.ownKeys(prototype).length > 1 ||
    Object.getOwnPropertyDescriptor(run, 'prototype')?.writable === false
  );
}

/** Gives `facade` every member of `source` that it lacks, bound to `source`. */
function passThrough(source: object, facade: object): void {
  let owner: object | null = source;
  for (; owner !== null && owner !== Object.prototype; owner = Reflect.getPrototypeOf(owner)) {
    for (const key of Reflect.ownKeys(owner)) {
      if (key === 'constructor' || Object.hasOwn(facade, key)) continue;
      const { value } = Object.getOwnPropertyDescriptor(owner, key) as { value: unknown };
      const member: PropertyDescriptor =
        typeof value === 'function' && !isClass(value as AnyFunction)
          ? { value: value.bind(source) as unknown, writable: true }
          : {
              get: () => Reflect.get(source, key) as unknown,
              set: (next: unknown) => Reflect.set(source, key, next),
            };
      Object.defineProperty(facade, key, { ...member, enumerable: true, configurable: true });
    }
  }
}

/**
 * Shadows the handle's declared methods with own properties. Unlike a proxy, that keeps the
 * object's identity, its private fields and its native wrapping. Returns what the caller should
 * get: the handle, or a copy if it is frozen.
 */
export function wrapMethods(
  plan: Plan,
  kind: string,
  handle: object,
  seam: Interceptor,
  stubs: Stubs | undefined,
): object {
  const wrappers = new Map<string, AnyFunction>();
  for (const op of plan.methods) {
    if ((op.methodOf ?? kind) !== kind) continue;
    if (op.methodOf === undefined && plan.ops.has(`${kind}.${op.member}`)) continue;
    const found: unknown = Reflect.get(handle, op.member) ?? stubs?.functionFor(op);
    if (typeof found !== 'function') continue;
    const run = originals.get(found as AnyFunction) ?? (found as AnyFunction);
    wrappers.set(op.member, wrapMethod(op, run, seam));
  }
  const install = (carrier: object): boolean =>
    [...wrappers].every(([name, value]) =>
      Reflect.defineProperty(carrier, name, { value, writable: true, configurable: true }),
    );
  if (install(handle)) return handle;

  const copy = Object.create(Reflect.getPrototypeOf(handle)) as object;
  install(copy);
  passThrough(handle, copy);
  frozen.set(copy, handle);
  return copy;
}

function wrapMethod(op: Op, run: AnyFunction, seam: Interceptor): AnyFunction {
  function method(this: unknown, ...args: unknown[]): unknown {
    const self = unwrap(this);
    if (seam.isInside) return run.apply(self, args) as unknown;
    return seam.call(op, this, args, { run, self, newTarget: undefined });
  }
  originals.set(method, run);
  return method;
}

/** The value as the binding knows it. */
export function unwrap(value: unknown): unknown {
  return frozen.get(value as object) ?? value;
}
