import { Errno } from './codes.ts';

const CODES = new Map<number, string>(Object.entries(Errno).map(([code, errno]) => [errno, code]));

/** A failed call, with the fields of Node's own system errors. */
export class ProcessError extends Error {
  override readonly name = 'ProcessError';
  /** Such as `ESRCH`. */
  readonly code: string;
  readonly errno: number;
  readonly syscall: string;

  constructor(syscall: string, errno: number, options?: ErrorOptions) {
    const code = CODES.get(errno) ?? `errno ${-errno}`;
    super(`${syscall} ${code}`, options);
    this.code = code;
    this.errno = errno;
    this.syscall = syscall;
  }
}

/** Passes on a kernel's result, or throws for its errno. */
export function unwrap<T>(syscall: string, result: T | number): T {
  if (typeof result === 'number' && result < 0) throw new ProcessError(syscall, result);
  return result as T;
}
