/** Ties module registries to a rig: its own, for `rig.load`, and those that its sides ask for. */
import { isAbsolute, join, resolve } from 'node:path';
import { isFolder } from '../../load/resolve.ts';
import { importerAt } from '../../load/surroundings.ts';
import { mayLoadMore } from '../../load/lazy-loads.ts';
import { ModuleSet, type ModuleSetOptions } from '../../load/module-set.ts';
import { type Replacement, Replacements } from '../../load/replacements.ts';
import { captureSite } from '../../support/call-site.ts';
import { UsageError } from '../../support/errors.ts';
import { refuseJest } from '../../support/jest.ts';
import { checkChoice, checkFields, wrongValue } from '../../support/schema.ts';
import type { LoadOptions, ModuleRegistry, ModulesOptions } from '../declare/modules.ts';
import type { Origin } from '../findings.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Pacer } from './pacer.ts';

interface RigParts {
  readonly ledger: Ledger;
  readonly pacer: Pacer;
  readonly cleanups: (() => unknown)[];
  origin(): Origin;
}

export class Modules {
  readonly #state: RigParts;
  readonly #replacements = new Replacements();
  #registry: ModuleSet | undefined;

  constructor(state: RigParts) {
    this.#state = state;
  }

  async load(specifier: string | URL, options: LoadOptions = {}): Promise<unknown> {
    refuseJest('rig.load');
    const request = textOf('The first argument of rig.load', specifier);
    checkFields('The second argument of rig.load', options, ['from', 'replace']);
    const { from = callerFile(), replace = {} } = options;
    checkFields('rig.load: replace', replace);
    const importer = importerOf('rig.load: from', from);
    const added = this.#replacements.add(replace, importer);
    const excuses = added.map((it) => this.#expectMatch(it));

    const { accesses } = this.#state.pacer;
    const registry = (this.#registry ??= this.#open({
      replacements: this.#replacements,
      onRequest: accesses && ((part, write) => accesses.touch({ scope: 'a module', part, write })),
    }));
    try {
      const namespace = await registry.import(request, importer);
      const unmatched = added.find((it) => !it.hasMatched);
      if (unmatched && !mayLoadMore(registry)) throw new UsageError(complaintAbout(unmatched));
      return namespace;
    } catch (error) {
      // The load's own error says more.
      for (const excuse of excuses) excuse();
      const advice = this.advice();
      if (advice && error instanceof Error && !error.message.includes(advice)) {
        Reflect.set(error, 'message', `${error.message}\n${advice}`);
      }
      throw error;
    }
  }

  /** Names the addons that loaded code asked for, if no key stood for them. */
  advice(): string | undefined {
    return this.#replacements.advice();
  }

  /** A package may load its binding on first use, so a key has until the rig closes. */
  #expectMatch(replacement: Replacement): () => void {
    const { ledger } = this.#state;
    const complaint = complaintAbout(replacement);
    const expectation = ledger.addExpectation(complaint, 'replaced', this.#state.origin());
    expectation.advice = () => this.advice();
    return (replacement.onMatch = () => void (expectation.met = true));
  }

  forSide(options: ModulesOptions = {}): ModuleRegistry {
    checkFields('The argument of modules', options, ['replace', 'globals', 'main']);
    const { replace = {}, globals = {} } = options;
    checkFields('modules: replace', replace);
    checkFields('modules: globals', globals);
    const odd = Object.keys(globals).find((name) => !/^[A-Za-z_$][\w$]*$/.test(name));
    if (odd !== undefined) throw wrongValue('modules: a key of globals', 'an identifier', odd);
    const main = options.main === undefined ? undefined : importerOf('modules: main', options.main);
    const start = main ?? importerOf('modules', '.');
    const replacements = new Replacements(this.#replacements);
    replacements.add(replace, start);
    const registry = this.#open({ replacements, globals, main });
    return {
      import: async (specifier, from) =>
        registry.import(
          textOf('import: the specifier', specifier),
          from === undefined ? start : importerOf('import: from', from),
        ),
      async evaluate(source, { filename, format }) {
        checkChoice('evaluate: format', format, ['commonjs', 'module']);
        return registry.evaluate(source, importerOf('evaluate: filename', filename), format);
      },
    };
  }

  #open(options: Omit<ModuleSetOptions, 'isExplored' | 'outside'>): ModuleSet {
    const { pacer, cleanups } = this.#state;
    const registry = new ModuleSet({
      ...options,
      isExplored: pacer.explores,
      outside: (work) => pacer.outside(work),
    });
    cleanups.push(() => {
      registry.close();
      if (registry === this.#registry) this.#registry = undefined;
    });
    return registry;
  }
}

function complaintAbout({ key }: Replacement): string {
  return (
    `rig.load: the replace key "${key}" matched nothing that was loaded\n` +
    "A key is a specifier as the code writes it, or the end of a file's path with its extension."
  );
}

function textOf(where: string, location: unknown): string {
  if (location instanceof URL) return location.href;
  if (typeof location === 'string' && location !== '') return location;
  throw wrongValue(where, 'a string or a URL', location);
}

function callerFile(): string {
  const file = captureSite()?.file;
  return file !== undefined && isAbsolute(file) ? file : '.';
}

function importerOf(where: string, location: unknown): string {
  const path = resolve(importerAt(textOf(where, location)));
  return isFolder(path) ? join(path, '[folder]') : path;
}
