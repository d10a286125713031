/** The globals and the built-in modules, as the modules of one registry see them. */
import fs from 'node:fs';
import Module, { isBuiltin } from 'node:module';
import { resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { AnyFunction } from '../support/values.ts';
import { hostRequire } from './libraries.ts';
import { type Replacements, take } from './replacements.ts';
import type { StartUp } from './start-up.ts';
import { Changes, overlay } from './views.ts';

/** A path that ends in a separator is a folder, as in `createRequire`. */
export function importerAt(location: string | URL): string {
  const text = String(location);
  const path = text.startsWith('file:') ? fileURLToPath(text) : text;
  return path.endsWith(sep) || path.endsWith('/') ? `${path}[folder]` : path;
}

export class Surroundings {
  /** The shadowed globals: their names as a list of parameters, and their values. */
  readonly names: string;
  readonly values: readonly unknown[];
  readonly changes = new Changes();
  readonly #replacements: Replacements;
  readonly #requireFrom: (file: string) => AnyFunction;
  readonly #process: unknown;
  readonly #startUp: StartUp;
  #promises: object | undefined;

  constructor(
    replacements: Replacements,
    requireFrom: (file: string) => AnyFunction,
    startUp: StartUp,
    globals: Readonly<Record<string, unknown>> = {},
  ) {
    this.#replacements = replacements;
    this.#requireFrom = requireFrom;
    this.#startUp = startUp;
    const own: Record<string, unknown> = {
      process: this.#processView(),
      WebAssembly: startUp.webAssembly(),
      ...globals,
    };
    own['globalThis'] ??= this.changes.tracking(globalThis, own);
    own['global'] ??= own['globalThis'];
    this.#process = own['process'];
    this.names = Object.keys(own).join();
    this.values = Object.values(own);
  }

  /** `name` starts with `node:`. */
  builtin(name: string): unknown {
    if (name === 'node:process') return this.#process;
    if (name === 'node:module') return this.#moduleView();
    const real = hostRequire(name) as object;
    if (name === 'node:fs/promises') {
      return (this.#promises ??= overlay(real, this.#startUp.promiseMembers()));
    }
    if (name === 'node:fs') {
      const members = { existsSync: this.#exists, promises: this.builtin('node:fs/promises') };
      return overlay(real, { ...this.#startUp.callbackMembers(), ...members });
    }
    return typeof real === 'function' ? real : overlay(real);
  }

  /** A loader may look for an addon before it asks for it. */
  readonly #exists = (path: fs.PathLike): boolean => {
    const isAddon = typeof path === 'string' && path.endsWith('.node');
    return (isAddon && this.#replacements.forFile(path) !== undefined) || fs.existsSync(path);
  };

  #processView(): NodeJS.Process {
    const view: NodeJS.Process = overlay(process, {
      ...this.changes.listenerMethods(() => view),
      env: this.changes.tracking(process.env),
      getBuiltinModule: (name: string): unknown =>
        isBuiltin(name) ? this.#requireFrom(process.execPath)(name) : undefined,
      dlopen: (module: { exports: unknown }, file: string, ...flags: [number?]): void => {
        const replacement = this.#replacements.forFile(file);
        if (!replacement) this.#replacements.noteMiss(file);
        module.exports = replacement ? take(replacement).required() : sharedAddon(file, flags);
      },
    });
    return view;
  }

  #moduleView(): object {
    const own = Module.bind(null);
    const view = overlay(Module, own);
    return Object.assign(view, {
      Module: view,
      _load: (specifier: string, parent?: { filename?: string } | null): unknown =>
        this.#requireFrom(parent?.filename ?? resolve('[folder]'))(specifier),
      createRequire: (from: string | URL) => this.#requireFrom(importerAt(from)),
    });
  }
}

const addons = new Map<string, unknown>();

/** Most addons cannot be set up twice in one thread, so the suite's own copy is the only one. */
function sharedAddon(file: string, flags: [number?]): unknown {
  if (file.endsWith('.node') && flags.length === 0) return hostRequire(file);
  if (!addons.has(file)) {
    const module = { exports: {} };
    process.dlopen(module, file, ...flags);
    addons.set(file, module.exports);
  }
  return addons.get(file);
}
