/** Completes a fake from the real binding's shape: its constants are copied, and its code is inert. */
import { types } from 'node:util';
import { UsageError } from '../../support/errors.ts';
import { type AnyFunction, isObject, isThenable } from '../../support/values.ts';
import type { BackendPlan } from '../declare/backend.ts';
import { isClassName } from '../declare/op-keys.ts';
import { isClass } from './members.ts';

const FUNCTION_KEYS: ReadonlySet<PropertyKey> = new Set([
  'length',
  'name',
  'prototype',
  'arguments',
  'caller',
]);
const ROOTS: ReadonlySet<unknown> = new Set([null, Object.prototype, Function.prototype]);
const WRAPPER_KEYS = ['default', 'module.exports'];
const DATA = [types.isArrayBufferView, types.isDate, types.isRegExp];

const shapes = new WeakMap<BackendPlan, object | Promise<object>>();

/** It is loaded once. One that came as a promise always does, so that all runs take the same steps. */
export function shapeOf(plan: BackendPlan): object | Promise<object> | undefined {
  if (plan.declared.shape === undefined) return undefined;
  const check = (loaded: unknown): object => {
    if (!isObject(loaded)) throw new UsageError(`${plan.name}.shape must return the binding.`);
    // What `import()` gives for a CommonJS module names only some of its members.
    const { default: exported } = loaded as { default?: unknown };
    const isCommonJs =
      Reflect.get(loaded, Symbol.toStringTag) === 'Module' &&
      isObject(exported) &&
      Object.keys(loaded).every((key) => key in exported || WRAPPER_KEYS.includes(key));
    return isCommonJs ? exported : loaded;
  };
  if (!shapes.has(plan)) {
    const loaded = plan.declared.shape();
    shapes.set(plan, isThenable(loaded) ? Promise.resolve(loaded).then(check) : check(loaded));
  }
  return shapes.get(plan);
}

export function completeFrom(shape: object, api: object, plan: BackendPlan): void {
  const classes = plan.functions.filter((op) => op.opens !== undefined && isClassName(op.member));
  const classless = Object.keys(plan.kinds).filter((it) => !classes.some((op) => op.opens === it));
  const declaredOn = (name: PropertyKey): PropertyKey[] => {
    const own = classes.filter((op) => op.member === name).map((op) => op.opens!);
    return (own.length > 0 ? own : classless)
      .flatMap((kind) => plan.methodsOf(kind))
      .map((op) => op.path[0] ?? op.member);
  };
  new Completion(declaredOn).complete(api, shape, '');
}

class Completion {
  /** The declared methods that the class of this name may have. They get stubs instead. */
  readonly #declaredOn: (name: PropertyKey) => PropertyKey[];
  readonly #copies = new Map<object, object>();

  constructor(declaredOn: (name: PropertyKey) => PropertyKey[]) {
    this.#declaredOn = declaredOn;
  }

  /** Gives `fake` each member of `real` that it lacks, and does the same within those that it has. */
  complete(fake: object, real: object, name: PropertyKey): object {
    this.#copies.set(real, fake);
    const isFunction = typeof real === 'function';
    for (const key of membersOf(real).keys()) {
      if (isFunction && FUNCTION_KEYS.has(key)) continue;
      const value: unknown = Reflect.get(real, key);
      if (!(key in fake)) this.#copy(fake, key, value, true);
      else if (isObject(value) && !this.#copies.has(value) && !Array.isArray(value)) {
        const own: unknown = Reflect.get(fake, key);
        if (isObject(own) && own !== value) this.complete(own, value, key);
      }
    }
    const prototype: unknown = Reflect.get(fake, 'prototype');
    if (isFunction && isClass(real as AnyFunction) && isObject(prototype)) {
      this.#completeMethods(prototype, real.prototype as object, this.#declaredOn(name));
    }
    return fake;
  }

  #completeMethods(fake: object, real: object, declared: PropertyKey[]): void {
    this.#copies.set(real, fake);
    for (const [key, member] of membersOf(real)) {
      // The getter of a class needs an instance, which only the real library could make.
      if (member.get) continue;
      // A package may find the methods with `for…in`.
      const { enumerable = false } = member;
      if (enumerable && Object.hasOwn(fake, key)) Reflect.defineProperty(fake, key, { enumerable });
      if (!(key in fake) && !declared.includes(key))
        this.#copy(fake, key, member.value, enumerable);
    }
  }

  #copy(fake: object, key: PropertyKey, real: unknown, enumerable: boolean): void {
    const value = this.#inert(real, key);
    Reflect.defineProperty(fake, key, { value, enumerable, writable: true, configurable: true });
  }

  #inert(value: unknown, name: PropertyKey): unknown {
    if (!isObject(value) || DATA.some((isData) => isData(value))) return value;
    if (types.isMap(value)) return new Map(value);
    if (types.isSet(value)) return new Set(value);
    const known = this.#copies.get(value);
    if (known) return known;
    if (Array.isArray(value)) return value.map((item) => this.#inert(item, name));
    if (typeof value !== 'function') return this.complete({}, value, name);
    const nothing = types.isAsyncFunction(value) ? async function () {} : function () {};
    Object.defineProperty(nothing, 'name', { value: value.name });
    return this.complete(nothing, value, name);
  }
}

function membersOf(object: object): Map<PropertyKey, PropertyDescriptor> {
  const prototype = Reflect.getPrototypeOf(object);
  const members = ROOTS.has(prototype)
    ? new Map<PropertyKey, PropertyDescriptor>()
    : membersOf(prototype!);
  for (const key of Reflect.ownKeys(object)) {
    if (key !== 'constructor') members.set(key, Reflect.getOwnPropertyDescriptor(object, key)!);
  }
  return members;
}
