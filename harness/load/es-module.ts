/** Links and evaluates an ES module in the language's order, cycles and top-level await included. */
import type { AnyFunction } from '../support/values.ts';
import type { ModuleBody } from './compile.ts';
import {
  BuiltinModule,
  defaultOf,
  emptyNamespace,
  type Getter,
  type Instance,
  type Namespace,
  ValueInstance,
} from './instance.ts';
import type { ModuleSyntax, ExportReference } from './module-syntax.ts';
import { isTypeScript } from './resolve.ts';

export interface ModuleParts {
  readonly file: string;
  readonly syntax: ModuleSyntax;
  readonly body: ModuleBody;
  /** The names that it sees besides its imports. */
  readonly scope: object;
  readonly dynamicImport: AnyFunction;
  find(specifier: string): Instance;
  /** Runs its top level. */
  during<T>(evaluate: () => T): T;
}

export class EsModule implements Instance {
  readonly #parts: ModuleParts;
  readonly #steps: Generator<void> | AsyncGenerator<void>;
  readonly #locals = new Map<string, Getter>();
  #dependencies: Map<string, Instance> | undefined;
  /** The imports that are settled when it starts, by local name. */
  readonly #fixed = new Map<string, Getter>();
  #hasStarted = false;
  /** While it is starting its dependencies: how many importers are doing the same above it. */
  #depth: number | undefined;
  /** In a cycle, a member that was entered before this one, and so ends after it. */
  #leader: EsModule | undefined;
  #pending: Promise<void> | undefined;
  #failure: { readonly error: unknown } | undefined;
  #namespace: Namespace | undefined;
  #required: Namespace | undefined;

