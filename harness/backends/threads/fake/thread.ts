/** One worker on the fake: an isolate, and the two channels by which Node joins it to its parent. */
import { Readable, type Writable } from 'node:stream';
import type { Worker, WorkerOptions } from 'node:worker_threads';
import {
  type Endpoint,
  InjectedFault,
  type Isolate,
  type IsolateTable,
  UsageError,
} from '../../../backend.ts';
import type { Transfer } from '../api.ts';
import type { Death, StartRequest, Thread } from '../engine.ts';
import { initFailure } from '../faults.ts';
import { blankWorker } from '../worker-class.ts';
import { envOf, EVAL_NAME, listOption, scriptOf } from './arguments.ts';
import type { Channels } from './channels.ts';
import { copyOfThrown, nodeError } from './errors.ts';
import { isolates } from './kit.ts';
import { makePort, type Parcel } from './port.ts';

/** What Node itself sends from a worker, apart from the script's messages. */
interface Report {
  readonly label: string;
  arrive(): void;
}

export interface ThreadHost {
  readonly table: IsolateTable;
  readonly channels: Channels;
  /** `node:worker_threads`, with these members in place of the main thread's. */
  moduleWith(members: object): object;
}

const UNSUPPORTED = ['abort', 'chdir', 'setuid', 'setgid', 'seteuid', 'setegid', 'setgroups'];

export class FakeThread implements Thread {
  readonly worker: Worker;
  readonly isolate: Isolate;
  readonly #channels: Channels;
  readonly #options: WorkerOptions;
  /** The parent's end of `parentPort`, and both ends of the channel for reports. */
  readonly #link: Endpoint<Parcel>;
  readonly #reporter: Endpoint<Report>;
  readonly #reports: Endpoint<Report>;
  readonly #streams: { stdin?: Writable; stdout?: Readable; stderr?: Readable } = {};
  #threadId: number;
  #isReferenced = true;
  #lastError: Error | undefined;
  /** A fault that waits for it to start. */
  #doom: (() => void) | undefined;

  constructor(host: ThreadHost, request: StartRequest, threadId: number) {
    const { table, channels } = host;
    const options = (this.#options = (request.options ?? {}) as WorkerOptions);
    const script = scriptOf(request.script, options);
    const parent = isolates.currentIsolate();
    const parents = parent?.process ?? process;
    const members = {
      argv: [process.execPath, 'file' in script ? script.file : EVAL_NAME],
      execArgv: listOption(options, 'execArgv') ?? [...parents.execArgv],
      env: envOf(options, parents.env),
      ...Object.fromEntries(UNSUPPORTED.map((it) => [it, unsupported(it)])),
    };
    members.argv.push(...(listOption(options, 'argv') ?? []));
    const name = `worker#${threadId}`;
    const link = (this.#link = new isolates.Endpoint<Parcel>(table, `${name} outbox`));
    const farEnd = new isolates.Endpoint<Parcel>(table, `${name} inbox`);
    link.entangle(farEnd);
    const data = channels.pack(link, options.workerData, options.transferList);

    this.#channels = channels;
    this.#threadId = threadId;
    this.worker = request.made ?? blankWorker(request.Class);
    const stdin = options.stdin ? isolates.openStdin(table, name) : undefined;
    if (stdin) this.#streams.stdin = stdin.writable;
    const stdio = {
      stdin: stdin?.readable,
      stdout: options.stdout ? this.#writer('stdout') : undefined,
      stderr: options.stderr ? this.#writer('stderr') : undefined,
    };
    const isolate: Isolate = new isolates.Isolate(table, name, {
      start: () => {
        this.#report("deliver 'online'", () => this.worker.emit('online'));
        return isolates.processOf(isolate, stdio, members);
      },
      run: () => {
        if (this.#doom) return this.#doom();
        const threads = host.moduleWith({
          isMainThread: false,
          threadId,
          threadName: options.name ?? '',
          parentPort: makePort(channels, farEnd),
          workerData: channels.unpack(data),
          resourceLimits: this.member('resourceLimits'),
        });
        const builtins = { 'node:worker_threads': threads };
        return isolates.runScript(isolate, script, { stdio, builtins });
      },
      // The kit's own errors stay as they are, for `mayReject` and for the test's eyes.
      onError: (error) =>
        this.#reportError(error instanceof UsageError ? error : copyOfThrown(error)),
      onJoin: (exitCode) => this.#join(exitCode, request, disown),
    });
    this.isolate = isolate;
    farEnd.adopt(isolate);
    stdin?.connect(isolate);
    this.#reporter = new isolates.Endpoint(table, `${name} reporter`, isolate);
    this.#reports = new isolates.Endpoint(table, `${name} reports`);
    this.#listen();
    const disown = parent?.own({
      hasRef: () => this.#isReferenced,
      end: () => isolate.terminate(),
    });
    this.#inject(request);
  }

  #listen(): void {
    this.#reporter.entangle(this.#reports);
    this.#reports.attach({ describe: (it) => it.label, onMessage: (it) => it.arrive() });
    this.#link.attach({
      onMessage: (parcel) => this.worker.emit('message', this.#channels.unpack(parcel)),
    });
    this.#link.follow(this.#reports);
    this.#link.receives = this.#reports.receives = true;
  }

  #inject({ fault }: StartRequest): void {
    if (fault === 'failed') {
      this.#lastError = initFailure(fault, 'EMFILE');
      this.isolate.stop(1);
    } else if (fault) {
      this.strike(fault, 'start');
    }
  }

