/** Checks on what users pass to the kit. A mistyped option would otherwise be silently ignored. */
import { inspect } from 'node:util';
import { UsageError } from './errors.ts';

export function listOf(names: Iterable<string>): string {
  return [...names].join(', ') || 'none';
}

/** Requires an object, and with `known` that it has no other fields. */
export function checkFields(where: string, value: unknown, known?: readonly string[]): void {
  if (typeof value !== 'object' || value === null) {
    throw new UsageError(`${where} must be an object, not ${inspect(value)}.`);
  }
  const unknown = known && Object.keys(value).find((key) => !known.includes(key));
  if (unknown !== undefined) {
    throw new UsageError(`${where} has no field "${unknown}". It has: ${listOf(known ?? [])}.`);
  }
}

export function checkChoice(where: string, value: unknown, choices: readonly unknown[]): void {
  if (value === undefined || choices.includes(value)) return;
  const allowed = listOf(choices.map((choice) => inspect(choice)));
  throw new UsageError(`${where} is ${inspect(value)}, but must be one of ${allowed}.`);
}

export function checkInteger(where: string, value: unknown, least: number): void {
  if (value === undefined || (Number.isSafeInteger(value) && (value as number) >= least)) return;
  throw new UsageError(`${where} is ${inspect(value)}, but must be an integer from ${least} up.`);
}

export function checkFunction(where: string, value: unknown): void {
  if (typeof value === 'function') return;
  throw new UsageError(`${where} must be a function, not ${inspect(value, { depth: 0 })}.`);
}
