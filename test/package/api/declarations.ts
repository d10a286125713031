/** Reads the built .d.ts files, and follows a name to its declarations. */
import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { parseAst } from 'vitest/node';

export interface Declaration {
  readonly module: Module;
  readonly node: any;
}

/** A name in another file. */
type Link = readonly [specifier: string, name: string];

const modules = new Map<string, Module>();

export function moduleAt(path: string): Module {
  if (!modules.has(path)) modules.set(path, new Module(path));
  return modules.get(path)!;
}

export class Module {
  readonly text: string;
  /** Its `declare module` blocks. */
  readonly augmentations: Declaration[] = [];
  readonly #path: string;
  readonly #locals = new Map<string, Declaration[]>();
  readonly #imports = new Map<string, Link>();
  readonly #exports = new Map<string, string | Link>();
  readonly #stars: string[] = [];

  constructor(path: string) {
    this.#path = path;
    this.text = readFileSync(path, 'utf8');
    for (const statement of parseAst(this.text, { lang: 'dts' }).body) this.#read(statement);
  }

  get exportNames(): string[] {
    return [...this.#exports.keys(), ...this.#stars.flatMap((it) => this.#at(it)!.exportNames)];
  }

  exported(name: string): Declaration[] {
    const found = this.#exports.get(name);
    if (found === undefined) return this.#stars.flatMap((it) => this.follow([it, name]));
    return typeof found === 'string' ? this.inScope(found) : this.follow(found);
  }

  /** Nothing, for a global, a type parameter or another package's name. */
  inScope(name: string): Declaration[] {
    const link = this.#imports.get(name);
    return link ? this.follow(link) : (this.#locals.get(name) ?? []);
  }

  follow([specifier, name]: Link): Declaration[] {
    return this.#at(specifier)?.exported(name) ?? [];
  }

  #at(specifier: string): Module | undefined {
    if (!specifier.startsWith('.')) return undefined;
    return moduleAt(resolve(dirname(this.#path), specifier.replace(/\.[jt]s$/, '.d.ts')));
  }

  #read(statement: any): void {
    const from = statement.source?.value;
    if (statement.type === 'ExportAllDeclaration') this.#stars.push(from);
    for (const { local, imported, exported } of statement.specifiers ?? []) {
      if (exported) this.#exports.set(exported.name, from ? [from, local.name] : local.name);
      else this.#imports.set(local.name, [from, imported?.name]);
    }
    const node = statement.declaration ?? statement;
    const name = nameOf(node);
    if (node.type === 'TSModuleDeclaration') this.augmentations.push({ module: this, node });
    if (name === undefined) return;
    this.#locals.set(name, [...(this.#locals.get(name) ?? []), { module: this, node }]);
    if (statement.declaration) this.#exports.set(name, name);
  }
}

export function nameOf(node: any): string | undefined {
  return (node.declarations?.[0] ?? node).id?.name;
}
