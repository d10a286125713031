/** Replaces properties of shared objects for as long as anybody needs it, then puts them back. */
export class Patches {
  readonly #undo: (() => void)[] = [];

  /** `make` gets the current value, which may itself be another library's replacement. */
  replace<T extends object, K extends keyof T>(
    target: T,
    key: K,
    make: (old: T[K]) => unknown,
  ): void {
    const before = Object.getOwnPropertyDescriptor(target, key);
    const value = make(target[key]);
    const enumerable = before?.enumerable ?? false;
    Object.defineProperty(target, key, { value, enumerable, writable: true, configurable: true });
    this.#undo.push(() => {
      // Whoever has replaced it since will put this one back, so that must go on working.
      if (target[key] !== value) return;
      if (before) Object.defineProperty(target, key, before);
      else Reflect.deleteProperty(target, key);
    });
  }

  restore(): void {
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
