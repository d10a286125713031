const DEPTH_LIMIT = 4;
const WIDTH_LIMIT = 64;

/** The kit's own getters, which cover a plain field, each with the way to read that field. */
export const coveringGetters: WeakMap<object, () => unknown> = new WeakMap();

interface Names {
  nameOfObject(value: object): string | undefined;
}

/** A call's record is made at each call, and a class's name is slow to read. */
const labels = new WeakMap<object, string>();

/** A copy of `value` that refers to no object of the caller's, and runs none of its getters. */
export function snapshot(value: unknown, names: Names, depth = 0): unknown {
  if (typeof value === 'function') return '[Function]';
  return typeof value !== 'object' || value === null ? value : copyOf(value, names, depth);
}

function copyOf(value: object, names: Names, depth: number): unknown {
  const name = names.nameOfObject(value);
  if (name !== undefined) return name;
  if (ArrayBuffer.isView(value)) return `[${value.constructor.name} of ${value.byteLength} bytes]`;
  if (Array.isArray(value)) {
    if (depth >= DEPTH_LIMIT || value.length > WIDTH_LIMIT) return `[Array of ${value.length}]`;
    return value.map((item) => snapshot(item, names, depth + 1));
  }
  const prototype = Object.getPrototypeOf(value) as object | null;
  if (prototype !== Object.prototype && prototype !== null) {
    let label = labels.get(prototype);
    if (label === undefined) {
      labels.set(prototype, (label = `[${prototype.constructor?.name || 'Object'}]`));
    }
    return label;
  }
  const keys = Object.keys(value);
  if (depth >= DEPTH_LIMIT || keys.length > WIDTH_LIMIT) return '[Object]';
  const copy: Record<string, unknown> = {};
  for (const key of keys) {
    const property = Object.getOwnPropertyDescriptor(value, key)!;
    // oxlint-disable-next-line typescript/unbound-method -- it is only looked up
    const read = property.get && coveringGetters.get(property.get);
    const field: unknown = read ? read() : property.value;
    copy[key] = read || 'value' in property ? snapshot(field, names, depth + 1) : '[Getter]';
  }
  return copy;
}
