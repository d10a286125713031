/** The real side: Node's own threads. Ports are left alone, so only a `Worker` meets the seam. */
import type { Worker, WorkerOptions } from 'node:worker_threads';
import { InjectedFault, type SideContext } from '../../backend.ts';
import type { Death, StartRequest, Thread, ThreadsEngine } from './engine.ts';
import { initFailure } from './faults.ts';
import { NODE_THREADS } from './originals.ts';
import { sideOver, type ThreadsSide } from './side.ts';

const { prototype } = NODE_THREADS.Worker;

class RealThread implements Thread {
  readonly worker: Worker;
  readonly #context: SideContext;
  /** What a fault makes it report before its `exit`. */
  #error: Error | undefined;
  #isStruck = false;
  #isTerminating = false;

  constructor(request: StartRequest, context: SideContext) {
    const { script, options, Class, fault } = request;
    this.#context = context;
    // A worker that a fault ends at its start must not run the user's script.
    const args = fault
      ? ['process.exit(1)', { ...(options as WorkerOptions), eval: true }]
      : [script, options];
    const worker = (this.worker = Reflect.construct(NODE_THREADS.Worker, args, Class) as Worker);
    if (fault === 'failed') this.#error = initFailure(fault, 'EMFILE');
    if (fault === 'crashes') this.#error = new InjectedFault('start', fault);

    // A listener could be removed by the code under test.
    const emit = worker.emit.bind(worker) as (event: string, ...args: unknown[]) => boolean;
    const watched = (event: string, ...values: unknown[]): boolean => {
      if (event === 'online' && fault === 'failed') return false;
      if (event !== 'exit') return emit(event, ...values);
      const exitCode = this.#isStruck ? 1 : (values[0] as number);
      request.onExit(exitCode);
      if (this.#error) emit('error', this.#error);
      return emit(event, exitCode);
    };
    Object.defineProperty(worker, 'emit', { value: watched, writable: true, configurable: true });
  }

  get canBeStruck(): boolean {
    return !this.#isTerminating && this.member('threadId') !== -1;
  }

  postMessage(...args: unknown[]): void {
    Reflect.apply(this.member('postMessage') as () => void, this.worker, args);
  }

  terminate(): void {
    this.#isTerminating = true;
    this.#context.outside(prototype.terminate.call(this.worker));
  }

  strike(death: Death): void {
    this.#isStruck = true;
    if (death === 'crashes') this.#error ??= new InjectedFault('postMessage', death);
    this.terminate();
  }

  member(name: string): unknown {
    return Reflect.get(prototype, name, this.worker);
  }
}

export function openReal(context: SideContext): ThreadsSide {
  const threads = new Map<object, RealThread>();
  const engine: ThreadsEngine = {
    start(request) {
      const thread = new RealThread(request, context);
      threads.set(thread.worker, thread);
      return thread;
    },
    postOnPort: (port, ...args) => port.postMessage(...(args as [unknown])),
    victimOf(target) {
      const thread = threads.get(target);
      return thread?.canBeStruck ? (death) => thread.strike(death) : undefined;
    },
    intercept() {},
    async close() {
      const left = [...threads.values()].map(({ worker }) => worker);
      // A pool would take the exit for a crash, and start a worker that no rig ends.
      for (const worker of left) worker.removeAllListeners().on('error', () => {});
      await Promise.all(left.map((worker) => prototype.terminate.call(worker)));
    },
  };
  return sideOver(engine, context, { description: `threads: those of Node ${process.version}` });
}
