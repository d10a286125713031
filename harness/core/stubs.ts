/** The side that a backend gets in fake mode when it declares no `fake`. */
import type { Op, Plan } from './backend.ts';
import type { AnyFunction } from './declaration.ts';
import { UsageError } from './errors.ts';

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
  readonly #plan: Plan;
  /** Never reissued, so that a stale integer is always noticed. */
  #lastId = 0;

  constructor(plan: Plan) {
    this.#plan = plan;
  }

  functionFor(op: Op): AnyFunction {
    const answer = (result: unknown): unknown =>
      result === undefined ? this.#newHandle(op) : result;
    return function (this: unknown, ...args: unknown[]): unknown {
      const result = op.declared.fake?.apply(this, args);
      return result instanceof Promise ? result.then(answer) : answer(result);
    };
  }

  #newHandle({ name, opens, declared }: Op): unknown {
    if (opens === undefined) return undefined;
    if (typeof declared.opens === 'object') {
      // The handle is an argument, or part of a result that only the operation's `fake` can build.
      if (declared.opens.from.length > 1) return undefined;
      throw new UsageError(`${name} finds its handle with \`from\`, so its stub needs a \`fake\`.`);
    }
    const id = ++this.#lastId;
    return this.#plan.kinds[opens]?.stub === 'integer' ? id : new StubHandle(opens, id);
  }
}
