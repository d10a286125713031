import { compileFunction } from 'node:vm';

export interface Patch {
  readonly target: Record<PropertyKey, unknown>;
  readonly key: PropertyKey;
  readonly old: unknown;
  readonly value: unknown;
}

type IntactTest = (made: readonly Patch[]) => boolean;

/** By their source, so that a later search finds its test optimized already. */
const intactTests = new Map<string, IntactTest>();

/** Replaces properties of shared objects for as long as anybody needs it, then puts them back. */
export class Patches {
  /** What `replace` has done. */
  readonly made: Patch[] = [];
  readonly #undo: (() => void)[] = [];

  /**
   * Gives a test of whether all that `replace` has done so far still stands. It is compiled, since
   * V8 reads a property ten times as fast at a place in the code that reads no other.
   */
  intactTest(): () => boolean {
    const made = [...this.made];
    const terms = made.map(({ key }, at) => {
      const name = typeof key === 'string' ? JSON.stringify(key) : 'it.key';
      return `(it = made[${at}]).target[${name}] === it.value`;
    });
    const source = `let it; return ${[...terms, 'true'].join(' && ')};`;
    const test = intactTests.get(source) ?? (compileFunction(source, ['made']) as IntactTest);
    intactTests.set(source, test);
    return () => test(made);
  }

  /** `make` gets the current value, which may itself be another library's replacement. */
  replace<T extends object, K extends keyof T>(
    target: T,
    key: K,
    make: (old: T[K]) => unknown,
  ): void {
    const before = Object.getOwnPropertyDescriptor(target, key);
    const old = target[key];
    const value = make(old);
    this.made.push({ target: target as Patch['target'], key, old, value });
    const enumerable = before?.enumerable ?? false;
    Object.defineProperty(target, key, { value, enumerable, writable: true, configurable: true });
    this.#undo.push(() => {
      // Whoever has replaced it since will put this one back, so that must go on working.
      if (target[key] !== value) return;
      if (before) Object.defineProperty(target, key, before);
      else Reflect.deleteProperty(target, key);
    });
  }

  /** The same for a getter, which may be inherited. `make` gets the current one. */
  replaceGetter<T extends object>(
    target: T,
    key: keyof T,
    make: (old: (this: T) => unknown) => (this: T) => unknown,
  ): void {
    const before = Object.getOwnPropertyDescriptor(target, key);
    const get = make(function () {
      if (before === undefined) return Reflect.get(Object.getPrototypeOf(target), key, this);
      return before.get ? before.get.call(this) : before.value;
    });
    Object.defineProperty(target, key, { get, configurable: true });
    this.#undo.push(() => {
      if (Object.getOwnPropertyDescriptor(target, key)?.get !== get) return;
      if (before) Object.defineProperty(target, key, before);
      else Reflect.deleteProperty(target, key);
    });
  }

  restore(): void {
    this.made.length = 0;
    for (const undo of this.#undo.splice(0).toReversed()) undo();
  }
}

/** Shares one installation between users that overlap, and undoes it when the last has left. */
export function shared(install: () => () => void): () => () => void {
  let users = 0;
  let uninstall: (() => void) | undefined;
  return () => {
    if (users++ === 0) uninstall = install();
    let left = false;
    return () => {
      if (!left && --users === 0) uninstall?.();
      left = true;
    };
  };
}

/** Types of Node's async resources that a fake now stands behind, so that making one starts nothing. */
export const interceptedResources = new Set<string>();
