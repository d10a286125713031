/** What the fake and the real side each provide. */
import type { MessagePort, Worker } from 'node:worker_threads';
import type { Patches } from '../../backend.ts';
import type { Transfer } from './api.ts';

/** How a fault ends a worker: with an uncaught error, or as by `process.exit(1)`. */
export type Death = 'crashes' | 'exits';
export type StartFault = Death | 'failed';

export interface StartRequest {
  /** As given to `new Worker`, unchecked. */
  readonly script: unknown;
  readonly options: unknown;
  /** `Worker` or a subclass. */
  readonly Class: new (...args: never[]) => object;
  /** The instance, if Node's own constructor has made it. */
  readonly made: Worker | undefined;
  readonly fault: StartFault | undefined;
  /** To be called just before `exit` is emitted. */
  onExit(exitCode: number): void;
}

/** What stands behind one `Worker`. */
export interface Thread {
  readonly worker: Worker;
  postMessage(...args: [unknown, Transfer?]): void;
  terminate(): void;
  /** Gives one of the worker's other members. A method must need no `this`. */
  member(name: string): unknown;
}

export interface ThreadsEngine {
  start(request: StartRequest): Thread;
  postOnPort(port: MessagePort, ...args: [unknown, Transfer?]): void;
  /** The way to end the worker that sends or gets a message on `target`, if there is one. */
  victimOf(target: object): ((death: Death) => void) | undefined;
  /** Patches whatever it needs besides `Worker`. */
  intercept(patches: Patches): void;
  close(): void | Promise<void>;
}
