/** A callback that its operation does not declare. A wrong guess fails correct code, so it needs good signs. */
import { keepContext } from '../../support/async-context.ts';
import type { AnyFunction } from '../../support/values.ts';
import type { Op } from '../declare/backend.ts';
import type { Call, CallScope } from './call.ts';
import { type CallOutcome, fulfilled } from './outcome.ts';

const ERROR_FIRST = /^(?:async\s*)?(?:function\s*[\w$]*\s*|[\w$]+(?=\())?\(?\s*_?err(?:or)?\d*\b/;
const SUBSCRIBES =
  /^(?:on|once|off|(?:un)?subscribe|watch|listen|register)(?:$|[A-Z_])|^onerror$|[lL]istener|[hH]andler|[cC]allback|[hH]ook|[lL]ogger/;
const DEFERS = /\b(?:setImmediate|setTimeout|nextTick|queueMicrotask|then)\s*\(/;
/** By the position of the parameter. */
const signsByBinding = new WeakMap<AnyFunction, Map<number, number>>();

/**
 * For a sync operation that does not say: whether its last argument is plainly an error-first
 * callback. That takes two of three signs: the binding's source calls that parameter with `null`,
 * it calls it later, and the function's own first parameter is named `err` or `error`.
 */
export function seemsToCallBack(op: Op, args: readonly unknown[], binding: AnyFunction): boolean {
  const last = args.at(-1);
  const { callback, sync } = op.declared;
  if (typeof last !== 'function' || callback !== undefined || !sync) return false;
  if (op.opens !== undefined || op.closes.length > 0 || SUBSCRIBES.test(op.member)) return false;
  const at = args.length - 1;
  const known = signsByBinding.get(binding) ?? new Map<number, number>();
  if (!known.has(at)) signsByBinding.set(binding, known.set(at, signsIn(sourceOf(binding), at)));
  return known.get(at)! + Number(ERROR_FIRST.test(sourceOf(last))) >= 2;
}

const sourceOf = (run: unknown): string => Function.prototype.toString.call(run);

function signsIn(source: string, at: number): number {
  const name = /\(([^()]*)\)/.exec(source)?.[1]!.split(',')[at]?.trim() ?? '';
  if (!/^\w+$/.test(name)) return 0;
  const has = (pattern: string): boolean => new RegExp(pattern).test(source);
  // A fault that went to the callback would leave the caller without the result.
  const noResult = `[\\s;}]|(?:this|void|${name}|setImmediate|setTimeout|process|queueMicrotask)\\b`;
  if (has(`\\breturn\\b *(?!${noResult})`)) return 0;
  const isCalled = has(`\\b${name}(?:\\?\\.)?\\(|${DEFERS.source}\\s*${name}\\b`);
  const getsNull = has(`\\b${name}(?:\\?\\.)?\\s*[(,]\\s*null\\b`);
  return Number(getsNull) + Number(isCalled && DEFERS.test(source));
}

/** The arguments, with a callback that tells the ledger if it was still to come at a release. */
export function withWatchedCallback(call: Call, { state, lifetimes }: CallScope): unknown[] {
  let isFirst = true;
  const apply = (callback: AnyFunction, self: unknown, args: unknown[]): unknown => {
    if (isFirst && args[0] === null && !state.closed) lifetimes.checkLateAnswer(call);
    isFirst = false;
    return Reflect.apply(callback, self, args);
  };
  // A sync call's line must be taken while it is on the stack.
  call.evidence('in use');
  return call.args.with(
    call.args.length - 1,
    new Proxy(call.args.at(-1) as AnyFunction, { apply }),
  );
}

/** Gives a fault's error to the callback, in a later step. */
export function divertFault(
  { op, args, self }: Call,
  outcome: CallOutcome | undefined,
  { state }: CallScope,
): CallOutcome | undefined {
  if (outcome?.status !== 'rejected') return outcome;
  const run = keepContext(() => void (args.at(-1) as AnyFunction).call(self, outcome.reason));
  state.pacer.schedule({ kind: 'step', name: `${op.name} calls back`, run });
  return fulfilled(self);
}
