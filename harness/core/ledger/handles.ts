/** Which values are handles, and what state each is in. It refers to no handle object strongly. */
import { UsageError } from '../../support/errors.ts';
import { RealWeakRef } from '../../support/garbage.ts';
import { isObject } from '../../support/values.ts';
import type { BackendPlan, LooseContext, Op } from '../declare/backend.ts';
import type { HandleDeclaration } from '../declare/declaration.ts';
import type { CallRecord } from '../declare/stand-in.ts';
import type { Evidence, Origin } from '../findings.ts';

/** A call, as the ledger and the trace see it. */
export interface LedgerCall extends LooseContext {
  readonly op: Op;
  readonly record: CallRecord;
  readonly origin: Origin;
  used: readonly Handle[];
  closing: readonly Handle[];
  /** Handles that an idempotent release found another call releasing already. */
  repeats: Handle[] | undefined;
  /** The pending calls on its handles that an allowed release goes ahead of. */
  overtakes: LedgerCall[] | undefined;
  /** The pending calls on its handles that it is declared to cancel, and those that it waits for. */
  cancels: LedgerCall[] | undefined;
  drains: LedgerCall[] | undefined;
  /** This call as a line of a finding. */
  evidence(role: string): Evidence;
}

/** The call that made a handle, or what stands for one. */
interface HandleMaker {
  readonly origin: Origin;
  readonly op: Pick<Op, 'name'>;
}

export class Handle {
  readonly kind: string;
  readonly declared: HandleDeclaration<object>;
  /** Counted from 1 within its kind. A reissued value is a new handle with a new number. */
  readonly number: number;
  readonly name: string;
  opened: Origin;
  /** The name of the operation that opened it. */
  opener: string;
  /** The same in every run that opens it the same way, unlike its name. */
  readonly key: string;
  /** The handles that must outlive it: its parent, then those it depends on. */
  readonly supports: Handle[] = [];
  parent: Handle | undefined;
  dependents: Set<Handle> | undefined;
  /** The calls that use it and have not settled. */
  readonly users: LedgerCall[] = [];
  state: 'live' | 'releasing' | 'released' = 'live';
  /**
   * Nothing stands behind it, since it has ended by itself or waits for the method that opens it.
   * It needs no release, but may have one, and the side answers for any use of it.
   */
  isEnded = false;
  /** How many releases are still to be made: a library that hands out one value twice expects two. */
  opens = 1;
  /** How many releases have been made and not answered. */
  releases = 0;
  /** The handle that got the same value next, perhaps while a release of this one was pending. */
  successor: Handle | undefined;
  released: Origin | undefined;
  releaser: Op | undefined;
  /** The last attempt to release it that left it live, and why. */
  kept: { readonly origin: Origin; readonly reason: string } | undefined;
  /** The seam refused its release and has reported that, so it is not also a leak. */
  excused = false;
  /** The value, for a kind that declares a `cleanup`. */
  recall: (() => unknown) | undefined;

  constructor(
    kind: string,
    declared: HandleDeclaration<object>,
    number: number,
    opener: HandleMaker,
    key: string,
  ) {
    this.kind = kind;
    this.declared = declared;
    this.number = number;
    this.name = `${kind}#${number}`;
    this.opened = opener.origin;
    this.opener = opener.op.name;
    this.key = key;
  }
}

export const NO_HANDLES: readonly Handle[] = [];

export class HandleTable {
  /** In the order opened, so children come after their parents. */
  readonly unreleased = new Set<Handle>();
  readonly #plan: BackendPlan;
  readonly #counts = new Map<string, number>();
  #objects: WeakMap<object, Handle> | undefined;
  /** By kind, since a library may number each kind from 1. */
  #values: Map<string, Map<unknown, Handle>> | undefined;

  constructor(plan: BackendPlan) {
    this.#plan = plan;
  }

  add(kind: string, value: unknown, opener: HandleMaker, key: string): Handle {
    const number = (this.#counts.get(kind) ?? 0) + 1;
    this.#counts.set(kind, number);
    const handle = new Handle(kind, this.#plan.kinds[kind]!, number, opener, key);
    const hasCleanup = handle.declared.cleanup !== undefined;
    if (handle.declared.collected !== true || hasCleanup) this.unreleased.add(handle);
    if (isObject(value)) {
      this.alias(value, handle);
    } else {
      this.#values ??= new Map();
      const values = this.#values.get(kind) ?? new Map<unknown, Handle>();
      this.#values.set(kind, values.set(value, handle));
    }
    if (hasCleanup) handle.recall = recallOf(value);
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
    const live = all.filter((handle) => handle.state !== 'released' && !handle.isEnded);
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
  const reference = new RealWeakRef(value);
  return () => reference.deref();
}

function constant(value: unknown): () => unknown {
  return () => value;
}
