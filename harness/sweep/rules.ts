/** Checks on JSON values, whose messages name the field as a path: `decoys[1].argv[0]`. */
import { inspect } from 'node:util';
import { UsageError } from '../core/errors.ts';
import { listOf } from '../core/usage.ts';
import { clip, printable } from '../report/text.ts';

export interface Rule {
  (field: string, value: unknown): void;
  readonly isRequired?: boolean;
}

const SHOWN_WIDTH = 60;

export function refuse(field: string, value: unknown, wanted: string): never {
  const shown = clip(inspect(value, { depth: 0, breakLength: Infinity }), SHOWN_WIDTH);
  throw new UsageError(printable(`${field} is ${shown}, but must be ${wanted}.`));
}

export function required(rule: Rule): Rule {
  return Object.assign((field: string, value: unknown) => rule(field, value), { isRequired: true });
}

export const flag: Rule = (field, value) => {
  if (typeof value !== 'boolean') refuse(field, value, 'true or false, without quotes');
};

export const text: Rule = (field, value) => {
  if (typeof value !== 'string') refuse(field, value, 'a string');
  if (value.includes('\0')) refuse(field, value, 'free of NUL characters');
};

export function integer(least: number, most: number): Rule {
  return (field, value) => {
    if (Number.isInteger(value) && (value as number) >= least && (value as number) <= most) return;
    refuse(field, value, `an integer from ${least} to ${most}`);
  };
}

export function list(item: Rule, least = 0, most = Infinity): Rule {
  return (field, value) => {
    if (!Array.isArray(value)) refuse(field, value, 'an array');
    if (value.length < least) refuse(field, value, `an array of at least ${least}`);
    if (value.length > most) {
      throw new UsageError(`${field} has ${value.length} entries, but the limit is ${most}.`);
    }
    for (const [index, each] of value.entries()) item(`${field}[${index}]`, each);
  };
}

function entriesOf(field: string, value: unknown): [string, unknown][] {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) {
    refuse(field, value, 'an object');
  }
  return Object.entries(value).filter(([, each]) => each !== undefined);
}

export const variables: Rule = (field, value) => {
  for (const [name, each] of entriesOf(field, value)) {
    if (!/^[^=\0]+$/.test(name)) refuse(`A name in ${field}`, name, 'free of = and not empty');
    text(`${field}.${name}`, each);
  }
};

/** `field` is empty for the whole document. */
export function checkRecord(
  field: string,
  value: unknown,
  rules: Readonly<Record<string, Rule>>,
): unknown {
  const given = new Map(entriesOf(field || 'The scenario', value));
  const within = (key: string): string => (field ? `${field}.${key}` : key);
  // First, since a newer format is likely to have other fields too.
  if (given.has('version')) rules['version']?.(within('version'), given.get('version'));
  const unknown = [...given.keys()].find((key) => !Object.hasOwn(rules, key));
  if (unknown !== undefined) {
    const shown = printable(within(clip(unknown, SHOWN_WIDTH)));
    throw new UsageError(`${shown} is no field. The fields are: ${listOf(Object.keys(rules))}.`);
  }
  for (const [key, rule] of Object.entries(rules)) {
    if (given.has(key)) rule(within(key), given.get(key));
    else if (rule.isRequired) throw new UsageError(`${within(key)} is missing.`);
  }
  return value;
}

export function record(rules: Readonly<Record<string, Rule>>): Rule {
  return (field, value) => checkRecord(field, value, rules);
}
