/** The part of /proc that belongs to processes, as files. Each read is a call of the stand-in's. */
import { posix } from 'node:path';
import { fileURLToPath } from 'node:url';
import { getSystemErrorMap } from 'node:util';
import { UsageError } from '../../../core/errors.ts';
import type { ProcFileName } from '../api.ts';
import { PROC_FILES } from '../calls.ts';
import { Errno, ProcessError } from '../error.ts';
import { cmdlineText, statText, statusText } from '../proc-text.ts';
import { type Interception, interception, type OpenFile } from './current.ts';
import { uvErrno } from './kill.ts';

export type EntryType = 'file' | 'folder' | 'link';

const PROCESS_PATH = /^\/proc(?:\/(self|-?\d+)(?:\/task\/(\d+))?(?:\/(.+))?)?$/;
const LARGEST_PID = 2 ** 31 - 1;
const ENTRIES: ReadonlyMap<string, EntryType> = new Map([
  ...PROC_FILES.map((name) => [name, 'file'] as const),
  ['exe', 'link'],
  ['task', 'folder'],
]);

let systemErrors: Map<number, [code: string, reason: string]> | undefined;

function textOf(path: unknown): string | undefined {
  if (path instanceof URL) return path.protocol === 'file:' ? fileURLToPath(path) : undefined;
  if (path instanceof Uint8Array) return Buffer.from(path).toString();
  return typeof path === 'string' ? path : undefined;
}

export class ProcPath {
  readonly path: string;
  readonly #current: Interception;
  /** Missing for /proc itself. */
  readonly #pid: number | undefined;
  readonly #thread: number | undefined;
  /** Missing for the folder of a process or a thread. */
  readonly #entry: string | undefined;

  private constructor(
    current: Interception,
    path: string,
    [, pid, thread, entry]: RegExpExecArray,
  ) {
    this.#current = current;
    this.path = path;
    const number = (text: string): number => Math.min(Math.max(Number(text), 0), LARGEST_PID);
    this.#pid = pid === 'self' ? current.callerPid : pid === undefined ? undefined : number(pid);
    this.#thread = thread === undefined ? undefined : number(thread);
    this.#entry = entry;
  }

  /** Nothing for a path that is not the stand-in's, such as /proc/meminfo or /proc/self/maps. */
  static of(given: unknown): ProcPath | undefined {
    const { current } = interception;
    const path = current && textOf(given);
    if (!path?.includes('/proc')) return undefined;
    const match = PROCESS_PATH.exec(posix.normalize(path).replace(/\/$/, ''));
    if (match === null || (match[1] === 'self' && match[3] && !ENTRIES.has(match[3])))
      return undefined;
    return new ProcPath(current!, path, match);
  }

  /** Runs a call, and gives its failure the form that `node:fs` would. */
  attempt<T>(syscall: string, call: () => T): T {
    try {
      return call();
    } catch (cause) {
      const errno = uvErrno(cause);
      const [code, reason] = (systemErrors ??= getSystemErrorMap()).get(errno) ?? [];
      const error = new Error(`${code}: ${reason}, ${syscall} '${this.path}'`);
      throw Object.assign(error, { errno, code, syscall, path: this.path });
    }
  }

  get type(): EntryType {
    const type = this.#entry === undefined ? 'folder' : ENTRIES.get(this.#entry);
    if (type !== undefined) return type;
    this.#current.api.stat(this.#pid!);
    throw new UsageError(
      `${this.path} is not modelled. A process's folder has ${[...ENTRIES.keys()].join(', ')}.`,
    );
  }

  /** Throws if it does not exist. */
  owner(): number {
    if (this.#pid === undefined) return 0;
    this.#checkThread();
    return this.#current.api.uid(this.#pid);
  }

  readFile(): Buffer {
    const { api } = this.#current;
    const name = this.#fileName();
    const pid = this.#pid!;
    if (name === 'cmdline') return Buffer.from(cmdlineText(api.cmdline(pid, this.#thread ?? pid)));
    this.#checkThread();
    if (name === 'status') {
      const uid = api.uid(pid);
      return Buffer.from(statusText(api.stat(pid), uid));
    }
    return Buffer.from(name === 'comm' ? `${api.stat(pid).comm}\n` : statText(api.stat(pid)));
  }

  open(): OpenFile {
    const { api } = this.#current;
    const name = this.#fileName();
    if (this.#thread !== undefined)
      return cursorOver(
        () => this.readFile(),
        () => {},
      );
    const file = api.procOpen(this.#pid!, name);
    return cursorOver(
      () => this.attempt('read', () => Buffer.from(api.procRead(file))),
      () => api.procClose(file),
    );
  }

  readFolder(): (readonly [name: string, type: EntryType])[] {
    const { api } = this.#current;
    const folders = (pids: number[]): [string, EntryType][] =>
      pids.map((pid) => [String(pid), 'folder']);
    if (this.#pid === undefined) return [...folders(api.list()), ['self', 'link']];
    if (this.#entry === 'task') return folders(api.threads(this.#pid));
    this.owner();
    if (this.type !== 'folder') throw new ProcessError('scandir', Errno.ENOTDIR);
    return [...ENTRIES];
  }

  readLink(): string {
    if (this.type === 'link') return this.#current.api.exe(this.#pid!);
    if (/self\/?$/.test(this.path)) return String(this.#pid);
    this.owner();
    throw new ProcessError('readlink', Errno.EINVAL);
  }

  #fileName(): ProcFileName {
    if (this.type === 'file') return this.#entry as ProcFileName;
    this.owner();
    throw new ProcessError('read', this.type === 'folder' ? Errno.EISDIR : Errno.EACCES);
  }

  #checkThread(): void {
    if (this.#thread === undefined || this.#current.api.threads(this.#pid!).includes(this.#thread))
      return;
    throw new ProcessError('open', Errno.ENOENT);
  }
}

/** As in /proc, a read from the start makes the text anew. */
function cursorOver(load: () => Buffer, close: () => void): OpenFile {
  let text: Buffer | undefined;
  let offset = 0;
  return {
    read(position, length) {
      const start = position ?? offset;
      if (text === undefined || start === 0) text = load();
      const part = text.subarray(start, start + length);
      if (position === undefined) offset += part.length;
      return part;
    },
    close,
  };
}
