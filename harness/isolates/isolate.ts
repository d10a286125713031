/**
 * An isolate is a worker or a forked child whose real script runs in this process. This file has its
 * life: what keeps it alive, how it ends, and whose an error is.
 */
import { currentRun } from '../explore/shims/context.ts';
import { captureContext } from '../support/async-context.ts';
import { isError, UsageError } from '../support/errors.ts';
import { isolateScope, outsideIsolates } from '../support/isolate-scope.ts';
import { shared } from '../support/patches.ts';
import { realSetImmediate } from '../support/real-time.ts';
import { catchStrayErrors } from '../support/stray-errors.ts';
import { EventKind, Phase } from './codes.ts';
import type { IsolateTable, EventSubject } from './table.ts';

/** Something that an isolate has started, such as a timer or a worker of its own. */
export interface OwnedWork {
  /** Whether it keeps the isolate alive. */
  hasRef(): boolean;
  /** The isolate is ending. */
  end?(): void;
}

export interface IsolateHooks {
  /** Its `process`, which is made when it starts. */
  start(): NodeJS.Process;
  /** Evaluates its script. */
  run(): unknown;
  /** Nothing in it has handled this error, so it is about to stop. */
  onError(error: unknown): void;
  /** Its parent hears that it has stopped. */
  onJoin(exitCode: number): void;
}

const UNSETTLED_AWAIT = 13;

/** Thrown to leave the code of an isolate that has stopped. */
class Unwinding extends Error {
  override readonly name = 'IsolateExit';
}

export function currentIsolate(): Isolate | undefined {
  return isolateScope.getStore() as Isolate | undefined;
}

/** Runs a callback in that isolate, or with `undefined` in the main thread. */
export function runIn(isolate: Isolate | undefined, work: () => void): void {
  if (isolate) isolate.enter(work);
  else outsideIsolates(work);
}

/** Ends a search with the error, even if the code that it is thrown at catches it. */
export function insistOn(error: UsageError): UsageError {
  currentRun()?.onStray('uncaughtException', error);
  return error;
}

const trackIsolates = shared(() => {
  const stopCatching = catchStrayErrors((event, error) => {
    const isolate = currentIsolate();
    if (event === 'uncaughtException') isolate?.throwUncaught(error);
    else if (event === 'unhandledRejection') isolate?.rejectUnhandled(error);
    return isolate !== undefined || error instanceof Unwinding;
  });
  return () => {
    stopCatching();
    isolateScope.disable();
  };
});

export class Isolate {
  readonly name: string;
  readonly table: IsolateTable;
  /** @internal */
  readonly id: number;
  readonly parent: Isolate | undefined = currentIsolate();
  readonly #hooks: IsolateHooks;
  readonly #resources = new Set<OwnedWork>();
  readonly #stopListeners: (() => void)[] = [];
  readonly #parentContext = captureContext();
  readonly #untrack = trackIsolates();
  #process: NodeJS.Process | undefined;
  #exitCode = 0;
  #isEvaluating = false;
  #isExiting = false;
  #isTerminating = false;
  #hasSaidBeforeExit = false;

  constructor(table: IsolateTable, name: string, hooks: IsolateHooks) {
    this.name = name;
    this.table = table;
    this.#hooks = hooks;
    this.id = table.change('spawn');
    table.subjects.set(this.id, this);
  }

  get hasStopped(): boolean {
    const phase = this.table.read('phaseOf', this.id);
    return phase !== Phase.Starting && phase !== Phase.Running;
  }

  /** It has one once it has started. */
  get process(): NodeJS.Process | undefined {
    return this.#process;
  }

  /** Whether it has stopped or been told to, so that nothing new begins in it. */
  get isEnding(): boolean {
    return this.#isTerminating || this.hasStopped;
  }

  /** Runs its code, unless it has stopped. What that throws is its uncaught exception. */
  enter(work: () => unknown): void {
    if (this.hasStopped) return;
    this.table.wake();
    try {
      isolateScope.run(this, work);
    } catch (error) {
      this.throwUncaught(error);
    }
  }

