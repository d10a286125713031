import type { Fault, LooseContext, Op } from './backend.ts';
import type { CallRecord } from './calls.ts';
import type { Evidence, Origin } from './findings.ts';
import type { Handle, HandleTable } from './handles.ts';
import type { World } from './world.ts';

/** What every call on one stand-in shares. */
export interface CallScope {
  readonly world: World;
  readonly table: HandleTable;
  readonly state: unknown;
  readonly controls: object;
}

/** One call on its way through the seam. The declaration's hooks see it as their context. */
export class Call implements LooseContext {
  readonly op: Op;
  readonly self: unknown;
  readonly args: unknown[];
  readonly record: CallRecord;
  origin: Origin;
  readonly used: Handle[] = [];
  closing: Handle[] = [];
  /** Handles that an idempotent release found another call releasing already. */
  repeats: Handle[] | undefined;
  fault: Fault | undefined;
  readonly #scope: CallScope;

  constructor(scope: CallScope, op: Op, self: unknown, args: unknown[], record: CallRecord) {
    this.#scope = scope;
    this.op = op;
    this.self = self;
    this.args = args;
    this.record = record;
    // A sync call that opens and closes nothing is over before a report can point back at it.
    const fleeting = op.declared.sync === true && op.opens === undefined && op.closes.length === 0;
    this.origin = scope.world.origin(!fleeting || scope.world.driver.explores);
  }

  get state(): unknown {
    return this.#scope.state;
  }

  get controls(): object {
    return this.#scope.controls;
  }

  get isReadOnly(): boolean {
    const { readOnly = false } = this.op.declared;
    return typeof readOnly === 'function' ? readOnly(this) : readOnly;
  }

  nameOf(handle: unknown, kind?: string): string {
    return nameIn(this.#scope.table, handle, kind);
  }

  isLive(handle: unknown, kind?: string): boolean {
    const state = this.#scope.table.find(handle, kind)?.state;
    return state !== undefined && state !== 'released';
  }

  /** This call as a line of a finding. */
  evidence(role: string): Evidence {
    if (this.origin.site === undefined && this.op.declared.sync) {
      this.origin = this.#scope.world.origin();
    }
    return { role, origin: this.origin };
  }
}

export function nameIn(table: HandleTable, handle: unknown, kind?: string): string {
  return table.find(handle, kind)?.name ?? `an unknown ${kind ?? 'handle'}`;
}
