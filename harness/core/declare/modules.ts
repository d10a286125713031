/** The types of `rig.load` and of a side's `modules`. */

export interface LoadOptions {
  /** The file or folder that the specifier starts from, as a URL or path. Default: the caller's. */
  readonly from?: string | URL | undefined;
  /**
   * What a request gets in place of the module. A key is a specifier, or the end of a path such as
   * `engine.node`, which need not exist. A key that matches nothing is an error.
   */
  readonly replace?: Readonly<Record<string, unknown>> | undefined;
}

export interface ModulesOptions {
  /** As for `rig.load`, whose keys also apply. One of these may match nothing. */
  readonly replace?: Readonly<Record<string, unknown>> | undefined;
  /** What these names mean inside the modules, bare or as members of `globalThis`. */
  readonly globals?: Readonly<Record<string, unknown>> | undefined;
  /** The file that is the program, for `require.main` and `import.meta.main`. */
  readonly main?: string | URL | undefined;
}

/** Modules with state of their own. Both methods resolve to the module's namespace. */
export interface ModuleRegistry {
  /** `from` is by default `main`, or else the current folder. */
  import(specifier: string | URL, from?: string | URL): Promise<Record<string, unknown>>;
  /** Runs a module that has no file. Its own requests start from `filename`. */
  evaluate(
    source: string,
    options: { readonly filename: string; readonly format: 'commonjs' | 'module' },
  ): Promise<Record<string, unknown>>;
}
