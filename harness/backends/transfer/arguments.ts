/** Checks of the API's arguments. Both sides get them, so bad input reads the same on each. */
import { types } from 'node:util';
import {
  arrayOf,
  checkArgument,
  isRecord,
  UsageError,
  shape,
  type Shape,
  wrongArgument,
} from '../../backend.ts';
import type { XferDesc, XferIndices, XferOp } from './api.ts';

export const LIST_LIMIT = 2 ** 20;
export const REGISTRATION_LIST_LIMIT = 4096;
export const PACKED_REGISTRATION_LIMIT = 2 ** 17;
const MESSAGE_BYTES_LIMIT = 16 * 2 ** 20;

const encoder = new TextEncoder();

export function checkLimit(what: string, count: number, unit: string, limit: number): void {
  if (count > limit) throw new RangeError(`${what} has ${count} ${unit}; the limit is ${limit}.`);
}

export function refuse(what: string, expected: string, value: unknown): never {
  throw wrongArgument(what, expected, value);
}

function list<T>(wanted: string, accepts: (item: unknown) => boolean): Shape<T[]> {
  return arrayOf(shape<T>(wanted, accepts), { most: LIST_LIMIT });
}

const DESCS = list<XferDesc>('{ addr, len } in whole numbers, as from registerMem', isDesc);
const INDICES = list<number>('an integer', Number.isSafeInteger);
const NAMES = list<string>('a string', (it) => typeof it === 'string');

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
  return checkArgument(what, descs, DESCS);
}

export function checkIndices(what: string, indices: XferIndices): Float64Array {
  const isPacked = types.isInt32Array(indices) || types.isUint32Array(indices);
  if (isPacked) checkLimit(what, indices.length, 'entries', LIST_LIMIT);
  return new Float64Array(isPacked ? indices : checkArgument(what, indices, INDICES));
}

export function checkNames(what: string, names: readonly string[]): string[] {
  return checkArgument(what, names, NAMES).map((name, at) => checkName(`${what}[${at}]`, name));
}

export function checkParams(what: string, params: unknown): Record<string, string> {
  if (params === undefined) return {};
  if (!isRecord(params)) refuse(what, 'an object of strings', params);
  return Object.fromEntries(
    Object.entries(params).map(([key, value]) => [
      checkName(`A key of ${what}`, key),
      checkName(`${what}.${key}`, value as string),
    ]),
  );
}

/** `isVram` is absent if the memory is another's, which is then registered as bare ranges. */
export function checkBuffers<Item>(
  what: string,
  buffers: readonly Item[],
  isVram: ((desc: XferDesc) => boolean) | undefined,
): readonly Item[] {
  const isOwn = (it: unknown): boolean => {
    if (types.isUint8Array(it)) return it.length > 0;
    if (!isDesc(it)) return false;
    // Other types are judged when the list is read.
    const isMemory = [undefined, 'DRAM', 'VRAM'].includes(it.memType);
    return !isMemory || (it.memType !== 'DRAM' && it.len > 0 && isVram!(it));
  };
  const fits = isVram
    ? list<Item>(
        'a Uint8Array that is neither empty nor detached, a range from allocVram, or a range of a file',
        isOwn,
      )
    : list<Item>('{ addr, len } in whole numbers', isDesc);
  const items = checkArgument(what, buffers, fits);
  checkLimit(what, items.length, 'entries', REGISTRATION_LIST_LIMIT);
  if (items.some((it) => /^r[ow](,\w+)*:/.test(String((it as { metaInfo?: string }).metaInfo)))) {
    throw new UsageError(
      `${what}: a file cannot be registered by its path in metaInfo. Open it, and give its descriptor as devId.`,
    );
  }
  return items;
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

interface CheckedOptions {
  readonly notif?: Uint8Array | undefined;
  readonly backends?: string[] | undefined;
  readonly devId?: unknown;
  readonly telemetry?: boolean | undefined;
  readonly includeConnInfo?: boolean | undefined;
}

const NO_OPTIONS: CheckedOptions = {};

/** Each key has one meaning throughout the API. */
export function checkOptions(
  op: string,
  options: unknown,
  keys: readonly (keyof CheckedOptions)[],
): CheckedOptions {
  if (options === undefined) return NO_OPTIONS;
  const what = `${op}: options`;
  const isObject = typeof options === 'object' && options !== null;
  if (!isObject || Object.keys(options).some((key) => !keys.includes(key as never))) {
    const each = keys.map((key) => `{ ${key} }`).join(', ');
    refuse(what, keys.length > 1 ? `${each} or both` : each, options);
  }
  const { notif, backends, devId, telemetry, includeConnInfo } = options as CheckedOptions;
  const flag = (key: string, value: boolean | undefined): boolean | undefined =>
    value === undefined || typeof value === 'boolean'
      ? value
      : refuse(`${what}.${key}`, 'true or false', value);
  return {
    notif: notif === undefined ? undefined : checkMessage(`${what}.notif`, notif),
    backends: backends === undefined ? undefined : checkNames(`${what}.backends`, backends),
    devId,
    telemetry: flag('telemetry', telemetry),
    includeConnInfo: flag('includeConnInfo', includeConnInfo),
  };
}
