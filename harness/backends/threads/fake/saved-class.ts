/**
 * Serves a `Worker` class that a module saved or extended before `intercept()`, as CommonJS does.
 * That is Node's own class, so its constructor runs. But it calls `super()` first, and there it gets
 * an object whose native handle starts a worker on the fake in place of a thread.
 */
import type { MessagePort, Worker, WorkerOptions } from 'node:worker_threads';
import { interceptedResources, Patches, UsageError } from '../../../backend.ts';
import type { StartRequest } from '../engine.ts';
import { NODE_THREADS } from '../originals.ts';
import { blankWorker, interception, MEMBERS } from '../worker-class.ts';

/** What Node's constructor posts to a new thread. */
interface LoadScript {
  readonly filename: string;
  readonly doEval: string | false;
  readonly argv: string[] | undefined;
  readonly workerData: unknown;
  readonly publicPort: MessagePort;
  readonly mainThreadPort?: MessagePort;
}

const NodeWorker = NODE_THREADS.Worker;
/** The constructor makes these, and none of them comes to be used. */
const RESOURCES = ['WORKER', 'MESSAGEPORT'];
/** It reads `process.env` so often if it was given no `env`, which it shows in no other way. */
const READS_OF_DEFAULT_ENV = 2;

function nothing(): void {}

function handleKey(): symbol {
  let key: symbol | undefined;
  const spy = new Proxy({}, { get: (_, read: symbol) => ((key ??= read), null) });
  Reflect.get(NodeWorker.prototype, 'threadId', spy);
  return key!;
}

/** Returns the way to stop. */
export function serveSavedClass(patches: Patches): () => void {
  const key = handleKey();
  const watch = new Patches();
  const stopWatching = (): void => {
    watch.restore();
    for (const type of RESOURCES) interceptedResources.delete(type);
  };

  function Base(): object {
    const Class = new.target as unknown as StartRequest['Class'];
    const worker = blankWorker(Class);
    // Node starts one of these for its module hooks.
    if (Class.name === 'InternalWorker') return worker;
    let envReads = 0;
    let args: [string | URL, WorkerOptions];
    stopWatching();
    for (const type of RESOURCES) interceptedResources.add(type);
    const { env } = process;
    watch.replaceGetter(process, 'env', () => () => (envReads++, env));
    const postMessage = (load: LoadScript, transferList: MessagePort[]): void => {
      if (load.publicPort) args = argumentsFor(worker, load, transferList);
    };
    const handle = {
      messagePort: { on: nothing, start: nothing, ref: nothing, unref: nothing, postMessage },
      threadId: -1,
      startThread(): void {
        stopWatching();
        Object.defineProperty(worker, key, { value: null });
        interception.start!(Class, args, worker);
      },
    };
    const set = (): void => {
      watch.restore();
      if (envReads === READS_OF_DEFAULT_ENV) return;
      stopWatching();
      throw new UsageError(
        'This Worker class was saved before intercept(), which then cannot see its `env` option. ' +
          'Load the code that starts the worker with rig.load.',
      );
    };
    return Object.defineProperty(worker, key, { get: () => handle, set, configurable: true });
  }

  const parent = Object.getPrototypeOf(NodeWorker) as object;
  Object.setPrototypeOf(NodeWorker, Object.setPrototypeOf(Base, parent) as object);
  // oxlint-disable-next-line typescript/unbound-method -- it is put on another prototype
  for (const [name, { value, get }] of MEMBERS) {
    if (get) patches.replaceGetter(NodeWorker.prototype, name as never, () => get);
    else patches.replace(NodeWorker.prototype, name as never, () => value as unknown);
  }
  return () => {
    stopWatching();
    Object.setPrototypeOf(NodeWorker, parent);
  };
}

/** Also undoes what the constructor has set up for a real thread. */
function argumentsFor(
  worker: Worker,
  load: LoadScript,
  transferList: MessagePort[],
): [string | URL, WorkerOptions] {
  const nodesOwn = [load.publicPort, load.mainThreadPort];
  for (const port of nodesOwn) port?.close();
  const [stdout, stderr] = [worker.stdout, worker.stderr].map((it) => !it.readableFlowing);
  for (const stream of [worker.stdout, worker.stderr]) stream.unpipe();
  const isUrl = load.doEval === 'data-url';
  return [
    isUrl ? new URL(load.filename) : load.filename,
    {
      eval: load.doEval !== false && !isUrl,
      argv: load.argv,
      workerData: load.workerData,
      transferList: transferList.filter((it) => !nodesOwn.includes(it)),
      stdin: worker.stdin !== null,
      stdout,
      stderr,
    },
  ];
}
