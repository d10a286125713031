/** Which values are handles, and what state each is in. It refers to no handle object strongly. */
import type { Plan } from './backend.ts';
import type { Call } from './call.ts';
import type { Point } from './driver.ts';
import { UsageError } from './errors.ts';
import type { Origin } from './findings.ts';

export class Handle {
  readonly kind: string;
  /** Counted from 1 within its kind. A reissued value is a new handle with a new number. */
  readonly number: number;
  readonly name: string;
  readonly opened: Origin;
  /** The same in every run that opens it the same way, unlike its name. */
  readonly key: string;
  /** The handles that must outlive it: its parent, then those it depends on. */
  readonly supports: Handle[] = [];
  parent: Handle | undefined;
  dependents: Set<Handle> | undefined;
  /** The calls that use it and have not settled. */
  readonly users: Call[] = [];
  /** The `inOrder` calls on it that wait to take effect. Only the first is on offer. */
  queue: Point[] | undefined;
  state: 'live' | 'releasing' | 'released' = 'live';
  /** A library that hands out one live value twice expects two releases. */
  opens = 1;
  released: Origin | undefined;
  /** The last attempt to release it that left it live, and why. */
  kept: { readonly origin: Origin; readonly reason: string } | undefined;
  /** The seam refused its release and has reported that, so it is not also a leak. */
  excused = false;
  /** The value, for a kind that declares a `cleanup`. */
  recall: (() => unknown) | undefined;

  constructor(kind: string, number: number, opened: Origin, key: string) {
    this.kind = kind;
    this.number = number;
    this.name = `${kind}#${number}`;
    this.opened = opened;
    this.key = key;
  }
}

export function isObject(value: unknown): value is object {
  return (typeof value === 'object' && value !== null) || typeof value === 'function';
}

export class HandleTable {
  /** In the order opened, so children come after their parents. */
  readonly unreleased = new Set<Handle>();
  readonly #plan: Plan;
  readonly #counts = new Map<string, number>();
  #objects: WeakMap<object, Handle> | undefined;
  /** By kind, since a library may number each kind from 1. */
  #values: Map<string, Map<unknown, Handle>> | undefined;

  constructor(plan: Plan) {
    this.#plan = plan;
  }

  add(kind: string, value: unknown, opened: Origin, key: string): Handle {
    const number = (this.#counts.get(kind) ?? 0) + 1;
    this.#counts.set(kind, number);
    const handle = new Handle(kind, number, opened, key);
    this.unreleased.add(handle);
    if (isObject(value)) {
      this.alias(value, handle);
    } else {
      this.#values ??= new Map();
      const values = this.#values.get(kind) ?? new Map<unknown, Handle>();
      this.#values.set(kind, values.set(value, handle));
    }
    if (this.#plan.kinds[kind]?.cleanup) handle.recall = recallOf(value);
    return handle;
  }

  alias(value: object, handle: Handle): void {
    (this.#objects ??= new WeakMap()).set(value, handle);
  }

  /** The latest handle with this value. An object of another kind than `kind` is still found. */
  find(value: unknown, kind?: string): Handle | undefined {
    if (isObject(value)) return this.#objects?.get(value);
    if (kind !== undefined) return this.#values?.get(kind)?.get(value);
    const all = [...(this.#values?.values() ?? [])].flatMap((values) => values.get(value) ?? []);
    const live = all.filter((handle) => handle.state !== 'released');
    if (live.length <= 1) return live[0] ?? all.at(-1);
    throw new UsageError(
      `${this.#plan.name}: ${String(value)} is both ${live[0]!.name} and ${live[1]!.name}. ` +
        `Name the kind in the declaration, as in \`uses: { ${live[0]!.kind}: 0 }\`.`,
    );
  }

  nameOfObject(value: object): string | undefined {
    return this.#objects?.get(value)?.name;
  }
}

/** Apart from `add`, so that the closure cannot share a scope with the value. */
function recallOf(value: unknown): () => unknown {
  if (!isObject(value)) return constant(value);
  const reference = new WeakRef(value);
  return () => reference.deref();
}

function constant(value: unknown): () => unknown {
  return () => value;
}
