/** One specifier in one file, with all that is the same about it in every registry. */
import { isBuiltin } from 'node:module';
import { dirname, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isPath, isTypeScript, type Resolution, resolveFile, type Way } from './resolve.ts';
import { isSharedPackage } from './shared.ts';
import { HELPERS } from './typescript.ts';

export const withSlashes = (path: string): string => path.replaceAll(sep, '/');
export const canonical = (specifier: string): string =>
  isBuiltin(specifier) ? specifier.replace(/^(?:node:)?/, 'node:') : specifier;

export class Request {
  readonly specifier: string;
  readonly importer: string;
  readonly kind: 'builtin' | 'shared' | 'data' | 'file';
  /** The specifier with no query, as a path if it was a URL, and with `node:` if it may have it. */
  readonly name: string;
  /** An `import` with another query makes another instance. */
  readonly query: string;
  /** Where it points before any search: an absolute path, or else its name. */
  readonly target: string;
  readonly #way: Way;
  #resolution: Resolution | undefined;

  constructor(specifier: string, importer: string, way: Way) {
    const [name, query] = way === 'import' ? splitUrl(specifier) : [specifier, ''];
    this.specifier = specifier;
    this.importer = importer;
    this.#way = way;
    this.name = canonical(name);
    this.query = query;
    this.target = isPath(name) ? withSlashes(resolve(dirname(importer), name)) : name;
    if (isBuiltin(name)) this.kind = 'builtin';
    else if (isSharedPackage(name)) this.kind = 'shared';
    else this.kind = name.startsWith('data:') ? 'data' : 'file';
  }

  get resolution(): Resolution {
    if (this.#resolution) return this.#resolution;
    const isHelper = this.name.startsWith(HELPERS) && isTypeScript(this.importer);
    const start = isHelper ? fileURLToPath(import.meta.url) : this.importer;
    return (this.#resolution = resolveFile(this.name, start, this.#way));
  }

  /** With the codes and the first words of Node's errors, which packages test for. */
  notFound(): Error {
    const { name, importer } = this;
    const why = this.resolution.error ?? '';
    if (why.includes('is not exported')) {
      const error = new Error(`Cannot load '${name}' from ${importer}: ${why}`);
      return Object.assign(error, { code: 'ERR_PACKAGE_PATH_NOT_EXPORTED' });
    }
    const noun = this.#way === 'import' && !isPath(name) ? 'package' : 'module';
    const reason = why.startsWith('Cannot find') ? '' : `: ${why}`;
    const error = new Error(`Cannot find ${noun} '${name}' imported from ${importer}${reason}`);
    const code = this.#way === 'import' ? 'ERR_MODULE_NOT_FOUND' : 'MODULE_NOT_FOUND';
    return Object.assign(error, { code, requireStack: [importer] });
  }
}

function splitUrl(specifier: string): [name: string, query: string] {
  if (specifier.startsWith('file:')) {
    const url = new URL(specifier);
    return [fileURLToPath(url), url.search + url.hash];
  }
  if (!specifier.startsWith('.')) return [specifier, ''];
  const [, path, query] = /^([^?#]*)(.*)$/s.exec(specifier)!;
  return [decodeURIComponent(path!), query!];
}

/** By importer and then by specifier. Joining the two into one key would cost a fifth of a load. */
const known: Record<Way, Map<string, Map<string, Request>>> = {
  import: new Map(),
  require: new Map(),
};

export function requestFor(specifier: string, importer: string, way: Way): Request {
  let requests = known[way].get(importer);
  if (requests === undefined) known[way].set(importer, (requests = new Map()));
  let request = requests.get(specifier);
  if (request === undefined) {
    request = new Request(specifier, importer, way);
    // A query may be new each time, to get round Node's cache.
    if (request.query === '') requests.set(specifier, request);
  }
  return request;
}
