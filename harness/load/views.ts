/** Stand-ins for the objects that all modules share, which keep one registry's changes from lasting. */
import { shared } from '../support/patches.ts';
import type { AnyFunction } from '../support/values.ts';

/**
 * Reads as `real` does at that moment, under the members of `own`. Whatever is written goes to
 * `own`, so nobody else sees it.
 */
export function overlay<T extends object>(real: T, own: object = {}): T {
  return new Proxy(own, overlayTraps(real, own)) as T;
}

function overlayTraps(real: object, own: object): ProxyHandler<object> {
  const describe = (key: PropertyKey): PropertyDescriptor | undefined => {
    const found = Reflect.getOwnPropertyDescriptor(real, key);
    return found && { ...found, configurable: true };
  };
  return {
    get: (_, key, self) =>
      Object.hasOwn(own, key) ? Reflect.get(own, key, self) : Reflect.get(real, key),
    set(_, key, value, self) {
      if (Object.hasOwn(own, key)) return Reflect.set(own, key, value, self);
      const data = { value, writable: true, enumerable: true, configurable: true };
      return Reflect.defineProperty(self as object, key, data);
    },
    defineProperty(_, key, descriptor) {
      const old = Object.hasOwn(own, key) ? undefined : describe(key);
      if (old) Reflect.defineProperty(own, key, old);
      return Reflect.defineProperty(own, key, descriptor);
    },
    has: (_, key) => Object.hasOwn(own, key) || key in real,
    ownKeys: () => [...new Set([...Reflect.ownKeys(real), ...Reflect.ownKeys(own)])],
    getOwnPropertyDescriptor: (_, key) =>
      Reflect.getOwnPropertyDescriptor(own, key) ?? describe(key),
    getPrototypeOf: () => Reflect.getPrototypeOf(real),
  };
}

const keepers = new WeakMap<object, Map<PropertyKey, () => () => void>>();

/** Returns the way to put the property back. Of rigs that overlap, the last to close does it. */
function keep(real: object, key: PropertyKey): () => void {
  const byKey = keepers.get(real) ?? new Map<PropertyKey, () => () => void>();
  const keeper =
    byKey.get(key) ??
    shared(() => {
      const before = Reflect.getOwnPropertyDescriptor(real, key);
      const value: unknown = before?.set && Reflect.get(real, key);
      return () => {
        byKey.delete(key);
        if (before === undefined) Reflect.deleteProperty(real, key);
        else Reflect.defineProperty(real, key, before);
        if (before?.set) Reflect.set(real, key, value);
      };
    });
  keepers.set(real, byKey.set(key, keeper));
  return keeper();
}

/** What a registry's modules have changed for everybody, and the way to take it back. */
export class Changes {
  #undo: (() => void)[] | undefined = [];

  /**
   * Writes go through to `real`, since a bare name or a child process must see them. The members
   * of `own` hide those of `real`, and what is written under a symbol joins them.
   */
  tracking<T extends object>(real: T, own: Record<PropertyKey, unknown> = {}): T {
    const saved = new Set<PropertyKey>();
    const save = (key: PropertyKey): void => {
      if (saved.has(key)) return;
      saved.add(key);
      this.#undo?.push(keep(real, key));
    };
    const traps = overlayTraps(real, own);
    const isPrivate = (key: string | symbol): boolean =>
      typeof key === 'symbol' || Object.hasOwn(own, key);
    return new Proxy(own, {
      ...traps,
      set(_, key, value, self) {
        if (isPrivate(key)) return traps.set!(own, key, value, self);
        save(key);
        return Reflect.set(real, key, value);
      },
      defineProperty(_, key, descriptor) {
        if (isPrivate(key)) return traps.defineProperty!(own, key, descriptor);
        save(key);
        // The real one must stay removable.
        if (descriptor.configurable === false) Reflect.defineProperty(own, key, descriptor);
        return Reflect.defineProperty(real, key, { ...descriptor, configurable: true });
      },
      deleteProperty(_, key) {
        if (isPrivate(key)) return Reflect.deleteProperty(own, key);
        save(key);
        return Reflect.deleteProperty(real, key);
      },
    }) as T;
  }

  /** The methods of `process` that change its listeners, for the view that `self` gives. */
  listenerMethods(self: () => object): Record<string, AnyFunction> {
    const emitter = process as NodeJS.EventEmitter;
    const methods: Record<string, AnyFunction> = {};
    const added: [event: string, listener: AnyFunction][] = [];
    const removeAll = (event?: string): void => {
      for (const it of added) if (event === undefined || it[0] === event) emitter.off(...it);
    };
    this.#undo?.push(removeAll);
    for (const name of ADDING) {
      methods[name] = (event: string, listener: AnyFunction) => {
        if (this.#undo === undefined) return self();
        emitter[name](event, listener);
        added.push([event, listener]);
        return self();
      };
    }
    methods['off'] = methods['removeListener'] = (event: string, listener: AnyFunction) => {
      emitter.off(event, listener);
      const index = added.findLastIndex((it) => it[0] === event && it[1] === listener);
      if (index >= 0) added.splice(index, 1);
      return self();
    };
    // The runner's own listeners stay.
    methods['removeAllListeners'] = (event?: string) => (removeAll(event), self());
    methods['setMaxListeners'] = (count: number) => {
      const before = emitter.getMaxListeners();
      this.#undo?.push(() => emitter.setMaxListeners(before));
      emitter.setMaxListeners(count);
      return self();
    };
    return methods;
  }

  undo(): void {
    for (const undo of this.#undo?.toReversed() ?? []) undo();
    this.#undo = undefined;
  }
}

const ADDING = ['on', 'addListener', 'once', 'prependListener', 'prependOnceListener'] as const;
