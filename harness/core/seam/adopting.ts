/** Shows the seam what a binding's undeclared code makes, since a method may open that later. */
import { type AnyFunction, isObject } from '../../support/values.ts';
import { targetOfNew } from './subclasses.ts';

interface Adopter {
  adopt(value: unknown): unknown;
}

/** A plain object that holds functions or classes, itself or through others. */
export function isNamespace(value: unknown, depth = 3): value is object {
  if (!isObject(value) || depth === 0) return false;
  if (![Object.prototype, null].includes(Reflect.getPrototypeOf(value))) return false;
  return Object.values(Object.getOwnPropertyDescriptors(value)).some(
    (member) => typeof member.value === 'function' || isNamespace(member.value, depth - 1),
  );
}

/** A view of a function, a class or a namespace, and likewise of those among its own members. */
export function adopting<T extends object>(maker: T, seam: Adopter): T {
  const views = new WeakMap<object, object>();
  const view: T = new Proxy(maker, {
    apply(run, self, args): unknown {
      const made: unknown = Reflect.apply(run as AnyFunction, makers.get(self) ?? self, args);
      return made instanceof Promise ? made.then((it) => seam.adopt(it)) : seam.adopt(made);
    },
    construct(run, args, newTarget) {
      const target = targetOfNew(run as AnyFunction, view as AnyFunction, newTarget);
      return seam.adopt(Reflect.construct(run as AnyFunction, args, target)) as object;
    },
    get(owner, key, self): unknown {
      const value: unknown = Reflect.get(owner, key, self === view ? owner : self);
      const member = Reflect.getOwnPropertyDescriptor(owner, key);
      // A proxy must give a frozen member as it is.
      if (key === 'prototype' || !(member?.writable || member?.configurable)) return value;
      if (typeof value !== 'function' && !isNamespace(value)) return value;
      if (!views.has(value)) views.set(value, adopting(value, seam));
      return views.get(value);
    },
  });
  makers.set(view, maker);
  return view;
}

/** What each view stands for. A static method may need its class's private members. */
const makers = new WeakMap<object, object>();
