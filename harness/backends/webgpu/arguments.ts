/** WebIDL's conversions. What does not convert is a `TypeError`, and no error on the device. */
import { types } from 'node:util';
import { UsageError } from '../../backend.ts';
import { classNameOf, type Kind } from './interfaces.ts';
import { type GpuPeer, peerOf } from './peer.ts';

/** Without a `fallback`, the value is required. */
export function sizeOf(what: string, value: unknown, fallback?: number): number {
  if (value === undefined && fallback !== undefined) return fallback;
  const size = typeof value === 'bigint' ? NaN : Math.trunc(Number(value));
  if (size >= 0 && size <= Number.MAX_SAFE_INTEGER) return size + 0;
  throw new TypeError(`${what} must be a number from 0 to 2^53 - 1, and is ${String(value)}.`);
}

export function required<T>(what: string, value: T | undefined): T {
  if (value !== undefined && value !== null) return value;
  throw new TypeError(`${what} is required.`);
}

export function labelOf(descriptor: unknown): string {
  const { label = '' } = (descriptor ?? {}) as { label?: string | number };
  return String(label);
}

/** The peer of an argument for a method of `self`. */
export function peerFor(self: GpuPeer, value: unknown, kind: Kind): GpuPeer {
  const peer = peerOf(value);
  if (peer?.kind !== kind) {
    const given = peer ? `a ${classNameOf(peer.kind)}` : value === null ? 'null' : typeof value;
    throw new TypeError(`A ${classNameOf(kind)} is needed, but the value is ${given}.`);
  }
  if (peer.owner === self.owner) return peer;
  throw new UsageError(
    `That ${classNameOf(kind)} belongs to another rig. If a module keeps it between tests or ` +
      'runs, load that module with rig.load.',
  );
}

export function extentOf(size: GPUExtent3D): [number, number, number] {
  const [width, height, depth] =
    Symbol.iterator in required('size', size)
      ? [...(size as Iterable<number>)]
      : [size, size, size].map(
          (it, axis) => Reflect.get(it, ['width', 'height', 'depthOrArrayLayers'][axis]!) as number,
        );
  return [sizeOf('width', width), sizeOf('height', height, 1), sizeOf('depth', depth, 1)];
}

export function bytesOf(data: unknown): { bytes: Uint8Array; unit: number } {
  if (ArrayBuffer.isView(data)) {
    const { BYTES_PER_ELEMENT: unit = 1 } = data as { BYTES_PER_ELEMENT?: number };
    return { bytes: new Uint8Array(data.buffer, data.byteOffset, data.byteLength), unit };
  }
  if (types.isAnyArrayBuffer(data)) {
    return { bytes: new Uint8Array(data), unit: 1 };
  }
  throw new TypeError('data must be an ArrayBuffer, a typed array or a DataView.');
}
