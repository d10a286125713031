/** Notices a declared method that no handle has, whose calls would go unchecked. */
import { UsageError } from '../../support/errors.ts';
import { slipFor } from '../../support/spelling.ts';
import { isObject } from '../../support/values.ts';
import type { BackendPlan, Op } from '../declare/backend.ts';
import { methodNames } from './members.ts';

export interface UnboundOp {
  readonly op: Op;
  /** A full sentence, with the near name if a handle has one. */
  readonly message: string;
}

export class MethodCensus {
  /** The methods that some handle has had. */
  readonly bound = new Set<Op>();
  readonly #plan: BackendPlan;
  /** For each kind that was opened, the members of its first handle that no operation names. */
  readonly #undeclared = new Map<string, string[]>();

  constructor(plan: BackendPlan) {
    this.#plan = plan;
  }

  /** With `strict`, throws if the handle shows a method to be misspelt. */
  noteOpen(kind: string, handle: unknown, strict: boolean): void {
    if (this.#undeclared.has(kind)) return;
    const { methods } = this.#plan;
    const names = isObject(handle) && this.bound.size < methods.length ? methodNames(handle) : [];
    this.#undeclared.set(
      kind,
      names.filter((name) => !methods.some((op) => (op.path[0] ?? op.member) === name)),
    );
    if (!strict) return;
    const slip = this.unbound.find(({ op }) => this.#wereAllOpened(op) && this.#nearName(op));
    if (slip) throw new UsageError(slip.message);
  }

  /** A test that opens only some kinds of handle says nothing of the other kinds' methods. */
  get unbound(): UnboundOp[] {
    return this.#plan.methods.flatMap((op) => {
      if (this.bound.has(op)) return [];
      const near = this.#nearName(op);
      if (near === undefined && !this.#wereAllOpened(op)) return [];
      const message =
        `${this.#plan.name} declares the method ${op.name}, but no handle had it, ` +
        `so none of its calls was checked.${near === undefined ? '' : ` Did you mean ${near}?`}`;
      return [{ op, message }];
    });
  }

  #wereAllOpened(op: Op): boolean {
    const kinds = this.#kindsFor(op);
    return kinds.length > 0 && kinds.every((kind) => this.#undeclared.has(kind));
  }

  #nearName(op: Op): string | undefined {
    const names = this.#kindsFor(op).flatMap((kind) => this.#undeclared.get(kind) ?? []);
    return slipFor(op.member, names);
  }

  /** The kinds of handle that could have the method. */
  #kindsFor(op: Op): string[] {
    const receiver = [...op.uses, ...op.closes].find((place) => place.selector === 'this');
    const named = op.methodOf ?? receiver?.kind;
    if (named !== undefined) return [named];
    const { kinds, ops } = this.#plan;
    return Object.keys(kinds).filter(
      (kind) =>
        !ops.has(`${kind}.${op.member}`) &&
        [...ops.values()].some((other) => other !== op && other.opens === kind),
    );
  }
}
