/** Checks and copies the arguments. Both sides get the copies, so bad input reads the same on each. */
import { inspect } from 'node:util';
import { messageOf, UsageError } from '../../core/errors.ts';
import { checkChoice, checkFields, checkInteger, listOf } from '../../core/usage.ts';
import type { Deadlines, ScriptedReply, SessionPlan, SessionRequest } from './api.ts';
import { DEFAULT_DEADLINES, type Reply } from './driver.ts';

/** Node fires a longer timer at once. */
const LONGEST_DEADLINE_MS = 2 ** 31 - 1;

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function isText(value: unknown): value is string {
  return typeof value === 'string' && value.trim() !== '';
}

/** The kernel ends a string at a NUL. */
function isSystemText(value: unknown): boolean {
  return isText(value) && !value.includes('\0');
}

function isCommand(value: unknown): boolean {
  if (!Array.isArray(value)) return isSystemText(value);
  return isText(value[0]) && value.every((it) => typeof it === 'string' && !it.includes('\0'));
}

interface Field {
  readonly expected: string;
  readonly required?: boolean;
  accepts(value: unknown): boolean;
}

const TEXT: Field = { expected: 'a string that is not blank', accepts: isText };
const OBJECT: Field = { expected: 'an object', accepts: isRecord };

const PLAN_FIELDS: Record<keyof SessionPlan, Field> = {
  agentName: { ...TEXT, required: true },
  runtimeId: TEXT,
  config: OBJECT,
  baseDir: { expected: 'a path', accepts: isSystemText },
  command: { expected: 'a command line, or a program and its arguments', accepts: isCommand },
};

const REQUEST_FIELDS: Record<keyof SessionRequest, Field> = {
  input: { expected: 'a JSON value', accepts: (it) => it !== undefined, required: true },
  context: OBJECT,
  extensions: OBJECT,
};

function refuse(what: string, expected: string, value: unknown): never {
  const got = inspect(value, { depth: 1, breakLength: Infinity, maxStringLength: 60 });
  throw new TypeError(`${what} must be ${expected}, but is ${got}.`);
}

/** The value as a host would read it. */
function throughJson(what: string, value: unknown): unknown {
  try {
    return JSON.parse(JSON.stringify(value) ?? 'null');
  } catch (cause) {
    throw new TypeError(`${what} cannot be written as JSON: ${messageOf(cause)}`, { cause });
  }
}

function copyOf<T>(what: string, value: T, fields: Record<keyof T, Field>): T {
  const copy = throughJson(`The ${what}`, value);
  if (!isRecord(copy)) refuse(`The ${what}`, 'an object', value);
  const unknown = Object.keys(copy).find((key) => !Object.hasOwn(fields, key));
  if (unknown !== undefined) {
    const known = listOf(Object.keys(fields));
    throw new TypeError(`A ${what} has no field ${JSON.stringify(unknown)}. It has: ${known}.`);
  }
  for (const name in fields) {
    const field = fields[name];
    if ((copy[name] === undefined && !field.required) || field.accepts(copy[name])) continue;
    refuse(`${what}.${name}`, field.expected, value[name]);
  }
  return copy as T;
}

function freezeDeeply<T>(value: T): T {
  if (typeof value === 'object' && value !== null) Object.values(value).forEach(freezeDeeply);
  return Object.freeze(value);
}

export function checkPlan(plan: SessionPlan): SessionPlan {
  return freezeDeeply(copyOf('plan', plan, PLAN_FIELDS));
}

export function checkRequest(request: SessionRequest): SessionRequest {
  return copyOf('request', request, REQUEST_FIELDS);
}

export function checkId(id: string): string {
  if (isText(id)) return id;
  throw new UsageError(`alias needs two runtime ids, and ${inspect(id)} is none.`);
}

export function checkReply(reply: ScriptedReply): Reply {
  if (typeof reply === 'string') return { text: reply };
  const where = 'A scripted reply';
  checkFields(where, reply);
  if ('throws' in reply) {
    checkFields(`${where} with \`throws\``, reply, ['throws']);
    return { throws: messageOf(reply.throws) };
  }
  if ('error' in reply) {
    checkFields(`${where} with \`error\``, reply, ['error']);
    checkFields(`${where}'s error`, reply.error, ['code', 'message', 'retryable']);
    const { code, message, retryable = false } = reply.error;
    checkChoice(`${where}'s error.retryable`, retryable, [true, false]);
    if (!isText(code) || !isText(message)) {
      throw new UsageError(`${where}'s error needs a \`code\` and a \`message\`.`);
    }
    return { result: { status: 'failed', output: null, error: { code, message, retryable } } };
  }
  if (!('output' in reply)) {
    throw new UsageError(`${where} is a string, or has \`output\`, \`error\` or \`throws\`.`);
  }
  checkFields(`${where} with \`output\``, reply, ['output', 'status']);
  checkChoice(`${where}'s status`, reply.status, ['succeeded', 'cancelled']);
  const output = throughJson(`${where}'s output`, reply.output);
  return { result: { status: reply.status ?? 'succeeded', output } };
}

export function mergeDeadlines(current: Deadlines, changes: Partial<Deadlines>): Deadlines {
  checkFields('The argument of setDeadlines', changes, Object.keys(DEFAULT_DEADLINES));
  const given = Object.entries(changes).filter(([, limitMs]) => limitMs !== undefined);
  for (const [name, limitMs] of given) {
    checkInteger(`setDeadlines: ${name}`, limitMs, name === 'graceMs' ? 0 : 1);
    if (limitMs <= LONGEST_DEADLINE_MS) continue;
    throw new UsageError(`setDeadlines: ${name} may be at most ${LONGEST_DEADLINE_MS}.`);
  }
  return { ...current, ...Object.fromEntries(given) };
}
