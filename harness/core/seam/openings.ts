/** Turns what a call has opened into a handle: in the ledger, with wrapped methods and its events. */
import { type AnyFunction, isObject } from '../../support/values.ts';
import type { BackendPlan } from '../declare/backend.ts';
import type { Handle } from '../ledger/handles.ts';
import type { Call, CallScope } from './call.ts';
import type { Interceptor } from './facade.ts';
import type { HandleEvents } from './handle-events.ts';
import type { MethodCensus } from './method-census.ts';
import { wrapMethods } from './methods.ts';
import type { OpenSide } from './open-side.ts';
import { refuseSlipOn } from './slips.ts';
import type { Stubs } from './stubs.ts';

interface OpeningScope extends Omit<CallScope, 'call'>, Interceptor {
  readonly plan: BackendPlan;
  readonly side: OpenSide;
  readonly events: HandleEvents | undefined;
  readonly methods: MethodCensus | undefined;
}

export class Openings {
  readonly #seam: OpeningScope;
  readonly #stubs: Stubs | undefined;

  constructor(seam: OpeningScope, stubs: Stubs | undefined) {
    this.#seam = seam;
    this.#stubs = stubs;
  }

  /** Returns what the caller gets for the side's result. */
  open(call: Call, result: unknown): unknown {
    const { events, lifetimes, plan, side, state, table } = this.#seam;
    const { opens: kind, opensThis } = call.op;
    const value = openedBy(call, result);
    if (value === undefined || value === null) return result;
    const known = events && table.find(value, kind);
    const wasOpen = known?.state === 'live' && !known.isEnded;
    const handle = lifetimes.open(call, kind!, value);
    const wrapped = opensThis ? value : this.#wrap(handle, value);
    if (call.target.newTarget && plan.selfOpeners.some((op) => op.opens === kind)) {
      // The constructor makes only the object, which a method opens.
      lifetimes.end(handle);
    } else if (handle.state !== 'released') {
      state.trace?.noteOpen(call, handle, value, plan.name);
      if (!wasOpen) events?.noteOpen(handle, wrapped, call.args, side.mode === 'hardware');
    }
    return value === result ? wrapped : result;
  }

  /** The same for a value that no call has opened, but one of its own methods may. */
  adopt(value: unknown): unknown {
    const { lifetimes, plan, state, table } = this.#seam;
    if (plan.selfOpeners.length === 0 || !isObject(value) || state.closed || table.find(value))
      return value;
    const opener = plan.selfOpeners.find((op) => (op.path[0] ?? op.member) in value);
    if (opener === undefined) {
      refuseSlipOn(value, plan);
      return value;
    }
    return this.#wrap(lifetimes.addUnopened(opener.opens!, value, state.origin()), value);
  }

  #wrap(handle: Handle, value: unknown): unknown {
    const { methods, plan, state, table } = this.#seam;
    if (methods === undefined) return value;
    let wrapped = value;
    if (isObject(value)) {
      const wrapping = { seam: this.#seam, stubs: this.#stubs, bound: methods.bound };
      wrapped = wrapMethods(value, plan.methodsOf(handle.kind), wrapping);
      table.alias(wrapped as object, handle);
    }
    methods.noteOpen(handle.kind, value, state.rules.strict);
    return wrapped;
  }
}

function openedBy({ op, self, args }: Call, result: unknown): unknown {
  if (op.opensThis) return self;
  const { opens } = op.declared;
  return typeof opens === 'object' ? (opens.from as AnyFunction)(result, ...args) : result;
}
