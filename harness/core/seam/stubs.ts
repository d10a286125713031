/** The side that a backend gets in fake mode when it declares no `fake`. */
import { EventEmitter } from 'node:events';
import { UsageError } from '../../support/errors.ts';
import { type AnyFunction, ownPromise } from '../../support/values.ts';
import type { BackendPlan, Op } from '../declare/backend.ts';
import { isClassName } from '../declare/op-keys.ts';
import { callbackAt } from './callbacks.ts';
import { isConstructor } from './members.ts';
import { prototypeMethod } from './originals.ts';

/** An opaque handle. Its fields are there for a reader of logs and failed assertions. */
export class StubHandle {
  readonly kind: string;
  readonly id: number;

  constructor(kind: string, id: number) {
    this.kind = kind;
    this.id = id;
  }
}

export class Stubs {
  readonly #plan: BackendPlan;
  /** Never reissued, so that a stale integer is always noticed. */
  #lastId = 0;
  /** By kind. A handle from a function is an instance of its kind's class too. */
  readonly #prototypes = new Map<string, object>();

  constructor(plan: BackendPlan) {
    this.#plan = plan;
  }

  /** Whether the operation's stub is a class, whose prototype a package may extend or patch. */
  isClass(op: Op): boolean {
    const fake = fakeOf(op);
    return (fake && isConstructor(fake)) || (op.opens !== undefined && isClassName(op.member));
  }

  functionFor(op: Op): AnyFunction {
    const fake = fakeOf(op);
    if (fake && isConstructor(fake)) return fake;
    const answer = (result: unknown, instance?: object): unknown =>
      result === undefined ? this.#newHandle(op, instance) : result;
    const stub = function (this: object, ...args: unknown[]): unknown {
      const at = callbackAt(op, args);
      if (new.target) {
        const made = answer(fake?.apply(this, args), this);
        if (at >= 0) (args[at] as AnyFunction).call(made, null);
        return made;
      }
      if (at >= 0) {
        const callback = (args[at] as AnyFunction).bind(this);
        new Promise((resolve) => resolve(fake?.apply(this, args)))
          .then((result) => answer(result))
          .then((result) => callback(null, ...(result === undefined ? [] : [result])), callback);
        return op.isMethod ? this : undefined;
      }
      const made: unknown = fake?.apply(this, args);
      const result = op.declared.sync ? made : ownPromise(made);
      if (result instanceof Promise) return result.then((it) => answer(it));
      return answer(result) ?? (op.callsBack && op.isMethod ? this : result);
    };
    if (this.isClass(op)) this.#makeClass(stub, op);
    return stub;
  }

  #makeClass(stub: AnyFunction, { member, opens }: Op): void {
    Object.defineProperty(stub, 'name', { value: member });
    const prototype = stub.prototype as Record<string, unknown>;
    if (this.#plan.kinds[opens!]!.events) Object.setPrototypeOf(prototype, EventEmitter.prototype);
    for (const op of this.#plan.methodsOf(opens!)) {
      if (op.path.length > 0) continue;
      const value = prototypeMethod(op, this.functionFor(op));
      Object.defineProperty(prototype, op.member, { value, writable: true, configurable: true });
    }
    this.#prototypes.set(opens!, prototype);
  }

  #newHandle({ name, opens, opensThis, declared }: Op, instance: object | undefined): unknown {
    if (opens === undefined || opensThis) return undefined;
    if (typeof declared.opens === 'object') {
      // The handle is an argument, or part of a result that only the operation's `fake` can build.
      if (declared.opens.from.length > 1) return undefined;
      throw new UsageError(`${name} finds its handle with \`from\`, so its stub needs a \`fake\`.`);
    }
    const id = ++this.#lastId;
    const { stub, events } = this.#plan.kinds[opens]!;
    if (stub === 'integer') return id;
    const handle = new StubHandle(opens, id);
    if (instance) return Object.assign(instance, { kind: opens, id, ...instance });
    const prototype = this.#prototypes.get(opens);
    if (prototype) return Object.assign(Object.create(prototype) as object, handle);
    return events ? Object.assign(new EventEmitter(), handle) : handle;
  }
}

function fakeOf({ declared }: Op): AnyFunction | undefined {
  return (declared as { fake?: AnyFunction }).fake;
}
