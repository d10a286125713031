/** The requests that `node:fs` makes of the system, and the levers that a test has on them. */

// prettier-ignore
export type RequestName =
  | 'open' | 'close' | 'read' | 'write' | 'fsync' | 'fdatasync' | 'ftruncate' | 'fstat' | 'fchmod'
  | 'fchown' | 'futimes' | 'access' | 'stat' | 'lstat' | 'statfs' | 'readlink' | 'realpath'
  | 'readdir' | 'opendir' | 'dirRead' | 'dirClose' | 'mkdir' | 'mkdtemp' | 'rmdir' | 'unlink'
  | 'rename' | 'link' | 'symlink' | 'copyFile' | 'chmod' | 'chown' | 'lchown' | 'utimes' | 'lutimes';

// oxlint-disable-next-line typescript/no-explicit-any -- a `where` names the types that it expects
type RequestArguments = any[];

/**
 * Each request as an async operation, and as a sync one whose name ends in `Sync`. The arguments are
 * those of an `FsRequest`, with two additions. A descriptor that is not in the ledger is given as
 * `{ borrowed }`. A `read` ends in `true` if its caller takes a short one for the end of the file.
 */
export type FilesApi = Readonly<
  Record<RequestName, (...args: RequestArguments) => Promise<unknown>>
> &
  Readonly<Record<`${RequestName}Sync`, (...args: RequestArguments) => unknown>>;

export interface FilesControls {
  /**
   * Stands behind `node:fs` until the rig closes. With `undo`, what the code has changed on the
   * disk is then put back. That is the default in a search, and not in a plain test. With
   * `steps: false`, every request is answered at once, as its sync twin.
   */
  readonly intercept: (options?: { readonly undo?: boolean; readonly steps?: boolean }) => void;
  /** The path of a folder that starts empty and goes when the rig closes, or of a name within it. */
  readonly scratch: (name?: string) => string;
}
