/** The calls behind Node's `Worker` and `MessagePort`, and the levers that a test has on them. */
import type { MessagePort, TransferListItem, Worker, WorkerOptions } from 'node:worker_threads';

export type Transfer =
  readonly TransferListItem[] | { readonly transfer?: readonly TransferListItem[] };

export interface ThreadsApi {
  /** As `new Worker`. */
  readonly start: (script: string | URL, options?: WorkerOptions) => Worker;
  /** As the target's own method. */
  readonly postMessage: (target: Worker | MessagePort, value: unknown, transfer?: Transfer) => void;
  /** Tells the worker to stop. Its `exit` event says when it has. */
  readonly terminate: (worker: Worker) => void;
}

export interface ThreadsControls {
  /** Stands behind `node:worker_threads` and `MessageChannel` until the rig closes. */
  readonly intercept: () => void;
  /** The workers whose `exit` has yet to be emitted, oldest first. */
  readonly running: () => Worker[];
  /** Resolves to the worker's exit code, even if it has exited already. */
  readonly exitOf: (worker: Worker) => Promise<number>;
}
