/** Operations that end in an error-first callback. To the seam, that callback settles a promise. */
import type { AsyncResource } from 'node:async_hooks';
import { type AnyFunction, isObject, isThenable } from '../../support/values.ts';
import type { Op } from '../declare/backend.ts';
import type { Handle } from '../ledger/handles.ts';

/** The position of the declared callback among the arguments, or -1 if the call has none. */
export function callbackAt({ declared: { callback } }: Op, args: readonly unknown[]): number {
  if (callback === true) return args.findLastIndex((arg) => typeof arg === 'function');
  return typeof callback === 'number' && typeof args[callback] === 'function' ? callback : -1;
}

/** For what such a call returns. A promise or a timer is only the way that its side waits. */
export function mayBeHandle(returned: unknown): returned is object {
  return isObject(returned) && !isThenable(returned) && !('hasRef' in returned);
}

/** Stands between the side and one call's callback. */
export class CallbackRelay {
  readonly at: number;
  /** Settles when the side first calls back. */
  readonly answer: Promise<unknown>;
  /** What the side's function returned, once it has. */
  returned: PromiseSettledResult<unknown> | undefined;
  /** The handle, if the call opens one and has returned it, as a constructor does. */
  opened: Handle | undefined;
  /** What the side is given in place of the callback. */
  readonly catcher: AnyFunction;
  readonly #callback: AnyFunction;
  readonly #context: AsyncResource;
  /** What the side has called back with, until the caller has had its answer. */
  #heard: { readonly self: unknown; readonly args: unknown[] }[] | undefined = [];
  #hasSideAnswered = false;

  constructor(args: readonly unknown[], at: number, context: AsyncResource) {
    this.at = at;
    this.#context = context;
    this.#callback = args[at] as AnyFunction;
    let hear!: (self: unknown, given: unknown[]) => void;
    this.answer = new Promise((resolve, reject) => {
      hear = (self, given) => {
        const isFirst = !this.#hasSideAnswered;
        this.#hasSideAnswered = true;
        // A call that was cancelled has had its answer already.
        if (this.#heard === undefined) return isFirst ? undefined : this.#pass(self, given);
        this.#heard.push({ self, args: given });
        if (given[0]) reject(given[0]);
        else resolve(given[1]);
      };
    });
    this.catcher = new Proxy(this.#callback, { apply: (_run, self, given) => hear(self, given) });
  }

  deliver(outcome: PromiseSettledResult<unknown>, receiver: unknown): void {
    const [first = { self: receiver, args: [null] }, ...later] = this.#heard!;
    this.#heard = undefined;
    if (outcome.status === 'rejected') {
      this.#pass(first.self, outcome.reason === first.args[0] ? first.args : [outcome.reason]);
    } else {
      const isSame = outcome.value === first.args[1];
      this.#pass(first.self, isSame ? first.args : [null, outcome.value, ...first.args.slice(2)]);
    }
    for (const { self, args } of later) this.#pass(self, args);
  }

  /** From a microtask of its own, so that what it throws is an uncaught exception, as in Node. */
  #pass(self: unknown, args: unknown[]): void {
    this.#context.runInAsyncScope(() =>
      queueMicrotask(() => void this.#callback.apply(self, args)),
    );
  }
}
