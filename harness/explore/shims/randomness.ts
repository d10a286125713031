/** Within a run, random numbers come from a generator that starts alike in every run. */
import crypto from 'node:crypto';
import { types } from 'node:util';
import type { Patches } from '../../support/patches.ts';
import { Random } from '../../support/random.ts';
import { type AnyFunction, isRecord } from '../../support/values.ts';
import { currentRun, type ShimmedRun } from './context.ts';
import { isOptional, REFUSED, shim } from './shim.ts';

/** Node's limits: for one request, for one of `getRandomValues`, and for `randomInt`'s range. */
const MOST_BYTES = 2 ** 31 - 1;
const MOST_WEB_BYTES = 65_536;
const WIDEST_RANGE = 2 ** 48 - 1;
/** The number of values that one draw of the generator can have. */
const DRAW_RANGE = 2 ** 32;

export function patchRandomness(patches: Patches): void {
  const { webcrypto } = crypto;
  patches.replace(
    Math,
    'random',
    shim(currentRun, (run) => run.random.float()),
  );
  patches.replace(crypto, 'randomUUID', shim(currentRun, randomUUID));
  patches.replace(webcrypto, 'randomUUID', shim(currentRun, uuid, { owner: webcrypto }));
  patches.replace(
    webcrypto,
    'getRandomValues',
    shim(currentRun, getRandomValues, { owner: webcrypto }),
  );
  patches.replace(crypto, 'randomFillSync', shim(currentRun, randomFillSync));
  patches.replace(crypto, 'randomFill', shim(currentRun, randomFill));
  patches.replace(crypto, 'randomBytes', shim(currentRun, randomBytes));
  patches.replace(crypto, 'randomInt', shim(currentRun, randomInt));
}

function fill<T extends Uint8Array>(run: ShimmedRun, bytes: T): T {
  for (let at = 0; at < bytes.length; at++) bytes[at] = run.random.below(256);
  return bytes;
}

const isUpTo = (value: unknown, most: number): value is number =>
  typeof value === 'number' && value >= 0 && value <= most;

/** The bytes that `randomFillSync` would fill, if it accepts this. The numbers count elements. */
function partOf(target: unknown, offset: unknown = 0, size?: unknown): Uint8Array | undefined {
  const view = types.isAnyArrayBuffer(target) ? new Uint8Array(target) : target;
  if (!ArrayBuffer.isView(view)) return undefined;
  const width = (view as Partial<Uint8Array>).BYTES_PER_ELEMENT ?? 1;
  if (!isUpTo(offset, Math.min(view.byteLength, MOST_BYTES) / width)) return undefined;
  const start = Math.trunc(offset * width);
  const room = view.byteLength - start;
  if (size !== undefined && !isUpTo(size, Math.min(room, MOST_BYTES) / width)) return undefined;
  const length = size === undefined ? room : Math.trunc(size * width);
  return new Uint8Array(view.buffer, view.byteOffset + start, length);
}

function randomFillSync(run: ShimmedRun, target: unknown, offset: unknown, size: unknown): unknown {
  const part = partOf(target, offset, size);
  if (part === undefined) return REFUSED;
  fill(run, part);
  return target;
}

function randomFill(run: ShimmedRun, target: unknown, ...rest: unknown[]): unknown {
  const at = rest.slice(0, 3).findIndex((it) => typeof it === 'function');
  const [offset, size] = rest.slice(0, at);
  const part =
    at < 0 || (at > 0 && offset === undefined) ? undefined : partOf(target, offset, size);
  // Given only an offset, Node works out the size from a `length`.
  if (part === undefined || (at === 1 && !types.isTypedArray(target))) return REFUSED;
  return callBack(run, fill(run, part), () => void (rest[at] as AnyFunction)(null, target));
}

function randomBytes(run: ShimmedRun, size: unknown, callback?: AnyFunction): unknown {
  if (!isUpTo(size, MOST_BYTES) || !isOptional(callback, 'function')) return REFUSED;
  const bytes = fill(run, Buffer.alloc(Math.trunc(size)));
  return callback ? callBack(run, bytes, () => void callback(null, bytes)) : bytes;
}

/** Node calls back at once when there was nothing to fill. */
function callBack(run: ShimmedRun, filled: Uint8Array, callback: () => void): void {
  if (filled.length === 0) callback();
  else run.queueImmediate(callback);
}

function getRandomValues(run: ShimmedRun, target: unknown): unknown {
  const holdsIntegers = types.isTypedArray(target) && !target[Symbol.toStringTag].includes('Float');
  if (!holdsIntegers || target.byteLength > MOST_WEB_BYTES) return REFUSED;
  fill(run, partOf(target)!);
  return target;
}

function randomInt(run: ShimmedRun, ...args: unknown[]): unknown {
  const hasMin = !isOptional(args[1], 'function');
  const [min, max, callback] = (hasMin ? args : [0, ...args]) as [number, number, AnyFunction?];
  if (!Number.isSafeInteger(min) || !Number.isSafeInteger(max)) return REFUSED;
  if (max <= min || max - min > WIDEST_RANGE || !isOptional(callback, 'function')) return REFUSED;
  const value = min + below(run, max - min);
  if (callback === undefined) return value;
  run.queueImmediate(() => void callback(undefined, value));
  return undefined;
}

/** A wide range gets its low bits from a hash of the draw, so that it too takes only one. */
function below(run: ShimmedRun, range: number): number {
  if (range <= DRAW_RANGE) return run.random.below(range);
  const high = run.random.below(DRAW_RANGE);
  const fraction = (high + new Random(high).float()) / DRAW_RANGE;
  return Math.min(Math.floor(fraction * range), range - 1);
}

function randomUUID(run: ShimmedRun, options: unknown = {}): unknown {
  const isValid = isRecord(options) && isOptional(options['disableEntropyCache'], 'boolean');
  return isValid ? uuid(run) : REFUSED;
}

function uuid(run: ShimmedRun): string {
  const raw = fill(run, Buffer.alloc(16));
  raw[6] = 0x40 | (raw[6]! & 0x0f);
  raw[8] = 0x80 | (raw[8]! & 0x3f);
  return raw.toString('hex').replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}
