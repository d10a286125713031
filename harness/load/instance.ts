/** A module in one registry, as its importers see it. */
import { isObject } from '../support/values.ts';

export type Getter = () => unknown;
export type Namespace = Record<string, unknown>;

export interface Instance {
  /** Adds it and all that it imports to `seen`. Returns whether any of them awaits. */
  link(seen: Set<Instance>): boolean;
  /** Returns a promise only while a top-level await is pending. `depth` counts its importers. */
  evaluate(depth?: number): Promise<void> | undefined;
  /** What `require` gives. */
  required(): unknown;
  namespace(): Namespace;
  names(seen?: Set<Instance>): string[];
  /** `seen` holds the modules that have passed on the request for this export. */
  getter(name: string, seen?: Set<Instance>): Getter | undefined;
}

export function emptyNamespace(): Namespace {
  const tag = { value: 'Module', configurable: true };
  return Object.create(null, { [Symbol.toStringTag]: tag }) as Namespace;
}

/** Anything but an ES module: CommonJS, JSON, an addon, a built-in module or a replacement. */
export class ValueInstance implements Instance {
  readonly required: () => unknown;
  readonly #mayBeNamespace: boolean;
  #value: unknown;
  #namespace: Namespace | undefined;

  /** With `mayBeNamespace`, a `default` of the value is the default export. */
  constructor(required: () => unknown, mayBeNamespace = false) {
    this.required = required;
    this.#mayBeNamespace = mayBeNamespace;
  }

  link(seen: Set<Instance>): boolean {
    seen.add(this);
    return false;
  }

  evaluate(): undefined {
    this.#value = this.required();
  }

  /** A proxy, since the value may have hundreds of members, and may inherit some. */
  namespace(): Namespace {
    const has = (key: string | symbol): key is string =>
      key === 'default' || (typeof key === 'string' && this.#exports(key));
    return (this.#namespace ??= new Proxy(emptyNamespace(), {
      get: (empty, key) => (has(key) ? this.getter(key)() : Reflect.get(empty, key)),
      has: (_, key) => has(key),
      ownKeys: () => [...new Set(this.names())].toSorted(),
      getOwnPropertyDescriptor: (_, key) =>
        has(key) ? { get: this.getter(key), enumerable: true, configurable: true } : undefined,
      set: () => false,
    }));
  }

  #exports(name: string): boolean {
    const value = this.#value;
    if (name === 'module.exports') return true;
    if (!isObject(value)) return false;
    const isCommon = name in Function.prototype || name === 'then';
    return isCommon ? Object.prototype.propertyIsEnumerable.call(value, name) : name in value;
  }

  names(): string[] {
    return ['default', ...(isObject(this.#value) ? Object.keys(this.#value) : [])];
  }

  getter(name: string): Getter {
    if (name === 'module.exports') return () => this.#value;
    if (name !== 'default') return () => (this.#value as Namespace | undefined)?.[name];
    return () => (this.#mayBeNamespace ? defaultOf(this.#value) : this.#value);
  }

  /** For a named import. As in Node, a later assignment to the member does not reach it. */
  fixedGetter(name: string): Getter {
    const isPlain = name !== 'default' && !this.#mayBeNamespace && isObject(this.#value);
    const member = isPlain && Reflect.getOwnPropertyDescriptor(this.#value as object, name);
    return member && 'value' in member ? (): unknown => member.value : this.getter(name);
  }
}

/** Its named imports come from a second view, which the patches on the first do not reach. */
export class BuiltinModule extends ValueInstance {
  readonly #makeView: () => unknown;
  #unpatched: Namespace | undefined;

  constructor(makeView: () => unknown) {
    const view = makeView();
    super(() => view);
    this.#makeView = makeView;
  }

  override fixedGetter(name: string): Getter {
    if (name === 'default') return this.getter(name);
    const view = (this.#unpatched ??= this.#makeView() as Namespace);
    return () => view[name];
  }
}

export function defaultOf(value: unknown): unknown {
  return isObject(value) && Object.hasOwn(value, 'default')
    ? (value as Namespace)['default']
    : value;
}