  constructor(parts: ModuleParts) {
    this.#parts = parts;
    const { syntax, scope } = parts;
    for (const [local, reference] of syntax.imports) {
      let getter: Getter | undefined;
      const get = (): unknown =>
        (getter ??= this.#fixed.get(local) ?? this.#imported(reference))?.();
      Object.defineProperty(scope, local, { get });
    }
    const start = parts.body(scope);
    this.#steps = start(parts.dynamicImport, (getters) => {
      let index = 0;
      for (const [name, local] of syntax.exports) {
        if (typeof local === 'string') this.#locals.set(name, getters[index++]!);
      }
    });
    void this.#steps.next();
  }

  link(seen: Set<Instance>): boolean {
    if (seen.has(this)) return false;
    seen.add(this);
    const { requests, awaits } = this.#parts.syntax;
    this.#dependencies ??= new Map([...requests].map((it) => [it, this.#parts.find(it)]));
    let anyAwaits = awaits;
    for (const dependency of this.#dependencies.values()) {
      if (dependency.link(seen)) anyAwaits = true;
    }
    return anyAwaits;
  }

  evaluate(depth = 0): Promise<void> | undefined {
    if (this.#hasStarted) {
      // Whoever comes to a cycle from outside gets the outcome of all of it.
      const leader = this.#cycleLeader();
      const whole = leader.#depth === undefined ? leader : this;
      if (whole.#failure) throw whole.#failure.error;
      return whole.#pending;
    }
    this.#hasStarted = true;
    this.#depth = depth;
    try {
      const waits: Promise<void>[] = [];
      for (const dependency of this.#dependencies!.values()) {
        const wait = dependency.evaluate(depth + 1);
        if (wait) waits.push(wait);
        const leader = dependency instanceof EsModule ? dependency.#cycleLeader() : this;
        if ((leader.#depth ?? Infinity) < this.#cycleLeader().#depth!) this.#leader = leader;
      }
      this.#depth = undefined;
      const pending = waits.length > 0 ? Promise.all(waits).then(() => this.#run()) : this.#run();
      this.#pending = pending?.then(() => void (this.#pending = undefined));
      // Its importer may fail for another reason before it has begun to wait.
      this.#pending?.catch(() => {});
      return this.#pending;
    } catch (error) {
      this.#depth = undefined;
      this.#failure = { error };
      throw error;
    }
  }

  #cycleLeader(): EsModule {
    return this.#leader ? this.#leader.#cycleLeader() : this;
  }

  #run(): Promise<void> | undefined {
    this.#settleImports();
    if (this.#namespace) fillNamespace(this, this.#namespace);
    const step = this.#parts.during(() => this.#steps.next());
    return 'then' in step ? step.then(() => {}) : undefined;
  }

  /** TypeScript is let off, since a name that it imports or passes on may be a type. */
  #settleImports(): void {
    const { file, syntax } = this.#parts;
    if (isTypeScript(file)) return;
    for (const [local, { specifier, name }] of syntax.imports) {
      const dependency = this.#dependencies!.get(specifier)!;
      if (name !== undefined && dependency instanceof ValueInstance)
        this.#fixed.set(local, dependency.fixedGetter(name));
    }
    for (const reference of [...syntax.imports.values(), ...syntax.exports.values()]) {
      if (typeof reference === 'string' || this.#mayExist(reference)) continue;
      const { specifier, name } = reference;
      throw new SyntaxError(
        `${file}: The requested module '${specifier}' does not provide an export named '${name}'`,
      );
    }
  }

  #mayExist({ specifier, name }: ExportReference): boolean {
    const dependency = this.#dependencies!.get(specifier)!;
    if (name === undefined) return true;
    if (dependency instanceof BuiltinModule) return name in dependency.namespace();
    if (!(dependency instanceof EsModule) || dependency.getter(name)) return true;
    // In a cycle, the names that `export *` takes from CommonJS may not be known yet.
    const passers = new Set<Instance>([dependency]);
    for (const it of passers) {
      if (!(it instanceof EsModule)) return true;
      for (const star of it.#stars()) passers.add(star);
    }
    return false;
  }

  required(): unknown {
    if (this.link(new Set())) {
      const message = `require() cannot load ${this.#parts.file}, which needs a top-level await.`;
      throw Object.assign(new Error(message), { code: 'ERR_REQUIRE_ASYNC_MODULE' });
    }
    void this.evaluate();
    const namespace = this.namespace();
    if ('module.exports' in namespace) return namespace['module.exports'];
    if (!('default' in namespace) || '__esModule' in namespace) return namespace;
    return (this.#required ??= Object.defineProperty(fillNamespace(this), '__esModule', {
      value: true,
      enumerable: true,
    }));
  }

  namespace(): Namespace {
    return (this.#namespace ??= fillNamespace(this));
  }

  names(seen = new Set<Instance>()): string[] {
    if (seen.has(this)) return [];
    seen.add(this);
    const passedOn = this.#stars().flatMap((it) => it.names(seen));
    return [...this.#parts.syntax.exports.keys(), ...passedOn.filter((it) => it !== 'default')];
  }

  getter(name: string, seen?: Set<Instance>): Getter | undefined {
    const entry = this.#parts.syntax.exports.get(name);
    if (typeof entry === 'string') return this.#locals.get(name);
    if (seen?.has(this)) return undefined;
    const path = (seen ?? new Set()).add(this);
    if (entry) return this.#imported(entry, entry.name === name ? path : undefined);
    if (name === 'default') return undefined;
    for (const star of this.#stars()) {
      const mayHave = star instanceof EsModule || star.names().includes(name);
      const getter = mayHave && star.getter(name, path);
      if (getter) return getter;
    }
    return undefined;
  }

  #stars(): Instance[] {
    return this.#parts.syntax.stars.map((specifier) => this.#dependencies!.get(specifier)!);
  }

  #imported({ specifier, name }: ExportReference, seen?: Set<Instance>): Getter | undefined {
    const dependency = this.#dependencies!.get(specifier)!;
    if (name === undefined) {
      let namespace: Namespace | undefined;
      return () => (namespace ??= dependency.namespace());
    }
    const getter = dependency.getter(name, seen);
    const isCompiled = dependency instanceof ValueInstance && isTypeScript(this.#parts.file);
    if (name !== 'default' || !isCompiled) return getter;
    // As under tsx and Vitest, TypeScript gets the default export that a compiler has marked.
    return () => {
      const value = getter!() as Namespace | undefined;
      return value?.['__esModule'] ? defaultOf(value) : value;
    };
  }
}

/** Adds the names that it lacks. Like a real namespace, it is live and cannot be assigned to. */
function fillNamespace(instance: Instance, namespace?: Namespace): Namespace {
  const result = namespace ?? emptyNamespace();
  for (const name of instance.names().toSorted()) {
    const get = name in result ? undefined : instance.getter(name);
    if (get) Object.defineProperty(result, name, { get, enumerable: true });
  }
  return result;
}
