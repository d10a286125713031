/** Puts the seam in front of the methods of a handle, and of its members. */
import { type AnyFunction, isObject } from '../../support/values.ts';
import type { Op } from '../declare/backend.ts';
import { type Interceptor, passThrough } from './facade.ts';
import { originals } from './originals.ts';
import type { Stubs } from './stubs.ts';
import { layerFor } from './subclasses.ts';

/** The frozen handle behind each copy that was made to carry its wrappers. */
const frozen = new WeakMap<object, object>();

/** What the methods of one handle, and of its members, share. */
export interface Wrapping {
  readonly seam: Interceptor;
  readonly stubs: Stubs | undefined;
  /** Gets the methods that were found. */
  readonly bound: Set<Op>;
}

/**
 * Shadows the object's declared methods with own properties. Unlike a proxy, that keeps the
 * object's identity, its private fields and its native wrapping. Returns what the caller should
 * get: the object, or a copy if it is frozen. For a member of a handle, `handle` gives that handle.
 */
export function wrapMethods(
  object: object,
  ops: readonly Op[],
  wrapping: Wrapping,
  depth = 0,
  handle?: () => object,
): object {
  const { seam, stubs, bound } = wrapping;
  const members = new Map<string, PropertyDescriptor>();
  let carrier = object;
  for (const op of ops) {
    const key = op.path[depth];
    if (key !== undefined) {
      if (members.has(key) || !(key in object || stubs)) continue;
      const below = ops.filter((it) => it.path[depth] === key);
      members.set(key, wrapMember(object, key, below, wrapping, depth, handle ?? (() => carrier)));
      continue;
    }
    if (wrapBeneath(object, op, wrapping, handle)) continue;
    const found: unknown = Reflect.get(object, op.member) ?? stubs?.functionFor(op);
    if (typeof found !== 'function') continue;
    const run = originals.get(found as AnyFunction) ?? (found as AnyFunction);
    bound.add(op);
    const owner = Object.hasOwn(object, op.member) && !stubs ? () => carrier : undefined;
    // A hidden property would also hide the inherited method from `for…in`.
    const enumerable = descriptorOf(object, op.member)?.enumerable ?? false;
    const value = wrapMethod(op, run, seam, handle, owner);
    members.set(op.member, { value, enumerable, writable: true });
  }
  const install = (): boolean =>
    [...members].every(([name, member]) =>
      Reflect.defineProperty(carrier, name, { ...member, configurable: true }),
    );
  if (!install()) {
    carrier = Object.create(Reflect.getPrototypeOf(object)) as object;
    install();
    passThrough(object, carrier);
    frozen.set(carrier, object);
    seam.handOut(object, ops, depth);
  }
  seam.handOut(carrier, ops, depth);
  return carrier;
}

/** Returns whether the object is of a subclass, whose own methods are then left as they are. */
function wrapBeneath(object: object, op: Op, wrapping: Wrapping, handle?: () => object): boolean {
  const layer = handle ? undefined : layerFor(object, op.member);
  if (layer === undefined) return false;
  const run = Reflect.get(Reflect.getPrototypeOf(layer)!, op.member) as AnyFunction;
  const value = wrapMethod(op, run, wrapping.seam);
  const enumerable = descriptorOf(layer, op.member)?.enumerable ?? false;
  wrapping.bound.add(op);
  return Reflect.defineProperty(layer, op.member, {
    value,
    enumerable,
    writable: true,
    configurable: true,
  });
}

/** A getter, since a native one may make a new object each time that it is read. */
function wrapMember(
  object: object,
  key: string,
  ops: readonly Op[],
  wrapping: Wrapping,
  depth: number,
  handle: () => object,
): PropertyDescriptor {
  const found = descriptorOf(object, key);
  const {
    get: getter,
    set: setter,
    enumerable = true,
  } = (found ?? {}) as { get?: AnyFunction; set?: AnyFunction; enumerable?: boolean };
  let value: unknown = found ? found.value : {};
  const read = getter ? (originals.get(getter) ?? getter) : (): unknown => value;
  const wrapped = new WeakMap<object, object>();
  const get = (): unknown => {
    const part: unknown = read.call(object);
    if (!isObject(part)) return part;
    if (!wrapped.has(part)) wrapped.set(part, wrapMethods(part, ops, wrapping, depth + 1, handle));
    return wrapped.get(part);
  };
  originals.set(get, read);
  // Whoever holds the member already must find its methods wrapped too.
  get();
  const set = (next: unknown): unknown => (getter ? setter?.call(object, next) : (value = next));
  return {
    get,
    set,
    enumerable: enumerable && (found === undefined || Object.hasOwn(object, key)),
  };
}

/** `owner` stands for a missing `this`, since an object's own function may be a closure. */
function wrapMethod(
  op: Op,
  run: AnyFunction,
  seam: Interceptor,
  handle?: () => object,
  owner?: () => object,
): AnyFunction {
  function method(this: unknown, ...args: unknown[]): unknown {
    const self = unwrap(this);
    if (seam.isInside) return run.apply(self, args) as unknown;
    const receiver = handle ? handle() : (this ?? owner?.());
    return seam.call(op, receiver, args, { run, self, newTarget: undefined });
  }
  originals.set(method, run);
  return method;
}

function descriptorOf(object: object, key: string): PropertyDescriptor | undefined {
  const prototype = Reflect.getPrototypeOf(object);
  const own = Reflect.getOwnPropertyDescriptor(object, key);
  return own ?? (prototype === null ? undefined : descriptorOf(prototype, key));
}

/** The value as the binding knows it. */
export function unwrap(value: unknown): unknown {
  return frozen.get(value as object) ?? value;
}
