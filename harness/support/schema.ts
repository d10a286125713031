/**
 * Checks on what users pass to the kit, and on the files that it reads. A shape describes a value;
 * `checkValue` and `checkArgument` hold a value to one, and name the part that does not fit.
 */
import { inspect } from 'node:util';
import { UsageError } from './errors.ts';
import { clip, listOf, printable } from './text.ts';
import { isRecord } from './values.ts';

/** Returns the value if it fits. Arrays and records are returned as copies. */
export type Shape<T> = (value: unknown) => T;

const SHOWN_WIDTH = 60;

function shown(value: unknown): string {
  const text = inspect(value, { depth: 1, breakLength: Infinity, maxArrayLength: 4 });
  return printable(clip(text, SHOWN_WIDTH));
}

/** The error for a mistake in a call to the kit itself, or in a file. */
export function wrongValue(where: string, wanted: string, value: unknown): UsageError {
  const given = value === undefined ? 'missing' : shown(value);
  return new UsageError(`${where} is ${given}, but must be ${wanted}.`);
}

/** The error for a mistake in a call to a backend's API, which throws as a library would. */
export function wrongArgument(where: string, wanted: string, value: unknown): TypeError {
  return new TypeError(`${where} must be ${wanted}, but is ${shown(value)}.`);
}

/** What a shape throws. It gains its path on the way out, so a value that fits costs no text. */
class Mismatch extends Error {
  path = '';
  readonly toError: (where: string, isArgument: boolean) => Error;

  constructor(toError: Mismatch['toError']) {
    super();
    this.toError = toError;
  }
}

function within(key: string | number, error: unknown): unknown {
  const step = typeof key === 'number' ? `[${key}]` : `.${key}`;
  if (error instanceof Mismatch) error.path = step + error.path;
  return error;
}

function named(where: string, error: unknown, isArgument: boolean): unknown {
  if (!(error instanceof Mismatch)) return error;
  const name = (where + error.path).replace(':.', ': ').replaceAll(/^\.|:$/g, '');
  return error.toError(name || 'The top level', isArgument);
}

/** Throws a `UsageError`. `where` names the value (`plan`) or a call (`start:`); '' is a whole file. */
export function checkValue<T>(where: string, value: unknown, fits: Shape<T>): T {
  try {
    return fits(value);
  } catch (error) {
    throw named(where, error, false);
  }
}

/** Like `checkValue`, but throws a `TypeError`, or a `RangeError` for an array that is too long. */
export function checkArgument<T>(where: string, value: unknown, fits: Shape<T>): T {
  try {
    return fits(value);
  } catch (error) {
    throw named(where, error, true);
  }
}

/** `wanted` completes the sentence "it must be …". */
export function shape<T>(wanted: string, accepts: (value: unknown) => boolean): Shape<T> {
  return (value) => {
    if (accepts(value)) return value as T;
    throw new Mismatch((where, isArgument) =>
      (isArgument ? wrongArgument : wrongValue)(where, wanted, value),
    );
  };
}

export function optional<T>(fits: Shape<T>): Shape<T | undefined> {
  return (value) => (value === undefined ? undefined : fits(value));
}

export function oneOf<const T>(choices: readonly T[]): Shape<T> {
  const wanted = `one of ${listOf(choices.map((choice) => inspect(choice)))}`;
  return shape(wanted, (it) => choices.includes(it as T));
}

export function integerFrom(least: number, most = Infinity): Shape<number> {
  return shape(
    `an integer from ${least} ${most === Infinity ? 'up' : `to ${most}`}`,
    (it) => Number.isSafeInteger(it) && (it as number) >= least && (it as number) <= most,
  );
}

export const OBJECT: Shape<Record<string, unknown>> = shape('an object', isRecord);
export const STRING: Shape<string> = shape('a string', (it) => typeof it === 'string');
export const BOOLEAN: Shape<boolean> = shape(
  'true or false, without quotes',
  (it) => typeof it === 'boolean',
);

export function arrayOf<T>(item: Shape<T>, { least = 0, most = Infinity } = {}): Shape<T[]> {
  const array = shape<unknown[]>(
    least > 0 ? `an array of at least ${least}` : 'an array',
    (it) => Array.isArray(it) && it.length >= least,
  );
  return (value) => {
    const given = array(value);
    if (given.length > most) {
      throw new Mismatch((where, isArgument) => {
        const message = `${where} has ${given.length} entries; the limit is ${most}.`;
        return isArgument ? new RangeError(message) : new UsageError(message);
      });
    }
    const items: T[] = [];
    try {
      for (const each of given) items.push(item(each));
    } catch (error) {
      throw within(items.length, error);
    }
    return items;
  };
}

/** An object with these fields. Any other is refused, since it may be a typing error, or dropped. */
export function record<T>(
  fields: { readonly [Name in keyof Required<T>]: Shape<T[Name]> },
  others: 'refuse' | 'drop' = 'refuse',
): Shape<T> {
  const shapes = Object.entries<Shape<unknown>>(fields);
  return (value) => {
    const given = OBJECT(value);
    for (const key of others === 'refuse' ? Object.keys(given) : []) {
      if (Object.hasOwn(fields, key) || given[key] === undefined) continue;
      throw new Mismatch((where, isArgument) => {
        const message = noField(where, key, Object.keys(fields));
        return isArgument ? new TypeError(message) : new UsageError(message);
      });
    }
    const copy: Record<string, unknown> = {};
    for (const [name, fits] of shapes) {
      try {
        const field = fits(given[name]);
        if (field !== undefined) copy[name] = field;
      } catch (error) {
        throw within(name, error);
      }
    }
    return copy as T;
  };
}

function noField(where: string, key: string, known: readonly string[]): string {
  return `${where} has no field "${printable(clip(key, SHOWN_WIDTH))}". It has: ${listOf(known)}.`;
}

/** Requires an object, and with `known` that it has no other fields. */
export function checkFields(where: string, value: unknown, known?: readonly string[]): void {
  if (typeof value !== 'object' || value === null) {
    throw new UsageError(`${where} must be an object, not ${shown(value)}.`);
  }
  const unknown = known && Object.keys(value).find((key) => !known.includes(key));
  if (unknown !== undefined) throw new UsageError(noField(where, unknown, known!));
}

/** The value may be left out. */
export function checkChoice(where: string, value: unknown, choices: readonly unknown[]): void {
  if (value !== undefined && !choices.includes(value)) checkValue(where, value, oneOf(choices));
}

/** The value may be left out. */
export function checkInteger(where: string, value: unknown, least: number): void {
  if (value !== undefined) checkValue(where, value, integerFrom(least));
}

export function checkFunction(where: string, value: unknown): void {
  if (typeof value === 'function') return;
  throw new UsageError(`${where} must be a function, not ${shown(value)}.`);
}
