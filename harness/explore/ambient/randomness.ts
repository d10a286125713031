/** Within a run, random numbers come from a generator that starts alike in every run. */
import crypto from 'node:crypto';
import type { AnyFunction } from '../../core/declaration.ts';
import type { Patches } from '../../core/patches.ts';
import type { AmbientRun } from './current.ts';
import { runNow, shim } from './timers.ts';

export function patchRandomness(patches: Patches): void {
  patches.replace(
    Math,
    'random',
    shim(runNow, (run) => run.random.float()),
  );
  patches.replace(crypto, 'randomUUID', shim(runNow, uuid));
  patches.replace(crypto.webcrypto, 'randomUUID', shim(runNow, uuid));
  patches.replace(crypto.webcrypto, 'getRandomValues', shim(runNow, fill));
  patches.replace(crypto, 'randomFillSync', shim(runNow, fill));
  patches.replace(crypto, 'randomBytes', shim(runNow, orCallback(bytes)));
  patches.replace(crypto, 'randomInt', shim(runNow, orCallback(integer)));
}

/** `offset` and `size` count elements, as in `randomFillSync`. */
function fill<T extends ArrayBufferView | ArrayBuffer>(
  run: AmbientRun,
  target: T,
  offset = 0,
  size?: number,
): T {
  const view: ArrayBufferView = ArrayBuffer.isView(target) ? target : new Uint8Array(target);
  const width = (view as Partial<Uint8Array>).BYTES_PER_ELEMENT ?? 1;
  const all = new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
  const part = all.subarray(
    offset * width,
    size === undefined ? undefined : (offset + size) * width,
  );
  for (let at = 0; at < part.length; at++) part[at] = run.random.below(256);
  return target;
}

function bytes(run: AmbientRun, size: number): Buffer {
  return fill(run, Buffer.alloc(size));
}

function integer(run: AmbientRun, first: number, second?: number): number {
  return second === undefined ? run.random.below(first) : first + run.random.below(second - first);
}

function uuid(run: AmbientRun): string {
  const raw = bytes(run, 16);
  raw[6] = 0x40 | (raw[6]! & 0x0f);
  raw[8] = 0x80 | (raw[8]! & 0x3f);
  return raw.toString('hex').replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

function orCallback(make: AnyFunction): (run: AmbientRun, ...args: unknown[]) => unknown {
  return (run, ...args) => {
    const callback = typeof args.at(-1) === 'function' ? (args.pop() as AnyFunction) : undefined;
    const value: unknown = make(run, ...args);
    if (callback === undefined) return value;
    run.queueImmediate(() => void callback(null, value));
    return undefined;
  };
}
