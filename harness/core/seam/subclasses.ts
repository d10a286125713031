/**
 * A subclass of a binding's class is the user's code. So the seam's wrappers go beneath it, on an
 * empty prototype between the two, where a call through `super` meets them.
 */
import type { AnyFunction } from '../../support/values.ts';

const layers = new WeakSet<object>();

/** For `new` on a proxy of `base`. Returns the target to construct with. */
export function targetOfNew(base: AnyFunction, proxy: AnyFunction, newTarget: object): AnyFunction {
  if (newTarget === proxy) return base;
  const prototypes = chainOf((newTarget as AnyFunction).prototype as object);
  const top = prototypes[prototypes.indexOf(base.prototype as object) - 1];
  if (top !== undefined && !layers.has(top)) {
    const layer = Object.create(base.prototype as object) as object;
    if (Reflect.setPrototypeOf(top, layer)) layers.add(layer);
  }
  return newTarget as AnyFunction;
}

/** Where the method's wrapper belongs, if the object is of a subclass and inherits the method. */
export function layerFor(object: object, name: string): object | undefined {
  let layer = Reflect.getPrototypeOf(object);
  while (layer && !layers.has(layer)) layer = Reflect.getPrototypeOf(layer);
  if (layer === null || Object.hasOwn(object, name)) return undefined;
  if (typeof Reflect.get(Reflect.getPrototypeOf(layer)!, name) !== 'function') return undefined;
  // An override that names the prototype in place of `super` would pass the layer by.
  const chain = chainOf(object);
  const namesPrototype = chain
    .slice(0, chain.indexOf(layer))
    .some((it) => String(Reflect.get(it, name)).includes(`.prototype.${name}.`));
  return namesPrototype ? undefined : layer;
}

function chainOf(object: object | null): object[] {
  return object ? [object, ...chainOf(Reflect.getPrototypeOf(object))] : [];
}
