// oxlint-disable-next-line typescript/no-explicit-any -- only `any` matches every parameter list
export type AnyFunction = (...args: any[]) => any;

export function isObject(value: unknown): value is object {
  return (typeof value === 'object' && value !== null) || typeof value === 'function';
}

/** An object with fields, as JSON has them: no array and no function. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Unlike `instanceof Promise`, it also knows the promises of another realm. */
export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return isObject(value) && typeof (value as { then?: unknown }).then === 'function';
}

/** Turns any thenable into a promise of this realm, and calls its `then` only once. */
export function ownPromise<T>(value: T): T {
  return isThenable(value) ? (Promise.resolve(value) as T) : value;
}

export function mapFields(
  object: object,
  map: (value: unknown, key: string) => unknown,
): Record<string, unknown> {
  return Object.fromEntries(Object.entries(object).map(([key, it]) => [key, map(it, key)]));
}
