/** Says which isolate's code is running: a worker or a forked child whose script runs in this process. */
import { AsyncLocalStorage } from 'node:async_hooks';

export interface RunningIsolate {
  /** Its name in reports. */
  readonly name: string;
  readonly hasStopped: boolean;
  /** Leaves its code by throwing, once it has stopped. */
  unwind(): never;
  /** Calls the listener when it stops, or now if it has. */
  onStop(listener: () => void): void;
  /** Keeps it alive until `work` settles. The result never settles if it has stopped by then. */
  waitFor<T>(work: Promise<T>): Promise<T>;
  /** Keeps it alive until the result is called, which runs `work` in it unless it has stopped. */
  expectCallback(): (work?: () => void) => void;
}

/** Enabled only while there are isolates, since on Node 20 it slows every promise. */
export const isolateScope: AsyncLocalStorage<RunningIsolate | undefined> = new AsyncLocalStorage();

/** Runs work of the main thread's, even if an isolate's code has brought it about. */
export function outsideIsolates(work: () => void): void {
  if (isolateScope.getStore()) isolateScope.run(undefined, work);
  else work();
}
