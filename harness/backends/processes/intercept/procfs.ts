/** The part of /proc that belongs to processes, as files. Each read is a call of the stand-in's. */
import { posix, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { fsError, UsageError } from '../../../backend.ts';
import type { ProcFileName } from '../api.ts';
import { PROC_FILES } from '../calls.ts';
import { Errno } from '../codes.ts';
import { ProcessError } from '../error.ts';
import { cmdlineText, statText, statusText } from '../proc-text.ts';
import type { Interception, OpenFile } from './current.ts';
import { SYSTEM_ERRORS, uvErrno } from './kill.ts';
import type { EntryType, ProcEntry } from './proc-entries.ts';

const PROCESS_PATH = /^\/proc(?:\/(self|thread-self|-?\d+)(?:\/task\/(\d+))?(?:\/(.+))?)?$/;
const INODES_PER_PROCESS = 16;
const LARGEST_PID = 2 ** 31 - 1;
const ENTRIES: ReadonlyMap<string, EntryType> = new Map([
  ...PROC_FILES.map((name) => [name, 'file'] as const),
  ['exe', 'link'],
  ['task', 'folder'],
]);

/** With forward slashes, which `path.join('/proc', pid)` does not give on Windows. */
export function textOf(path: unknown, separator: string = sep): string | undefined {
  if (path instanceof URL) {
    return path.protocol === 'file:' && path.host === ''
      ? fileURLToPath(path, { windows: false })
      : undefined;
  }
  const text = path instanceof Uint8Array ? Buffer.from(path).toString() : path;
  return typeof text === 'string' ? text.replaceAll(separator, '/') : undefined;
}

function matchOf(given: unknown): RegExpExecArray | undefined {
  const text = textOf(given);
  if (text === undefined || text === '') return undefined;
  const path = text.startsWith('/') ? text : `${process.cwd()}/${text}`;
  if (!path.includes('/proc')) return undefined;
  return PROCESS_PATH.exec(posix.normalize(path).replace(/\/$/, '')) ?? undefined;
}

/** What the table does not model of the caller's own folder is true of the real process. */
function isMachines([, pid, , entry]: RegExpExecArray, { callerPid }: Interception): boolean {
  const isCaller = pid?.endsWith('self') === true || pid === String(callerPid);
  return isCaller && entry !== undefined && !ENTRIES.has(entry);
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
    this.#pid = pid?.endsWith('self')
      ? current.callerPid
      : pid === undefined
        ? undefined
        : number(pid);
    this.#thread = thread === undefined ? undefined : number(thread);
    this.#entry = entry;
  }

  /** Nothing for a path that is not the stand-in's, such as /proc/meminfo or /proc/self/maps. */
  static of(given: unknown, current: Interception): ProcPath | undefined {
    const match = matchOf(given);
    if (match === undefined || isMachines(match, current)) return undefined;
    return new ProcPath(current, textOf(given)!, match);
  }

  /** The machine knows the caller only as `self`. Any other path is returned as it is. */
  static onMachine(given: unknown, current: Interception): unknown {
    const match = matchOf(given);
    const isByPid = match?.[1] === String(current.callerPid) && isMachines(match, current);
    return isByPid ? `/proc/self/${match[3]}` : given;
  }

  /** Runs a call, and gives its failure the form that `node:fs` would. */
  attempt<T>(syscall: string, call: () => T): T {
    try {
      return call();
    } catch (cause) {
      throw fsError(SYSTEM_ERRORS.get(uvErrno(cause))![0], syscall, this.path);
    }
  }

  /** Whether it is the link /proc/self, and not what that leads to. */
  get isSelf(): boolean {
    return this.path.endsWith('self');
  }

  /** With `self` replaced by the pid. */
  get resolved(): string {
    const thread = this.#thread === undefined ? [] : ['task', this.#thread];
    return ['/proc', this.#pid ?? [], thread, this.#entry ?? []].flat().join('/');
  }

  /** It makes no call, since the caller has made the one that shows the process to be there. */
  describe(type: EntryType, uid: number): ProcEntry {
    const { sinceMs, serial } = this.#current.birthOf(this.#pid);
    const place = [...ENTRIES.keys()].indexOf(this.#entry ?? '') + (this.isSelf ? 0 : 2);
    return { type, uid, sinceMs, inode: serial * INODES_PER_PROCESS + place };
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
    if (this.#thread !== undefined) return cursorOver(() => this.readFile());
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
export function cursorOver(load: () => Buffer, close = (): void => {}): OpenFile {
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