  get canBeStruck(): boolean {
    return !this.isolate.isEnding && this.#doom === undefined;
  }

  strike(death: Death, op: string): void {
    this.#doom = () => {
      if (death === 'crashes') this.#reportError(new InjectedFault(op, death));
      this.isolate.stop(1);
    };
    if (this.isolate.process) this.#doom();
  }

  postMessage(...args: [unknown, Transfer?]): void {
    this.#channels.send(this.#link, args);
  }

  terminate(): void {
    this.#isReferenced = true;
    this.isolate.terminate();
  }

  member(name: string): unknown {
    const hasExited = this.#threadId < 0;
    const setReferenced = (isOn: boolean) => (): void => {
      this.#isReferenced = isOn;
      this.isolate.table.wake();
    };
    if (name === 'ref' || name === 'unref') return setReferenced(name === 'ref');
    if (name === 'stdout' || name === 'stderr') return this.#output(name);
    if (name === 'stdin') return this.#streams.stdin ?? null;
    if (name === 'threadId') return this.#threadId;
    if (name === 'threadName') return hasExited ? null : (this.#options.name ?? '');
    if (name === 'resourceLimits') return hasExited ? {} : { ...this.#options.resourceLimits };
    return undefined;
  }

  #report(label: string, arrive: () => void): void {
    this.#reporter.post({ label, arrive });
  }

  #reportError(error: unknown): void {
    this.#report("deliver 'error'", () => this.worker.emit('error', error));
  }

  #output(name: 'stdout' | 'stderr'): Readable {
    return (this.#streams[name] ??= new Readable({ read() {} }));
  }

  #writer(name: 'stdout' | 'stderr'): (chunk: Buffer) => void {
    return (chunk) => this.#report(`deliver its ${name}`, () => this.#output(name).push(chunk));
  }

  /** Node hands over all that is left, messages first, in the same tick as `exit`. */
  #join(exitCode: number, request: StartRequest, disown: (() => void) | undefined): void {
    const { worker, isolate } = this;
    const inParent = (work: () => void): void => isolates.runIn(isolate.parent, work);
    try {
      inParent(() => {
        this.#link.drain();
        this.#reports.drain();
      });
    } finally {
      this.#threadId = -1;
      this.#link.discard();
      this.#reports.discard();
      disown?.();
      request.onExit(exitCode);
    }
    inParent(() => {
      this.#streams.stdout?.push(null);
      this.#streams.stderr?.push(null);
      if (this.#lastError) worker.emit('error', this.#lastError);
      worker.emit('exit', exitCode);
      worker.removeAllListeners();
    });
  }
}

function unsupported(name: string): () => never {
  return () => {
    const message = `process.${name}() is not supported in workers`;
    throw nodeError(TypeError, 'ERR_WORKER_UNSUPPORTED_OPERATION', message);
  };
}
