/** What one stand-in keeps on either side: its descriptors, its folders and its changes. */
import type { Dir, Stats } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isatty } from 'node:tty';
import {
  callRealFs,
  checkValue,
  fsError,
  nextTurn,
  pathText,
  type SideContext,
  STRING,
  UsageError,
  virtualTime,
} from '../../backend.ts';
import type { RequestName } from './api.ts';
import { Descriptors } from './descriptors.ts';
import { performInPool, performNow } from './engine.ts';
import { accessOf, entryAt, targetAt, tryReal } from './entries.ts';
import type { Journal } from './journal.ts';
import { removal } from './snapshot.ts';

/** The arguments for `node:fs`, and what to call with the result. */
type Begun = readonly [args: unknown[], succeeded: (result: unknown) => unknown];

export class Disk {
  readonly descriptors: Descriptors = new Descriptors();
  journal: Journal | undefined;
  scratchFolder: string | undefined;
  /** Whether the descriptors that were left open have been closed for their owners. */
  #hasClosedLeaks = false;
  readonly #context: SideContext;
  readonly #usesPool: boolean;
  readonly #dirs = new Set<Dir>();
  /** Read once, since the stand-in's own waits may end outside the run. */
  readonly #time = virtualTime();

  constructor(context: SideContext, usesPool: boolean) {
    this.#context = context;
    this.#usesPool = usesPool;
  }

  now(name: RequestName, given: unknown[]): unknown {
    const [args, succeeded] = this.#begin(name, given);
    try {
      return succeeded(performNow(name, args));
    } finally {
      if (name === 'close') this.descriptors.noteClosed(args[0] as number);
    }
  }

  async later(name: RequestName, given: unknown[]): Promise<unknown> {
    if (name === 'opendir' && given[1]) return this.#noteDir(await (given[1] as Promise<Dir>));
    if (this.#usesPool) return this.#inPool(name, given);
    this.refuseWaiting(name, given[0]);
    // In a search the call has waited for its step. Node never answers within the same turn.
    if (!this.#context.explores || this.#context.isClosing()) {
      const turn = nextTurn();
      this.#context.outside(turn);
      await turn;
    }
    try {
      return this.now(name, given);
    } catch (error) {
      const { code, path } = error as NodeJS.ErrnoException;
      // Only the async form of Node's names the folder.
      throw name === 'opendir' && code && !path ? fsError(code, name, given[0]) : error;
    }
  }

  async #inPool(name: RequestName, given: unknown[]): Promise<unknown> {
    // The number has to be kept in the same instant, or another thread's `open` could take it.
    if (name === 'close') return nextTurn().then(() => this.now(name, given));
    const [args, succeeded] = this.#begin(name, given);
    return succeeded(await performInPool(name, args));
  }

  /** `change` removes or copies a whole tree in native code. It may fail half way. */
  changeTree(path: unknown, change: () => unknown): unknown {
    this.#prepare('changeTree', [path])?.(undefined);
    this.#context.wake();
    return change();
  }

  scratch(name = ''): string {
    checkValue('The argument of scratch', name, STRING);
    if (this.scratchFolder === undefined) {
      if (this.#context.isClosing()) throw new UsageError('This rig has closed.');
      const made = callRealFs('mkdtempSync', join(tmpdir(), 'stuntrig-'));
      this.scratchFolder = callRealFs('realpathSync', made) as string;
      this.journal?.noteTemporary(this.scratchFolder);
    }
    return join(this.scratchFolder, name);
  }

  /** A plain test's leaked descriptor stays open, since its owner may live on and use it. */
  close(): void {
    this.#hasClosedLeaks = this.#context.explores;
    this.descriptors.release(this.#hasClosedLeaks);
    for (const dir of this.#dirs) void dir.close().catch(() => {});
    try {
      this.journal?.undo();
    } finally {
      if (this.scratchFolder) removal(this.scratchFolder)();
    }
  }

  /** What the test's own cleanups do is meant to last. */
  #prepare(name: string, args: unknown[]): ((result: unknown) => void) | undefined {
    return this.journal?.[this.#context.isClosing() ? 'prepareCleanup' : 'prepare'](name, args);
  }

  #begin(name: RequestName, [subject, ...rest]: unknown[]): Begun {
    const isBorrowed = typeof subject === 'object' && subject !== null && 'borrowed' in subject;
    if (this.descriptors.isClosed(subject) || (isBorrowed && this.#hasClosedLeaks))
      throw fsError('EBADF', name.replace('utimes', 'utime'));
    const args = [isBorrowed ? subject.borrowed : subject, ...rest];
    const record = this.#prepare(name, args);
    const stamp = this.#stamper(name, args);
    return [
      args,
      (result) => {
        record?.(result);
        stamp?.(result);
        if (name === 'open') this.descriptors.noteOpen(result as number, args[1]);
        if (name === 'opendir') this.#noteDir(result as Dir);
        if (name === 'dirClose') this.#dirs.delete(subject as Dir);
        return result;
      },
    ];
  }

  #noteDir(dir: Dir): Dir {
    this.#dirs.add(dir);
    return dir;
  }

  /** Code compares a file's time with its clock, so on a virtual clock a change gets that time. */
  #stamper(name: RequestName, [first, second]: unknown[]): ((result: unknown) => void) | undefined {
    const time = this.#time ?? virtualTime();
    if (time === undefined) return undefined;
    const stamp = (call: string, subject: unknown): void =>
      void tryReal(call, subject, time.nowMs / 1000, time.nowMs / 1000);
    if (name === 'write' || name === 'ftruncate') {
      return this.descriptors.get(first)?.writes ? () => stamp('futimesSync', first) : undefined;
    }
    if (name === 'mkdtemp') return (path) => stamp('utimesSync', path);
    if (name === 'copyFile') return () => stamp('utimesSync', second);
    if (name === 'mkdir') return entryAt(first) ? undefined : () => stamp('utimesSync', first);
    if (name !== 'open' || !accessOf(second).creates) return undefined;
    const before = targetAt(first);
    const changes = before === undefined || (before.isFile() && accessOf(second).truncates);
    return changes ? (fd) => stamp('futimesSync', fd) : undefined;
  }

  /** On this thread such a call would stop everything, the other end included. */
  refuseWaiting(name: string, subject: unknown): void {
    const fd = (subject as { borrowed?: number } | null)?.borrowed ?? subject;
    let stats: Stats | undefined;
    if (name === 'open') stats = targetAt(subject);
    else if (name === 'read') stats = tryReal('fstatSync', fd);
    const isTerminal = name === 'read' && isatty(fd as number);
    if (!stats?.isFIFO() && !stats?.isSocket() && !isTerminal) return;
    const what = name === 'open' ? pathText(subject) : `descriptor ${String(fd)}`;
    throw new UsageError(
      `files cannot ${name} ${what}: a pipe, a socket or a terminal may keep the call waiting. ` +
        'Put it behind a backend of your own, or use hardware mode.',
    );
  }
}
