/** Checks and copies the arguments. Both sides get the copies, so bad input reads the same on each. */
import { inspect } from 'node:util';
import {
  checkArgument,
  checkChoice,
  checkFields,
  checkValue,
  integerFrom,
  isRecord,
  messageOf,
  OBJECT,
  optional,
  record,
  type Shape,
  shape,
  UsageError,
  wrongArgument,
} from '../../backend.ts';
import type { Deadlines, ScriptedReply, SessionPlan, SessionRequest } from './api.ts';
import { type CheckedReply, DEFAULT_DEADLINES } from './engine.ts';

/** Node fires a longer timer at once. */
const LONGEST_DEADLINE_MS = 2 ** 31 - 1;

export { isRecord };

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

const TEXT = shape<string>('a string that is not blank', isText);

const PLAN = record<Record<keyof SessionPlan, unknown>>({
  agentName: TEXT,
  runtimeId: optional(TEXT),
  config: optional(OBJECT),
  baseDir: optional(shape('a path', isSystemText)),
  command: optional(shape('a command line, or a program and its arguments', isCommand)),
});

const REQUEST = record<Record<keyof SessionRequest, unknown>>({
  input: shape('a JSON value', (it) => it !== undefined),
  context: optional(OBJECT),
  extensions: optional(OBJECT),
});

/** The value as a host would read it. */
function throughJson(what: string, value: unknown): unknown {
  try {
    return JSON.parse(JSON.stringify(value) ?? 'null');
  } catch (cause) {
    throw new TypeError(`${what} cannot be written as JSON: ${messageOf(cause)}`, { cause });
  }
}

function copyOf<T>(what: string, value: T, fits: Shape<unknown>): T {
  const copy = throughJson(`The ${what}`, value);
  if (!isRecord(copy)) throw wrongArgument(`The ${what}`, 'an object', value);
  checkArgument(what, copy, fits);
  return copy as T;
}

function freezeDeeply<T>(value: T): T {
  if (typeof value === 'object' && value !== null) Object.values(value).forEach(freezeDeeply);
  return Object.freeze(value);
}

export function checkPlan(plan: SessionPlan): SessionPlan {
  return freezeDeeply(copyOf('plan', plan, PLAN));
}

export function checkRequest(request: SessionRequest): SessionRequest {
  return copyOf('request', request, REQUEST);
}

export function checkId(id: string): string {
  if (isText(id)) return id;
  throw new UsageError(`alias needs two runtime ids, and ${inspect(id)} is none.`);
}

export function checkReply(reply: ScriptedReply): CheckedReply {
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
    const least = name === 'graceMs' ? 0 : 1;
    checkValue(`setDeadlines: ${name}`, limitMs, integerFrom(least, LONGEST_DEADLINE_MS));
  }
  return { ...current, ...Object.fromEntries(given) };
}
