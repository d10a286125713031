/** What the fake and the real side each provide. A negative number is an errno. */
import type { ProcessStat } from './api.ts';
import type { Phase } from './codes.ts';

/** What a `ProcessTable` needs, and all that the host binding has. */
export interface Syscalls {
  getpid(): number;
  list(): number[];
  cmdline(pid: number, thread: number): string[] | number;
  stat(pid: number): ProcessStat | number;
  threads(pid: number): number[] | number;
  /** Returns a handle, which is never issued again. */
  pidfdOpen(pid: number): number;
  pidfdSendSignal(handle: number, signal: number): number;
  /** 1 if the process has exited. */
  pidfdPoll(handle: number): number;
  close(handle: number): number;
}

export interface Image {
  readonly argv: readonly string[];
  readonly comm: string;
}

export const FIRST_IMAGES: readonly Image[] = [
  { argv: ['/sbin/init'], comm: 'init' },
  { argv: ['/usr/bin/runner'], comm: 'runner' },
  { argv: ['/usr/bin/caller'], comm: 'caller' },
];

export interface Birth {
  readonly parentId: number;
  readonly traits: number;
  readonly image: Image;
  /** Whose pid it takes, and whether their start time too. */
  readonly succeeds?: { readonly id: number; readonly sameTick: boolean } | undefined;
}

export interface ProcessDescription {
  readonly pid: number;
  readonly phase: Phase;
  /** Once it has exited, as `waitpid` gives it. */
  readonly status: number;
}

export interface Receipt {
  readonly id: number;
  readonly signal: number;
}

/** A dying process's exit, or a zombie's reaping. */
export interface EngineEvent {
  readonly id: number;
  readonly isReaping: boolean;
  fire(): void;
}

export interface ProcessesEngine extends Syscalls {
  readonly isFake: boolean;
  kill(pid: number, signal: number): number;
  /** Whether `/proc/PID/exe` can be read. */
  checkExe(pid: number): number;
  openFile(pid: number, name: 'cmdline' | 'stat'): number;
  readCmdline(handle: number): string[] | number;
  readStat(handle: number): ProcessStat | number;
  /** The child's status, or EAGAIN while it runs. With `keep` it stays a zombie. */
  wait(pid: number, keep: boolean): number;

  /** Returns the id. */
  start(birth: Birth): number;
  exec(id: number, image: Image): void;
  /** From now on TERM does not end it. */
  surviveTerm(id: number): void;
  stop(id: number): void;
  exit(id: number, code: number): void;
  /** EAGAIN if the parent is the caller or cannot run. */
  reap(id: number): number;
  wrapPids(): void;
  describe(id: number): ProcessDescription;
  takeReceipts(): readonly Receipt[];
  /** The real side has none: it lets everything happen before a call returns. */
  events(): readonly EngineEvent[];
  dispose(): void;
}
