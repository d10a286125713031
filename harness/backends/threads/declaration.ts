/** The threads backend as the seam sees it: handles, operations and faults. */
import {
  type Backend,
  type DefaultFault,
  defineBackend,
  lazySides,
  type StandIn,
} from '../../backend.ts';
import type { ThreadsApi, ThreadsControls } from './api.ts';
import type { Death, StartFault } from './engine.ts';
import { MESSAGE_FAULTS, START_FAULTS, type ThreadsInternals } from './faults.ts';
import { NODE_THREADS } from './originals.ts';

/** The names of each operation's faults. */
export interface ThreadsFaults {
  start: Record<StartFault | 'refused', unknown>;
  postMessage: Record<Death, unknown>;
  terminate: DefaultFault;
}

export type ThreadsStandIn = StandIn<ThreadsApi, ThreadsFaults, ThreadsControls>;

/** Worker threads: their scripts run in the test's own thread, or in hardware mode on real ones. */
export const threadsBackend: Backend<ThreadsApi, ThreadsFaults, ThreadsControls> = defineBackend<
  ThreadsApi,
  ThreadsFaults,
  ThreadsControls,
  undefined,
  ThreadsInternals
>({
  name: 'threads',
  // A worker ends by itself as it exits. No `cleanup`: closing a side ends those that are left.
  handles: { worker: {} },
  ...lazySides({ fake: () => import('./fake/index.ts'), real: () => import('./real.ts') }),
  ops: {
    start: { sync: true, opens: 'worker', faults: START_FAULTS },
    postMessage: {
      sync: true,
      uses: { worker: (target) => (target instanceof NODE_THREADS.MessagePort ? [] : target) },
      faults: MESSAGE_FAULTS,
    },
    terminate: { sync: true, uses: { worker: 0 }, faults: {} },
  },
});
