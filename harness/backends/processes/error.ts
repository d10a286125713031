/** Linux's numbers, whatever system the fake runs on. A kernel's failed call returns one, negated. */
export const Errno = {
  EPERM: -1,
  ENOENT: -2,
  ESRCH: -3,
  EBADF: -9,
  ECHILD: -10,
  EAGAIN: -11,
  ENOMEM: -12,
  EACCES: -13,
  EEXIST: -17,
  ENODEV: -19,
  ENOTDIR: -20,
  EISDIR: -21,
  EINVAL: -22,
  ENFILE: -23,
  EMFILE: -24,
  ENOSYS: -38,
} as const;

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
