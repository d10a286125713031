/** `module` and `require` for the CommonJS modules of one registry. */
import { createRequire, isBuiltin } from 'node:module';
import { dirname, join } from 'node:path';
import type { AnyFunction } from '../support/values.ts';
import type { Instance } from './instance.ts';
import { hostRequire } from './libraries.ts';

export interface CommonJsModule {
  readonly id: string;
  readonly filename: string;
  readonly path: string;
  readonly parent: CommonJsModule | null;
  readonly children: CommonJsModule[];
  readonly paths: string[];
  require: AnyFunction;
  exports: unknown;
  loaded: boolean;
}

export interface Finder {
  find(specifier: string, importer: string): Instance;
  /** Throws as `require` would. */
  pathOf(specifier: string, importer: string): string;
}

export class CommonJs {
  /** `require.cache`. A module that is taken out of it is evaluated again. */
  readonly #cache = Object.create(null) as Record<string, CommonJsModule | undefined>;
  readonly #finder: Finder;
  readonly #main: string | undefined;
  #extensions: object | undefined;
  #requirer: string | undefined;

  constructor(finder: Finder, main: string | undefined) {
    this.#finder = finder;
    this.#main = main;
  }

  /** `run` fills in the module, unless it is in the cache. */
  exportsOf(file: string, run: (module: CommonJsModule) => void): unknown {
    const cached = this.#cache[file];
    if (cached) return cached.exports;
    const isMain = file === this.#main;
    const module: CommonJsModule = {
      id: isMain ? '.' : file,
      filename: file,
      path: dirname(file),
      // Old packages take a module with no parent for the program.
      parent: isMain ? null : (this.#cache[this.#requirer ?? ''] ?? OUTSIDE),
      children: [],
      paths: [],
      require: this.requireFrom(file),
      exports: {},
      loaded: false,
    };
    this.#cache[file] = module;
    if (isMain) Object.assign(module.require, { main: module });
    try {
      run(module);
    } catch (error) {
      Reflect.deleteProperty(this.#cache, file);
      throw error;
    }
    module.loaded = true;
    return module.exports;
  }

  requireFrom(file: string): AnyFunction {
    const require = (specifier: string): unknown => {
      if (typeof specifier !== 'string' || specifier === '') return hostRequire(specifier);
      this.#requirer = file;
      return this.#finder.find(specifier, file).required();
    };
    const resolve = (specifier: string, options?: { paths?: string[] }): string => {
      if (isBuiltin(specifier)) return specifier;
      const importers = options?.paths?.map((it) => join(it, '[folder]')) ?? [];
      for (const importer of importers.slice(0, -1)) {
        try {
          return this.#finder.pathOf(specifier, importer);
        } catch {
          // The last one's error is the one to throw.
        }
      }
      return this.#finder.pathOf(specifier, importers.at(-1) ?? file);
    };
    resolve.paths = (specifier: string) => createRequire(file).resolve.paths(specifier);
    require.resolve = resolve;
    require.cache = this.#cache;
    require.extensions = this.#extensions ??= { ...hostRequire.extensions };
    require.main = this.#main === undefined ? undefined : this.#cache[this.#main];
    return require;
  }
}

const OUTSIDE = Object.freeze({ id: '', filename: '', children: [] }) as unknown as CommonJsModule;
