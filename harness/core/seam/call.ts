import { isolateScope } from '../../support/isolate-scope.ts';
import type { AnyFunction } from '../../support/values.ts';
import type { BackendPlan, CompiledFault, Op } from '../declare/backend.ts';
import type { CallRecord } from '../declare/stand-in.ts';
import type { Evidence, Origin } from '../findings.ts';
import { type Handle, type HandleTable, type LedgerCall, NO_HANDLES } from '../ledger/handles.ts';
import type { Lifetimes } from '../ledger/lifetimes.ts';
import type { CallbackRelay } from './callbacks.ts';
import type { RigState } from './rig-state.ts';

/** How a wrapped function reaches the real one. */
export interface CallTarget {
  readonly run: AnyFunction;
  readonly self: unknown;
  /** Set when the call is a `new`. */
  readonly newTarget: AnyFunction | undefined;
  /** The caller is a thread, so others can run while it waits: even a sync call is made as async. */
  readonly blocks?: boolean;
  /** Is given the way to withdraw an async call, for a caller that can stop waiting. */
  onStart?(withdraw: (reason: unknown) => void): void;
}

/** Below the seam's `call` are the wrapper and the user's line, or first a routed side's frames. */
const WRAPPED_FRAMES = 2;
const ROUTED_FRAMES = 5;
const UNDER_A_HOOK = { frames: 13 };

/** What every call on one stand-in shares. */
export interface CallScope {
  readonly state: RigState;
  readonly plan: BackendPlan;
  readonly table: HandleTable;
  readonly lifetimes: Lifetimes;
  readonly backendState: unknown;
  readonly controls: object;
  readonly internals: unknown;
  /** The function through which each call comes in. */
  readonly call: AnyFunction;
}

/** One call on its way through the seam. The declaration's hooks see it as their context. */
export class Call implements LedgerCall {
  readonly op: Op;
  readonly self: unknown;
  readonly args: unknown[];
  readonly record: CallRecord;
  /** A `split` call gets a new one for its second part. */
  target: CallTarget;
  origin: Origin;
  used: readonly Handle[] = NO_HANDLES;
  closing: readonly Handle[] = NO_HANDLES;
  repeats: Handle[] | undefined;
  overtakes: Call[] | undefined;
  cancels: Call[] | undefined;
  drains: Call[] | undefined;
  /** For a call that ends in a callback. */
  relay: CallbackRelay | undefined;
  /** For a call whose last argument seems to be a callback, although the operation does not say. */
  seemsToCallBack = false;
  /** For an async call: gives its caller this answer, unless it has had one. */
  finish: ((outcome: PromiseSettledResult<unknown>) => void) | undefined;
  /** The releases that wait for its answer. */
  followers: (() => void)[] | undefined;
  hasStarted = false;
  /** Whether its caller has given it up, so that the side's answer no longer counts. */
  isWithdrawn = false;
  /** For an async call that waits for its turn: makes it take effect now. */
  start: (() => void) | undefined;
  /** Whether an allowed release of one of its handles has gone ahead of it. */
  isOvertaken = false;
  fault: CompiledFault | undefined;
  readonly #scope: CallScope;
  readonly #isolate = isolateScope.getStore();

  constructor(
    scope: CallScope,
    op: Op,
    self: unknown,
    args: unknown[],
    record: CallRecord,
    target: CallTarget,
  ) {
    this.#scope = scope;
    this.op = op;
    this.self = self;
    this.args = args;
    this.record = record;
    this.target = target;
    // A sync call that opens and closes nothing is over before a report can point back at it.
    const fleeting = op.declared.sync === true && op.opens === undefined && op.closes.length === 0;
    const withSite = (op.declared.site ?? !fleeting) || scope.state.pacer.explores;
    const frames = scope.plan.declared.routed ? ROUTED_FRAMES : WRAPPED_FRAMES;
    this.origin = scope.state.origin(withSite, { callee: scope.call, frames });
  }

  get state(): unknown {
    return this.#scope.backendState;
  }

  get controls(): object {
    return this.#scope.controls;
  }

  get internals(): unknown {
    return this.#scope.internals;
  }

  get isReadOnly(): boolean {
    const { readOnly = false } = this.op.declared;
    return typeof readOnly === 'function' ? readOnly(this) : readOnly;
  }

  nameOf(handle: unknown, kind?: string): string {
    return nameIn(this.#scope.table, handle, kind);
  }

  isLive(handle: unknown, kind?: string): boolean {
    const found = this.#scope.table.find(handle, kind);
    return found !== undefined && found.state !== 'released' && !found.isEnded;
  }

  end(handle: unknown, kind?: string): void {
    this.#scope.lifetimes.end(this.#scope.table.find(handle, kind));
  }

  onCallerExit(listener: () => void): void {
    this.#isolate?.onStop(listener);
  }

  evidence(role: string): Evidence {
    const { sync, pacing } = this.op.declared;
    if (this.origin.site === undefined && (sync || (pacing === 'split' && !this.hasStarted))) {
      this.origin = this.#scope.state.origin(true, UNDER_A_HOOK);
    }
    return { role, origin: this.origin, op: this.op.name };
  }
}

export function nameIn(table: HandleTable, handle: unknown, kind?: string): string {
  return table.find(handle, kind)?.name ?? `an unknown ${kind ?? 'handle'}`;
}
