/** What an object offers to those who hold it, found without running any of its code. */
import { types } from 'node:util';
import type { AnyFunction } from '../../support/values.ts';
import { isClassName } from '../declare/op-keys.ts';

type Members = ReadonlyMap<PropertyKey, PropertyDescriptor>;

const NO_MEMBERS: Members = new Map();
const SLOT_NAME = /^on(?!ce$|ly$|e$)[a-zA-Z]|(?:[cC]allback|[hH]andler|[lL]istener)$/;

const membersByPrototype = new WeakMap<object, Members>();
const slotsByOwner = new WeakMap<object, readonly string[]>();

/** A class, whether of the language or of the user. Nobody calls one back. */
export function isConstructor(run: AnyFunction): boolean {
  return Object.getOwnPropertyDescriptor(run, 'prototype')?.writable === false;
}

/** Native constructors and old-style classes show themselves only by their name or their methods. */
export function isClass(run: AnyFunction): boolean {
  const prototype = run.prototype as object | undefined;
  if (prototype === undefined) return false;
  return isClassName(run.name) || Reflect.ownKeys(prototype).length > 1 || isConstructor(run);
}

/** Data that holds no callback, or an object that is not to be looked into. */
export function isOpaque(object: object): boolean {
  if (types.isProxy(object)) return true;
  if (Array.isArray(object)) return typeof object[0] === 'number' && object.length > 64;
  return (
    ArrayBuffer.isView(object) ||
    types.isAnyArrayBuffer(object) ||
    types.isPromise(object) ||
    types.isDate(object) ||
    types.isRegExp(object) ||
    types.isNativeError(object) ||
    object === globalThis ||
    object === process
  );
}

/** The methods and accessors of its classes, without those that every object or array has. */
export function inheritedMembers(object: object): Members {
  const prototype = Reflect.getPrototypeOf(object);
  if (prototype === null || Reflect.getPrototypeOf(prototype) === null || Array.isArray(object)) {
    return NO_MEMBERS;
  }
  let members = membersByPrototype.get(prototype);
  if (members === undefined) {
    const found = new Map(inheritedMembers(prototype));
    for (const key of Reflect.ownKeys(prototype)) {
      const member = Reflect.getOwnPropertyDescriptor(prototype, key)!;
      const value: unknown = member.value;
      const isMethod = typeof value === 'function' && !isConstructor(value as AnyFunction);
      if (key !== 'constructor' && (isMethod || !('value' in member))) found.set(key, member);
      else found.delete(key);
    }
    membersByPrototype.set(prototype, (members = found));
  }
  return members;
}

/** The names of its methods, for a hint at a misspelt one. */
export function methodNames(object: object): string[] {
  return [...Reflect.ownKeys(object), ...inheritedMembers(object).keys()].filter(
    (key) => typeof key === 'string',
  );
}

/**
 * The fields, such as `onmessage`, that wait for a callback: the empty ones, and those that the
 * object's code reads although nothing has made them yet.
 */
export function callbackSlots(object: object): string[] {
  const fields = Object.entries(Object.getOwnPropertyDescriptors(object));
  const methods = fields.flatMap(([, { value }]) => (typeof value === 'function' ? [value] : []));
  const inherited = inheritedMembers(object);
  if (methods.length === 0 && inherited.size === 0) return [];
  const read = methods.flatMap((method: AnyFunction) => slotsIn(method, () => [method]));
  if (inherited.size > 0) {
    const prototype = Reflect.getPrototypeOf(object)!;
    const code = (): unknown[] => [
      prototype.constructor,
      ...[...inherited.values()].map((member): unknown => member.value),
    ];
    read.push(...slotsIn(prototype, code));
  }
  const empty = fields.filter(
    ([key, field]) => SLOT_NAME.test(key) && field.writable && (field.value ?? null) === null,
  );
  return [...empty.map(([key]) => key), ...read.filter((key) => !(key in object))];
}

function slotsIn(owner: object, code: () => unknown[]): readonly string[] {
  let slots = slotsByOwner.get(owner);
  if (slots === undefined) {
    const text = code()
      .map((it) => (typeof it === 'function' ? Function.prototype.toString.call(it) : ''))
      .join('\n');
    slots = [...new Set(text.match(/(?<=\.)\w+/g))].filter((name) => SLOT_NAME.test(name));
    slotsByOwner.set(owner, slots);
  }
  return slots;
}
