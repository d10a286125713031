/** One forked child: an isolate that runs its script, tied to its process in the table. */
// oxlint-disable no-underscore-dangle -- these are Node's names
import type { ChildProcess } from 'node:child_process';
import { inspect } from 'node:util';
import {
  type Endpoint,
  type Isolate,
  type IsolateTable,
  type SideContext,
  UsageError,
} from '../../../backend.ts';
import type { DecoyRecord } from '../decoy-table.ts';
import { type Command, commandOf, type ForkOptions } from './command.ts';
import { openIpc } from './ipc.ts';
import { isolates } from './kit.ts';

export interface NodeChild extends ChildProcess {
  _closesNeeded: number;
  _closesGot: number;
}

export interface ForkHost {
  readonly table: IsolateTable;
  readonly context: SideContext;
  /** The script has ended, and the table must follow. */
  exit(record: DecoyRecord, code: number): void;
  catchTerm(record: DecoyRecord): void;
}

interface Output {
  readonly stream: 'stdout' | 'stderr';
  readonly chunk: Buffer;
}

const READS = ['', 'has its next write in the same read'];
const EXIT_CODE_MASK = 0xff;

export class ForkedChild {
  readonly options: ForkOptions;
  readonly #host: ForkHost;
  readonly #child: NodeChild;
  readonly #command: Command;
  readonly #name: string;
  readonly #channel: Endpoint<unknown>;
  readonly #output: Endpoint<Output>;
  readonly #signaller: Endpoint<string>;
  #isolate: Isolate | undefined;

  /** Node gives a child its channel even if it then fails to start. */
  constructor(host: ForkHost, child: NodeChild, options: ForkOptions, number: number) {
    const { table, context } = host;
    const name = (this.#name = `child#${number}`);
    this.options = options;
    this.#host = host;
    this.#child = child;
    this.#command = commandOf(options);
    const ownEnd = new isolates.Endpoint<unknown>(table, `${name} outbox`);
    this.#channel = new isolates.Endpoint(table, `${name} inbox`);
    this.#channel.entangle(ownEnd);
    this.#output = new isolates.Endpoint(table, `${name} output`);
    this.#signaller = new isolates.Endpoint(table, `${name} signaller`);
    // As in Node, `close` never comes if it is the parent that disconnects.
    child._closesNeeded++;
    const onEnd = (): void => {
      if (++child._closesGot === child._closesNeeded)
        child.emit('close', child.exitCode, child.signalCode);
    };
    const { serialization } = options;
    const nextTick = (work: () => void): void => process.nextTick(work);
    openIpc(child, { endpoint: ownEnd, context, serialization, nextTick, onEnd });
  }

  get isolate(): Isolate | undefined {
    return this.#isolate;
  }

  failToStart(): void {
    this.#channel.discard();
  }

  start(record: DecoyRecord): void {
    const { table, context } = this.#host;
    const { script, cwd, ...members } = this.#command;
    const name = this.#name;
    const child = this.#child;
    const writer = new isolates.Endpoint<Output>(table, `${name} writer`);
    const stdin = child.stdin && isolates.openStdin(table, name);
    const stdio = {
      stdin: stdin?.readable,
      stdout: this.#sink('stdout', writer),
      stderr: this.#sink('stderr', writer),
    };
    const isolate: Isolate = new isolates.Isolate(table, name, {
      start: () => {
        const own = isolates.processOf(isolate, stdio, {
          ...members,
          pid: record.pid,
          ppid: process.pid,
          cwd: () => cwd,
          chdir: refuseChdir,
          abort: () => (process.kill(record.pid, 'SIGABRT'), isolate.unwind()),
        });
        const { serialization } = this.options;
        const nextTick = (work: () => void): void => own.nextTick(work);
        openIpc(own, { endpoint: this.#channel, context, serialization, nextTick });
        own.on('newListener', (event) => event === 'SIGTERM' && this.#host.catchTerm(record));
        this.#listenForSignals(own);
        return own;
      },
      run: () => isolates.runScript(isolate, script, { stdio }),
      onError: (error) => void isolate.process!.stderr.write(`${inspect(error)}\n`),
      onJoin: (code) => this.#host.exit(record, code & EXIT_CODE_MASK),
    });
    this.#isolate = isolate;
    this.#channel.adopt(isolate);
    writer.adopt(isolate);
    writer.entangle(this.#output);
    this.#output.attach({
      describe: ({ stream }) => `arrives on ${stream}`,
      onMessage: (output) => this.#deliver(output),
    });
    this.#output.receives = true;
    if (!stdin) return;
    stdin.connect(isolate);
    Object.assign(child, { stdin: stdin.writable, stdio: child.stdio.with(0, stdin.writable) });
  }

  /** What it wrote comes before the end of its pipes. */
  drainOutput(): void {
    this.#output.drain();
  }

  handles(signal: string): boolean {
    return (
      this.#isolate?.isEnding === false && Boolean(this.#isolate.process?.listenerCount(signal))
    );
  }

  signal(signal: string): void {
    this.#signaller.post(signal);
  }

  /** A pipe keeps no bounds between writes. */
  #deliver({ stream, chunk }: Output): void {
    const output = this.#output;
    const isJoined = output.hasMessages && this.#host.context.choose(output.name, READS) === 1;
    const next = isJoined ? output.take()!.message : undefined;
    if (next?.stream === stream)
      return this.#deliver({ stream, chunk: Buffer.concat([chunk, next.chunk]) });
    this.#child[stream]?.push(chunk);
    if (next) this.#deliver(next);
  }

  #listenForSignals(own: NodeJS.Process): void {
    const signals = new isolates.Endpoint<string>(this.#host.table, `${this.#name} signals`);
    signals.entangle(this.#signaller);
    signals.attach({
      describe: (signal) => `deliver ${signal} to its handler`,
      onMessage: (signal) => own.emit(signal as NodeJS.Signals, signal as NodeJS.Signals),
    });
    signals.receives = true;
  }

  #sink(stream: Output['stream'], writer: Endpoint<Output>): ((chunk: Buffer) => void) | undefined {
    if (this.#child[stream]) return (chunk) => void writer.post({ stream, chunk });
    const choice: unknown = (this.options.stdio as unknown[])[stream === 'stdout' ? 1 : 2];
    return choice === 'ignore' ? () => {} : undefined;
  }
}

function refuseChdir(): never {
  throw new UsageError('A forked child runs in this process, so it cannot call process.chdir().');
}
