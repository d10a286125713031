/** One call through the seam. It holds copies and names, so it keeps nothing alive. */
export interface CallRecord {
  readonly op: string;
  /** For a method, the name of its handle. */
  readonly on?: string;
  /** Handle objects appear as their names, plain data as a copy, other objects as `[Class]`. */
  readonly args: readonly unknown[];
  /** `refused` calls were stopped by the seam as misuse. */
  status: 'pending' | 'returned' | 'threw' | 'refused';
  /** The result, copied like the arguments, or the error's message. */
  result?: unknown;
  /** The fault that fired on this call. */
  fault?: string;
}

const DEPTH_LIMIT = 4;
const WIDTH_LIMIT = 64;

interface Names {
  nameOfObject(value: object): string | undefined;
}

/** A copy of `value` that refers to no object of the caller's, and runs none of its getters. */
export function snapshot(value: unknown, names: Names, depth = 0): unknown {
  if (typeof value === 'function') return '[Function]';
  if (typeof value !== 'object' || value === null) return value;
  const name = names.nameOfObject(value);
  if (name !== undefined) return name;
  if (ArrayBuffer.isView(value)) return `[${value.constructor.name} of ${value.byteLength} bytes]`;
  if (Array.isArray(value)) {
    if (depth >= DEPTH_LIMIT || value.length > WIDTH_LIMIT) return `[Array of ${value.length}]`;
    return value.map((item) => snapshot(item, names, depth + 1));
  }
  const prototype = Object.getPrototypeOf(value) as object | null;
  if (prototype !== Object.prototype && prototype !== null) {
    return `[${prototype.constructor?.name || 'Object'}]`;
  }
  const keys = Object.keys(value);
  if (depth >= DEPTH_LIMIT || keys.length > WIDTH_LIMIT) return '[Object]';
  const copy: Record<string, unknown> = {};
  for (const key of keys) {
    const property = Object.getOwnPropertyDescriptor(value, key)!;
    copy[key] = 'value' in property ? snapshot(property.value, names, depth + 1) : '[Getter]';
  }
  return copy;
}
