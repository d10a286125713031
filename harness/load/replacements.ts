/** The keys of `replace`, and the requests that each one stands for. */
import { basename, dirname, extname, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { UsageError } from '../support/errors.ts';
import { type Instance, ValueInstance } from './instance.ts';
import { canonical, type Request, requestFor, withSlashes } from './request.ts';
import { isPath } from './resolve.ts';

export interface Replacement {
  readonly key: string;
  readonly value: unknown;
  readonly instance: Instance;
  readonly specifier: string;
  /** For a key that is a whole path, relative or not: the file that it names. */
  readonly file: string | undefined;
  /** The file that such a key leads to, given extensions and links. */
  readonly resolved: string | undefined;
  /** What a file's path ends in, and what a request for it may end in, with no extension. */
  readonly end: string;
  readonly stem: string | undefined;
  hasMatched: boolean;
  onMatch?: () => void;
}

export class Replacements {
  readonly #entries = new Map<string, Replacement>();
  readonly #inherited: Replacements | undefined;
  readonly #missedAddons = new Set<string>();

  /** The keys of `inherited` count where none of these matches. */
  constructor(inherited?: Replacements) {
    this.#inherited = inherited;
  }

  /** Returns the entries that are new. `from` is the file that a relative key starts from. */
  add(replace: Readonly<Record<string, unknown>>, from: string): Replacement[] {
    const added: Replacement[] = [];
    for (const [key, value] of Object.entries(replace)) {
      if (key === '') throw new UsageError('A key of replace must be a specifier or a path.');
      const known = this.#entries.get(key);
      if (known && known.value !== value) {
        throw new UsageError(
          `This rig has already replaced "${key}" with another value, and its loads share their ` +
            'modules. Pass the same value, or use another rig.',
        );
      }
      if (known) continue;
      const path = key.startsWith('file:') ? fileURLToPath(key) : key;
      const file = isPath(path) ? withSlashes(resolve(dirname(from), path)) : undefined;
      const found = file && requestFor(path, from, 'require').resolution.path;
      const resolved = found && withSlashes(found);
      const end = file && !key.startsWith('/') ? file : withSlashes(path).replace(/^\/?/, '/');
      // The package `bindings` is not the file `./bindings`.
      const stem = file || extname(key) ? end.replace(/\.(?:js|json|node)$/, '') : undefined;
      const instance = new ValueInstance(() => value, true);
      added.push({
        key,
        value,
        instance,
        specifier: canonical(key),
        file,
        resolved,
        end,
        stem,
        hasMatched: false,
      });
      this.#entries.set(key, added.at(-1)!);
    }
    return added;
  }

  /** For a request as it is written, whose file need not exist. */
  forRequest(request: Request): Replacement | undefined {
    const { name, target, kind } = request;
    for (const it of this.#entries.values()) {
      if (it.specifier === name) return it;
      if (it.stem === undefined || kind !== 'file') continue;
      if (target.endsWith(it.end)) return it;
      // `./engine` is `engine.node` only if there is no `engine.js`.
      if (target.endsWith(it.stem) && isPath(name) && !request.resolution.path) return it;
    }
    return this.#inherited?.forRequest(request);
  }

  forFile(file: string): Replacement | undefined {
    const path = sep === '/' ? file : withSlashes(file);
    for (const it of this.#entries.values()) {
      if (path.endsWith(it.end) || path === it.resolved) return it;
    }
    return this.#inherited?.forFile(file);
  }

  /** For a file that was asked for and that no key stands for. */
  noteMiss(file: string): void {
    if (file.endsWith('.node')) this.#missedAddons.add(basename(file));
  }

  /** The key to write is seldom in a package's manual, so an error names it. */
  advice(): string | undefined {
    const matched = [...this.#entries.values()].filter((it) => it.hasMatched);
    // A loader may try several folders before the one that a key names.
    const names = [...this.#missedAddons].filter(
      (name) => !matched.some((it) => it.end.endsWith(`/${name}`)),
    );
    if (names.length === 0) return undefined;
    const keys = names.map((name) => `'${name}'`).join(', ');
    return `The code asked for an addon that no key of \`replace\` matches: ${keys}.`;
  }

  /** For a loader that finds its addon by listing a folder, when nothing has been built there. */
  forAddonIn(folder: string): Replacement | undefined {
    const addons = [...this.#entries.values()].filter((it) => it.key.endsWith('.node'));
    const name = basename(folder);
    const named = addons.filter((it) => it.key.split(/\/|\.node$/).includes(name));
    const unused = addons.filter((it) => !it.hasMatched);
    return (
      [named, unused].find((it) => it.length === 1)?.[0] ?? this.#inherited?.forAddonIn(folder)
    );
  }
}

export function take(replacement: Replacement): Instance {
  replacement.hasMatched = true;
  replacement.onMatch?.();
  return replacement.instance;
}
