/** Checks of the API's arguments. Both sides get them, so bad input reads the same on each. */
import { inspect, types } from 'node:util';
import type { XferDesc, XferOp, XferOptions } from './api.ts';

const LIST_LIMIT = 2 ** 20;
/** Each range of such a list is compared with every registration. */
export const REGISTRATION_LIST_LIMIT = 4096;
const MESSAGE_BYTES_LIMIT = 16 * 2 ** 20;

const encoder = new TextEncoder();

function checkLimit(what: string, count: number, unit: string, limit: number): void {
  if (count > limit) throw new RangeError(`${what} has ${count} ${unit}; the limit is ${limit}.`);
}

export function refuse(what: string, expected: string, value: unknown): never {
  const got = inspect(value, { depth: 1, breakLength: Infinity, maxArrayLength: 4 });
  throw new TypeError(`${what} must be ${expected}, but is ${got}.`);
}

function checkEach<T>(
  what: string,
  list: readonly T[],
  expected: string,
  accepts: (item: unknown) => boolean,
): readonly T[] {
  if (!Array.isArray(list)) refuse(what, 'an array', list);
  checkLimit(what, list.length, 'entries', LIST_LIMIT);
  const bad = list.findIndex((item) => !accepts(item));
  return bad < 0 ? list : refuse(`${what}[${bad}]`, expected, list[bad]);
}

/** C strings end at a NUL, and UTF-8 has no lone surrogates. */
export function checkName(what: string, name: string): string {
  const valid = typeof name === 'string' && !name.includes('\0') && !/\p{Surrogate}/u.test(name);
  return valid ? name : refuse(what, 'a well-formed string without NUL', name);
}

export function isSize(value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}

export function isDesc(value: unknown): value is XferDesc {
  const desc = value as Partial<XferDesc> | null | undefined;
  return isSize(desc?.addr) && isSize(desc.len);
}

export function checkDescs(what: string, descs: readonly XferDesc[]): readonly XferDesc[] {
  return checkEach(what, descs, '{ addr, len } in whole numbers, as from registerMem', isDesc);
}

export function checkRegistrationCount(what: string, list: readonly unknown[]): void {
  checkLimit(what, list.length, 'entries', REGISTRATION_LIST_LIMIT);
}

export function checkIndices(what: string, indices: readonly number[]): readonly number[] {
  return checkEach(what, indices, 'an integer', Number.isSafeInteger);
}

export function checkBuffers<Item>(
  what: string,
  buffers: readonly Item[],
  isVram: (item: unknown) => boolean,
): readonly Item[] {
  const expected = 'a Uint8Array that is neither empty nor detached, or a range from allocVram';
  return checkEach(what, buffers, expected, (it) =>
    types.isUint8Array(it) ? it.length > 0 : isVram(it) && (it as XferDesc).len > 0,
  );
}

export function checkBytes(what: string, bytes: Uint8Array): Uint8Array {
  return types.isUint8Array(bytes) ? bytes : refuse(what, 'a Uint8Array', bytes);
}

export function checkOp(what: string, op: XferOp): XferOp {
  return op === 'read' || op === 'write' ? op : refuse(what, "'read' or 'write'", op);
}

export function checkMessage(what: string, message: string | Uint8Array): Uint8Array {
  const bytes = typeof message === 'string' ? encoder.encode(message) : message;
  if (!types.isUint8Array(bytes)) refuse(what, 'a string or a Uint8Array', message);
  checkLimit(what, bytes.length, 'bytes', MESSAGE_BYTES_LIMIT);
  return bytes;
}

export function checkNotif(what: string, options: XferOptions | undefined): Uint8Array | undefined {
  if (options === undefined) return undefined;
  const isObject = typeof options === 'object' && options !== null;
  if (!isObject || Object.keys(options).some((key) => key !== 'notif')) {
    refuse(what, '{ notif }', options);
  }
  return options.notif === undefined ? undefined : checkMessage(`${what}.notif`, options.notif);
}
