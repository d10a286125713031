/** The kit and the test runner, which a loaded module must share with the test that loads it. */
import { pathToFileURL } from 'node:url';
import { isWithin, KIT_DIR } from '../support/paths.ts';
import { type Instance, type Namespace, ValueInstance } from './instance.ts';
import { hostRequire } from './libraries.ts';

export const isSharedPackage = (specifier: string): boolean =>
  /^(?:stuntrig|vitest)(?:\/|$)/.test(specifier);

export const isSharedFile = (file: string): boolean =>
  isWithin(KIT_DIR, file) || /[\\/]node_modules[\\/]@?vitest[\\/]/.test(file);

/** The kit's own `import` and `require` fetch it, so a runner's aliases apply. */
export class SharedModule extends ValueInstance implements Instance {
  readonly #id: string;
  readonly #imported: { namespace?: Namespace };

  /** `id` is a package's specifier or a file. */
  constructor(id: string) {
    const imported: { namespace?: Namespace } = {};
    super(() => imported.namespace ?? hostRequire(id), true);
    this.#id = id;
    this.#imported = imported;
  }

  get isFetched(): boolean {
    return this.#imported.namespace !== undefined;
  }

  async fetch(): Promise<void> {
    const specifier = isSharedPackage(this.#id) ? this.#id : pathToFileURL(this.#id).href;
    this.#imported.namespace = (await import(/* @vite-ignore */ specifier)) as Namespace;
  }
}
