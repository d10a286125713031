/** Decides whether `mayReject` covers the error that ended an actor. */
import { types } from 'node:util';
import { UsageError } from '../../support/errors.ts';
import { type AnyFunction, isObject, isThenable } from '../../support/values.ts';
import { InjectedFault, isInjected, RigFailure } from '../errors.ts';
import { isConstructor } from '../seam/members.ts';

type ErrorClass = abstract new (...args: never[]) => unknown;

/** A class of error, a pattern for its message, or a function that accepts it. */
// oxlint-disable-next-line typescript/no-explicit-any -- a predicate may declare the error's type
export type Rejection = ErrorClass | RegExp | ((error: any) => unknown);

/** The language's own classes, in any realm. They say nothing of where an error came from. */
const BROAD_CLASS =
  /^(?:Object|(?:Aggregate|Eval|Range|Reference|Suppressed|Syntax|Type|URI)?Error)$/;
const ASSERTION_CLASS = /^(?:AssertionError|JestAssertionError|JestExtendError)$/;
/** The failures that Vitest throws as a plain `Error` or `TypeError`. */
const ASSERTION_TEXT =
  /^(?:Snapshot .* mismatched|Invalid Chai property: |(?:actual|expected) value must be |Timed out in wait(?:For|Until)!)/;
const CAUSE_LIMIT = 1000;

export function checkRejections(mayReject: unknown): readonly Rejection[] {
  const fits = (entry: unknown): boolean => typeof entry === 'function' || types.isRegExp(entry);
  if (Array.isArray(mayReject) && mayReject.every(fits)) return mayReject as Rejection[];
  throw new UsageError('mayReject must be an array of error classes, RegExps and predicates.');
}

export function isCovered(error: unknown, mayReject: readonly Rejection[]): boolean {
  if (mayReject.length === 0) return false;
  if (mayReject.some((entry) => !isBroad(entry) && isInstance(error, entry))) return true;
  const causes = withCauses(error);
  if (causes.some(isVerdict)) return false;
  return mayReject.some((entry) => {
    if (types.isRegExp(entry)) return textOf(error).search(entry) >= 0;
    if (entry === InjectedFault) return causes.some(isInjected);
    if (isBroad(entry)) return isInstance(error, entry) || classNames(error).includes(entry.name);
    return accepts(entry as AnyFunction, error);
  });
}

function isBroad(entry: Rejection): boolean {
  return (
    typeof entry === 'function' &&
    BROAD_CLASS.test(entry.name) &&
    Function.prototype.toString.call(entry).includes('[native code]')
  );
}

function isInstance(error: unknown, entry: Rejection): boolean {
  try {
    return error instanceof (entry as ErrorClass);
  } catch {
    // Only what could be a class has a prototype to look for.
    return false;
  }
}

/**
 * A plain `function` may be a predicate or an old-style class. So it gets a `this` that a class can
 * fill in harmlessly, and an instance of its own is not taken for a yes.
 */
function accepts(entry: AnyFunction, error: unknown): boolean {
  const prototype = entry.prototype as object | undefined;
  if (isConstructor(entry) || classNames(prototype).includes('Error')) return false;
  try {
    const answer: unknown = entry.call(prototype && Object.create(prototype), error);
    return Boolean(answer) && !isThenable(answer) && !isInstance(answer, entry);
  } catch {
    // A predicate that cannot read this error was not written for it.
    return false;
  }
}

/** A failed assertion of any library, or the kit's own word on the test. */
function isVerdict(error: unknown): boolean {
  if (!isObject(error)) return false;
  return (
    error instanceof UsageError ||
    error instanceof RigFailure ||
    'matcherResult' in error ||
    ASSERTION_TEXT.test(textOf(error)) ||
    [String(Reflect.get(error, 'name')), ...classNames(error)].some((it) =>
      ASSERTION_CLASS.test(it),
    )
  );
}

function classNames(value: unknown): string[] {
  const prototype = isObject(value) ? Reflect.getPrototypeOf(value) : null;
  return prototype === null ? [] : [prototype.constructor?.name, ...classNames(prototype)];
}

function textOf(error: unknown): string {
  const message: unknown = isObject(error) ? Reflect.get(error, 'message') : String(error);
  return typeof message === 'string' ? message : '';
}

/** The error and all that it wraps, as a cause or in an `AggregateError` or a `SuppressedError`. */
function withCauses(error: unknown): unknown[] {
  const all = new Set([error]);
  for (const it of all) {
    if (!isObject(it) || all.size > CAUSE_LIMIT) continue;
    const { cause, errors, error: last, suppressed } = it as Record<string, unknown>;
    for (const inner of [cause, errors, last, suppressed].flat()) all.add(inner);
  }
  return [...all];
}
