/** One host as a process: its pipes, its process group and its end. It knows nothing of JSON. */
import { type ChildProcess, spawn } from 'node:child_process';
import { settlesWithin } from '../../../backend.ts';
import { hostCrashed, protocolError, type RequestFailure } from '../error.ts';
import { excerpt, LineReader, REPLY_TOO_LONG, Tail } from '../lines.ts';
import { realKill } from '../originals.ts';
import type { HostCommand } from './host-command.ts';
import type { HostWatchdog } from './watchdog.ts';

/** How long a broken pipe, or an exit, waits for the rest: the exit status and the last output. */
const LAST_WORDS_MS = 500;

export class HostProcess {
  /** Resolves once the process has been reaped and its output read. */
  readonly gone: Promise<void>;
  readonly #child: ChildProcess;
  readonly #stderr = new Tail();
  readonly #listeners: ((heard: string | RequestFailure) => void)[] = [];
  /** Why no more lines will come. */
  #failure: RequestFailure | undefined;
  /** How it ended. */
  #ended: string | undefined;

  constructor([program, ...args]: HostCommand, watchdog: HostWatchdog) {
    // It leads a group of its own, so that whatever it starts can be ended with it.
    const child = (this.#child = spawn(program!, args, { detached: true }));
    const unwatch = child.pid === undefined ? undefined : watchdog.watch(child.pid);
    const closed = new Promise((resolve) => child.once('close', resolve));
    const ended = new Promise<string>((resolve) => {
      child.on('error', (error) => resolve(`could not be started (${error.message})`));
      child.once('exit', (code, signal) => {
        this.#killGroup();
        unwatch?.();
        resolve(signal === null ? `exited with status ${code}` : `was killed by ${signal}`);
      });
    });
    this.gone = ended.then(async (text) => {
      this.#ended = text;
      // A descendant that has left the group may hold the pipes open for good.
      await settlesWithin(closed, LAST_WORDS_MS);
      for (const stream of child.stdio ?? []) stream?.destroy();
      this.#fail(hostCrashed(`the host ${text}`));
    });
    this.#listen();
  }

  get isRunning(): boolean {
    return this.#ended === undefined;
  }

  get isBroken(): boolean {
    return this.#failure !== undefined || !this.isRunning;
  }

  get stderr(): string {
    return this.#stderr.text;
  }

  /** Writes a line, and resolves to the line that answers it or to why none will. */
  exchange(line: string): Promise<string | RequestFailure> {
    if (this.#failure !== undefined) return Promise.resolve(this.#failure);
    this.#child.stdin?.write(`${line}\n`);
    return new Promise((resolve) => this.#listeners.push(resolve));
  }

  /** For a host that is broken, or on its way out. */
  async whyBroken(): Promise<RequestFailure> {
    if (this.#failure === undefined) await this.gone;
    return this.#failure!;
  }

  /** Ends its input, which tells a host to clean up and exit. After that long, kills it. */
  async end(graceMs: number): Promise<void> {
    this.#child.stdin?.end();
    if (!(await settlesWithin(this.gone, graceMs))) await this.kill();
  }

  kill(): Promise<void> {
    // Once it has been reaped, its number may be another's.
    const { exitCode, signalCode } = this.#child;
    if (exitCode === null && signalCode === null) this.#killGroup();
    return this.gone;
  }

  #killGroup(): void {
    const { pid } = this.#child;
    try {
      if (pid !== undefined) realKill(-pid, 'SIGKILL');
    } catch {
      // The group is empty.
    }
  }

  /** A process that could not be started for want of descriptors has no pipes. */
  #listen(): void {
    const { stdin, stdout, stderr } = this.#child;
    const reader = new LineReader();
    stdin?.on('error', () => void this.#pipeBroke('closed its stdin'));
    stderr?.on('data', (chunk: Buffer) => this.#stderr.push(chunk));
    stdout?.on('data', (chunk: Buffer) => {
      for (const line of reader.push(chunk)) this.#hear(line);
      if (reader.overflowed) this.#fail(REPLY_TOO_LONG);
    });
    stdout?.on('end', () => {
      for (const line of reader.flush()) this.#hear(line);
      void this.#pipeBroke('closed its stdout');
    });
  }

  #hear(line: string): void {
    const listener = this.#listeners.shift();
    if (listener) listener(line);
    else this.#fail(protocolError(`the host wrote a line that answers nothing: ${excerpt(line)}`));
  }

  /** That is mostly the first sign of an exit, which makes the better message. */
  async #pipeBroke(what: string): Promise<void> {
    await settlesWithin(this.gone, LAST_WORDS_MS);
    if (this.isRunning) this.#fail(hostCrashed(`the host ${what}`));
  }

  #fail(failure: RequestFailure): void {
    this.#failure ??= failure;
    for (const listener of this.#listeners.splice(0)) listener(this.#failure);
  }
}