  /** Returns the way to give it up. */
  own(resource: OwnedWork): () => void {
    if (this.isEnding) resource.end?.();
    else this.#resources.add(resource);
    return () => {
      if (this.#resources.delete(resource)) this.table.wake();
    };
  }

  /** @internal */
  waitFor<T>(work: Promise<T>, keepsAlive = true): Promise<T> {
    const disown = this.own({ hasRef: () => keepsAlive });
    return new Promise((resolve) => {
      const settled = (): void => {
        disown();
        if (!this.isEnding) resolve(work);
      };
      work.then(settled, settled);
    });
  }

  /** @internal */
  expectCallback(): (work?: () => void) => void {
    const disown = this.own({ hasRef: () => true });
    return (work) => {
      disown();
      if (work && !this.isEnding) this.enter(work);
    };
  }

  /** @internal */
  throwUncaught(error: unknown, origin = 'uncaughtException'): void {
    if (this.hasStopped || error instanceof Unwinding) return;
    if (error instanceof UsageError) insistOn(error);
    try {
      const isHandled = isolateScope.run(this, () => {
        const emitter: NodeJS.EventEmitter | undefined = this.#process;
        emitter?.emit('uncaughtExceptionMonitor', error, origin);
        return emitter?.emit('uncaughtException', error, origin);
      });
      if (isHandled) return this.table.wake();
    } catch (thrown) {
      error = thrown;
    }
    if (this.hasStopped) return;
    this.#hooks.onError(error);
    this.#exit(1);
  }

  /** @internal */
  rejectUnhandled(reason: unknown): void {
    if (reason instanceof Unwinding) return;
    this.enter(() => {
      if (this.#process!.emit('unhandledRejection', reason, Promise.resolve())) return;
      this.throwUncaught(isError(reason) ? reason : unhandled(reason), 'unhandledRejection');
    });
  }

  /** @internal Its `process.exit`. */
  exit(code?: number | string | null): never {
    this.#exit(code ?? undefined);
    return this.unwind();
  }

  unwind(): never {
    throw new Unwinding(`${this.name} has exited. This error only leaves its code.`);
  }

  /** It may yet deal with what came before, and stops in a step of its own. */
  terminate(): void {
    this.#isTerminating = true;
    this.table.change('terminate', this.id);
    this.#endResources();
  }

  /** It ends at once, and none of its code runs. */
  stop(exitCode: number): void {
    if (this.table.change('stop', this.id) !== 1) return;
    this.#exitCode = exitCode;
    this.#endResources();
    for (const listener of this.#stopListeners.splice(0)) listener();
  }

  /** @internal */
  onStop(listener: () => void): void {
    if (this.hasStopped) listener();
    else this.#stopListeners.push(listener);
  }

  /** The same, and its parent has heard already. */
  discard(): void {
    if (this.table.read('phaseOf', this.id) === Phase.Joined) return;
    this.stop(1);
    this.table.change('join', this.id);
  }

  /** @internal */
  refresh(): void {
    const isBusy = [...this.#resources].some((it) => it.hasRef());
    this.table.read('setBusy', this.id, Number(isBusy));
    this.#hasSaidBeforeExit &&= this.table.read('isIdle', this.id) === 1;
  }

  /** @internal */
  eventFor(kind: number): ReturnType<EventSubject['eventFor']> {
    const actor = this.name;
    switch (kind) {
      case EventKind.Start:
        return { actor, label: 'starts', fire: () => this.#start() };
      case EventKind.Finish:
        return { actor, label: 'has nothing left to do', fire: () => this.#finish() };
      case EventKind.Stop: {
        const fire = (): void => this.stop(this.#process ? 1 : 0);
        return { actor: `${actor} termination`, label: 'takes effect', fire };
      }
      default:
        return { actor, label: 'has exited', fire: () => this.#join() };
    }
  }

  /** @internal */
  abandon(): void {
    this.#endResources();
    this.#untrack();
  }

  #start(): void {
    this.table.change('begin', this.id);
    this.enter(() => {
      this.#process = this.#hooks.start();
      if (this.hasStopped) return;
      const evaluation = Promise.resolve(this.#hooks.run());
      this.#isEvaluating = true;
      void evaluation
        .catch((error: unknown) => this.throwUncaught(error))
        .then(() => (this.#isEvaluating = false));
    });
  }

  #finish(): void {
    const process = this.#process!;
    if (this.#hasSaidBeforeExit || process.listenerCount('beforeExit') === 0) {
      return this.#exit(process.exitCode ?? (this.#isEvaluating ? UNSETTLED_AWAIT : undefined));
    }
    const announce = (): void => {
      if (!this.#isIdle()) return;
      this.#hasSaidBeforeExit = true;
      process.emit('beforeExit', Number(process.exitCode ?? 0));
    };
    if (currentRun()) return this.enter(announce);
    // In real time, work that the listeners start can be over before the rig next looks. Between two
    // immediates Node runs only ticks and microtasks, so the second one sees it.
    realSetImmediate(this.expectCallback(), announce);
    realSetImmediate(() => {
      if (this.#isIdle() && this.#hasSaidBeforeExit) this.#finish();
    });
  }

  #isIdle(): boolean {
    this.refresh();
    return !this.isEnding && this.table.read('isIdle', this.id) === 1;
  }

  #exit(code: number | string | undefined): void {
    const process = this.#process!;
    if (code !== undefined) process.exitCode = code;
    if (!this.#isExiting) {
      this.#isExiting = true;
      this.enter(() => process.emit('exit', Number(process.exitCode ?? 0)));
    }
    this.stop(Number(process.exitCode ?? 0));
  }

  #join(): void {
    this.table.change('join', this.id);
    this.#parentContext.runInAsyncScope(() => this.#hooks.onJoin(this.#exitCode));
  }

  #endResources(): void {
    const resources = [...this.#resources];
    this.#resources.clear();
    for (const resource of resources) resource.end?.();
  }
}

function unhandled(reason: unknown): Error {
  const message = `The promise rejected with the reason "${String(reason)}".`;
  return Object.assign(new Error(message), {
    name: 'UnhandledPromiseRejection',
    code: 'ERR_UNHANDLED_REJECTION',
  });
}
