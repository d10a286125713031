import { types } from 'node:util';

/** The kit itself was called or configured wrongly. It is never a verdict on the code under test. */
export class UsageError extends Error {
  override readonly name: string = 'UsageError';
}

/** Unlike `instanceof Error`, it also knows the errors of another realm. */
export function isError(value: unknown): value is Error {
  return value instanceof Error || types.isNativeError(value);
}

export function messageOf(error: unknown): string {
  if (isError(error)) return error.message;
  try {
    return String(error);
  } catch {
    return Object.prototype.toString.call(error);
  }
}

/** The code of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException).code;
}
