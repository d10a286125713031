/**
 * One set of module instances. Files are found, read and compiled synchronously and once for each
 * process, so a load starts no I/O that a search could see, and takes the same turns in every run.
 */
import { isBuiltin } from 'node:module';
import { basename, dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { messageOf } from '../support/errors.ts';
import type { AnyFunction } from '../support/values.ts';
import { CommonJs, type CommonJsModule } from './commonjs.ts';
import { type Code, compileFile, compileScript, type ModuleBody, textOf } from './compile.ts';
import { Surroundings } from './surroundings.ts';
import { EsModule } from './es-module.ts';
import { BuiltinModule, type Instance, type Namespace, ValueInstance } from './instance.ts';
import { hostRequire } from './libraries.ts';
import { type Replacements, take } from './replacements.ts';
import { canonical, type Request, requestFor } from './request.ts';
import { isPath, isTypeScript, type Way } from './resolve.ts';
import { SharedModule } from './shared.ts';
import { StartUp } from './start-up.ts';

export interface ModuleSetOptions {
  readonly replacements: Replacements;
  readonly globals?: Readonly<Record<string, unknown>> | undefined;
  readonly main?: string | undefined;
  readonly isExplored: boolean;
  /** Holds the rig's steps until real work has ended. */
  outside(work: Promise<unknown>): Promise<unknown>;
  /** Hears of each request for a module. Whoever makes the first one evaluates it. */
  readonly onRequest?: ((id: string, isFirst: boolean) => void) | undefined;
}

/** These list a package's folders to find its addon, and so never ask for one that is not built. */
const LISTS_ADDONS = /[\\/]node-gyp-build(?:-optional-packages)?[\\/]index\.js$/;
const listsAddons = (file: string): boolean => file.endsWith('index.js') && LISTS_ADDONS.test(file);
const DATA_URL = /^data:(?:text|application)\/(javascript|json)[^,]*?(;base64)?,(.*)$/s;

export class ModuleSet {
  /** The text of each module that has been asked for, and what they have asked for. */
  readonly sources = new Map<string, string>();
  readonly requests = new Set<Request>();
  readonly #options: ModuleSetOptions;
  readonly #main: string | undefined;
  readonly #instances = new Map<string, Instance>();
  readonly #commonJs: CommonJs;
  readonly #surroundings: Surroundings;
  readonly #startUp: StartUp;

  constructor(options: ModuleSetOptions) {
    const { replacements, globals, main } = options;
    this.#options = options;
    this.#main = main && (requestFor(main, main, 'require').resolution.path ?? main);
    this.#commonJs = new CommonJs(
      {
        find: (specifier, importer) => this.#find(specifier, importer, 'require'),
        pathOf: (specifier, importer) => this.#pathOf(specifier, importer, 'require'),
      },
      this.#main,
    );
    const requireFrom = (file: string): AnyFunction => this.#commonJs.requireFrom(file);
    this.#startUp = new StartUp(options.isExplored);
    this.#surroundings = new Surroundings(replacements, requireFrom, this.#startUp, globals);
  }

  async import(specifier: string, importer: string): Promise<Namespace> {
    return this.#start(this.#find(specifier, importer, 'import'));
  }

  async evaluate(source: string, file: string, type: 'commonjs' | 'module'): Promise<Namespace> {
    const code = compileScript(source, file, type, this.#surroundings.names);
    return this.#start(this.#instantiate(code, file, '', true));
  }

  close(): void {
    this.#surroundings.changes.undo();
  }

  async #start(instance: Instance): Promise<Namespace> {
    const graph = new Set<Instance>();
    // A module that awaits is an async generator, which needs a turn before it can start at once.
    if (instance.link(graph)) await Promise.resolve();
    const shared = [...graph]
      .filter((it) => it instanceof SharedModule)
      .filter((it) => !it.isFetched);
    if (shared.length > 0) await this.#options.outside(Promise.all(shared.map((it) => it.fetch())));
    await instance.evaluate();
    return instance.namespace();
  }

  #find(specifier: string, importer: string, way: Way): Instance {
    const { replacements } = this.#options;
    const request = requestFor(specifier, importer, way);
    this.requests.add(request);
    const replacement = replacements.forRequest(request);
    if (replacement) return take(replacement);
    const { kind, name, query } = request;
    if (kind === 'builtin')
      return this.#once(name, () => new BuiltinModule(() => this.#surroundings.builtin(name)));
    if (kind === 'shared') return this.#once(name, () => new SharedModule(name));
    if (kind === 'data' && DATA_URL.test(name)) return this.#once(name, () => this.#fromData(name));

    const { path, type, isShared, builtin } = request.resolution;
    if (builtin) return this.#find(builtin, importer, way);
    const byFile = path && replacements.forFile(path);
    if (byFile) return take(byFile);
    replacements.noteMiss(path ?? name);
    if (path === undefined) throw request.notFound();
    if (isShared) return this.#once(path, () => new SharedModule(path));
    return this.#once(path + query, () => this.#fromFile(path, type, query));
  }

  #once(id: string, make: () => Instance): Instance {
    let instance = this.#instances.get(id);
    this.#options.onRequest?.(id, instance === undefined);
    if (instance === undefined) this.#instances.set(id, (instance = make()));
    return instance;
  }

  #pathOf(specifier: string, importer: string, way: Way): string {
    const request = requestFor(specifier, importer, way);
    const { path } = request.resolution;
    if (path !== undefined) return path;
    const { replacements } = this.#options;
    if (replacements.forRequest(request)) return request.target;
    replacements.noteMiss(request.name);
    throw request.notFound();
  }

  #fromFile(file: string, type: string | undefined, query: string): Instance {
    if (file.endsWith('.node')) return new ValueInstance(() => hostRequire(file));
    if (file.endsWith('.json')) {
      return new ValueInstance(() =>
        this.#commonJs.exportsOf(file, (module) => (module.exports = parseJson(file))),
      );
    }
    return this.#instantiate(compileFile(file, type, this.#surroundings.names), file, query);
  }

  #fromData(url: string): Instance {
    const [, type, isBase64, data] = DATA_URL.exec(url)!;
    const text = isBase64 ? Buffer.from(data!, 'base64').toString() : decodeURIComponent(data!);
    if (type === 'json') return valueOf(JSON.parse(text));
    const file = resolve('[data]');
    return this.#instantiate(
      compileScript(text, file, 'module', this.#surroundings.names),
      file,
      '',
      true,
    );
  }

  #instantiate(
    { source, syntax, open }: Code,
    file: string,
    query: string,
    isProgram = file === this.#main,
  ): Instance {
    this.sources.set(file, source);
    const body = open(...this.#surroundings.values) as AnyFunction;
    // As in Node, the importer runs on before the module does.
    const dynamicImport = async (specifier: unknown): Promise<Namespace> => {
      await Promise.resolve();
      return this.import(String(specifier), file);
    };
    // The top level of a program is its work, and not its start-up.
    const during = <T>(evaluate: () => T): T =>
      isProgram ? evaluate() : this.#startUp.during(evaluate);
    if (syntax === undefined) {
      const run = (module: CommonJsModule): void => {
        const { exports, require, path } = module;
        during(() => void body.call(exports, exports, require, module, file, path, dynamicImport));
        if (listsAddons(file)) module.exports = this.#orReplaced(module.exports as never);
      };
      return new ValueInstance(() => this.#commonJs.exportsOf(file, run));
    }
    let meta: object | undefined;
    Object.defineProperty(dynamicImport, 'meta', { get: () => (meta ??= this.#meta(file, query)) });
    const scope = Object.create(null) as object;
    if (isTypeScript(file)) {
      // Such a file may be written for a compiler that turns it into CommonJS.
      const require = this.#commonJs.requireFrom(file);
      Object.assign(scope, { require, __filename: file, __dirname: dirname(file) });
    }
    const find = (specifier: string): Instance => this.#find(specifier, file, 'import');
    return new EsModule({
      file,
      syntax,
      body: body as ModuleBody,
      scope,
      dynamicImport,
      find,
      during,
    });
  }

  #meta(file: string, query: string): object {
    const url = pathToFileURL(file).href + query;
    const resolveUrl = (specifier: string): string => {
      if (isBuiltin(specifier)) return canonical(specifier);
      if (isPath(specifier) || URL.canParse(specifier)) return new URL(specifier, url).href;
      const path = this.#pathOf(specifier, file, 'import');
      return isPath(path) ? pathToFileURL(path).href : path;
    };
    const main = file === this.#main;
    return { url, filename: file, dirname: dirname(file), main, resolve: resolveUrl };
  }

  #orReplaced(load: AnyFunction): AnyFunction {
    const orElse =
      (real: AnyFunction, answer: (file: string) => unknown) =>
      (folder = '.'): unknown => {
        try {
          return real(folder);
        } catch (error) {
          if (!messageOf(error).startsWith('No native build')) throw error;
          const { replacements } = this.#options;
          const addon = replacements.forAddonIn(resolve(folder));
          if (addon) return answer(addon.file ?? join(resolve(folder), addon.key));
          replacements.noteMiss(`${basename(resolve(folder))}.node`);
          throw error;
        }
      };
    const find = orElse(Reflect.get(load, 'path') as AnyFunction, (file) => file);
    const loadAddon = orElse(load, (file) => this.#find(file, file, 'require').required());
    return Object.assign(loadAddon, load, { path: find, resolve: find });
  }
}

const valueOf = (value: unknown): Instance => new ValueInstance(() => value);

function parseJson(file: string): unknown {
  try {
    return JSON.parse(textOf(file));
  } catch (error) {
    throw new SyntaxError(`${file}: ${messageOf(error)}`, { cause: error });
  }
}
