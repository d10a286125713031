/**
 * The fake side: each worker's script runs in this thread, as an isolate. Its state and the orders
 * that Node allows are in assembly/threads, and its faults in ../faults.ts.
 */
import nodeThreads, { type MessagePort } from 'node:worker_threads';
import type { Isolate, IsolateTable, Patches, SideContext } from '../../../backend.ts';
import type { Transfer } from '../api.ts';
import type { Death, StartRequest, ThreadsEngine } from '../engine.ts';
import { NODE_THREADS } from '../originals.ts';
import { sideOver, type ThreadsSide } from '../side.ts';
import { Worker } from '../worker-class.ts';
import { Channels } from './channels.ts';
import { isolates } from './kit.ts';
import { portStates } from './port.ts';
import { serveSavedClass } from './saved-class.ts';
import { FakeThread, type ThreadHost } from './thread.ts';

/** So many looks at empty ports within one step are a loop that waits for another thread. */
const EMPTY_LOOKS_LIMIT = 100_000;

let intercepting: FakeEngine | undefined;
let emptyLooks = 0;

/** Like `Worker`, these two serve whichever rig is intercepting when they are called. */
const MessageChannel = new Proxy(NODE_THREADS.MessageChannel, {
  construct: (Real, args, Class): object =>
    intercepting
      ? Object.assign(Object.create(Class.prototype as object), intercepting.channels.open())
      : Reflect.construct(Real, args, Class),
});

function receiveMessageOnPort(port: MessagePort): { message: unknown } | undefined {
  const state = portStates.get(port);
  if (state === undefined) return NODE_THREADS.receiveMessageOnPort(port);
  const taken = state.endpoint.take();
  if (taken) return { message: state.host.unpack(taken.message) };
  if (++emptyLooks > EMPTY_LOOKS_LIMIT)
    throw isolates.blockingError('A loop on receiveMessageOnPort');
  return undefined;
}

class FakeEngine implements ThreadsEngine, ThreadHost {
  readonly table: IsolateTable;
  readonly channels: Channels;
  /** By worker, and by isolate. */
  readonly #threads = new Map<object, FakeThread>();
  #lastThreadId = 0;
  #stopServing: (() => void) | undefined;

  constructor(context: SideContext) {
    this.table = new isolates.IsolateTable(context);
    this.channels = new Channels(this.table, context);
  }

  start(request: StartRequest): FakeThread {
    const thread = new FakeThread(this, request, this.#lastThreadId + 1);
    this.#lastThreadId++;
    this.#threads.set(thread.worker, thread).set(thread.isolate, thread);
    return thread;
  }

  moduleWith(members: object): object {
    return { ...NODE_THREADS, Worker, MessageChannel, receiveMessageOnPort, ...members };
  }

  postOnPort(port: MessagePort, ...args: [unknown, Transfer?]): void {
    const state = portStates.get(port);
    if (state) this.channels.send(state.endpoint, args);
    else port.postMessage(...(args as [unknown]));
  }

  victimOf(target: object): ((death: Death) => void) | undefined {
    const endpoint = portStates.get(target)?.endpoint;
    const threadOf = (key: Isolate | object | undefined): FakeThread | undefined =>
      key && this.#threads.get(key);
    const thread = threadOf(target) ?? threadOf(endpoint?.owner) ?? threadOf(endpoint?.peer?.owner);
    return thread?.canBeStruck ? (death) => thread.strike(death, 'postMessage') : undefined;
  }

  intercept(patches: Patches): void {
    // oxlint-disable-next-line typescript/no-this-alias -- it is a registry of one
    intercepting = this;
    this.#stopServing = serveSavedClass(patches);
    patches.replace(nodeThreads, 'MessageChannel', () => MessageChannel);
    patches.replace(globalThis, 'MessageChannel', () => MessageChannel);
    patches.replace(nodeThreads, 'receiveMessageOnPort', () => receiveMessageOnPort);
    const isAlone = (): boolean => [...this.#threads.values()].every((it) => it.isolate.hasStopped);
    patches.replace(Atomics, 'wait', (wait) => isolates.refusingWait(wait, isAlone));
  }

  close(): void {
    if (intercepting === this) intercepting = undefined;
    this.#stopServing?.();
    this.table.close();
  }
}

export function openFake(context: SideContext): ThreadsSide {
  const engine = new FakeEngine(context);
  const events = (): ReturnType<IsolateTable['events']> => {
    emptyLooks = 0;
    return engine.table.events();
  };
  return sideOver(engine, context, { description: 'threads: the WASM fake', events });
}
