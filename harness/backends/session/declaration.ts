/** The session backend as the seam sees it: handles, operations, faults and misuse. */
import { type Backend, defineBackend, lazySides, type StandIn } from '../../backend.ts';
import type { SessionApi, SessionControls } from './api.ts';
import type { HostFault } from './engine.ts';
import { type Answered, FAILED_RESULT, hostFaultsOf, REFUSED_STOP } from './faults.ts';
import type { SessionInternals } from './side.ts';
// oxlint-disable-next-line import/no-unassigned-import -- it must load before any test runs
import './originals.ts';

/** The names of each operation's faults. */
export interface SessionFaults {
  start: Record<HostFault, unknown>;
  invoke: Record<HostFault | 'failedResult', unknown>;
  stop: Record<HostFault | 'refused', unknown>;
}

export type SessionStandIn = StandIn<SessionApi, SessionFaults, SessionControls>;

function noteAnswer(call: { readonly state: Answered }): void {
  call.state.add(call);
}

const REQUEST = {
  // It may be waiting for a deadline. The real side tells the rig when it is waiting for a host.
  waits: true,
  observe: noteAnswer,
} as const;

/** Session runtimes: a WASM fake, or in hardware mode a host process for each runtime. */
export const sessionBackend: Backend<SessionApi, SessionFaults, SessionControls> = defineBackend<
  SessionApi,
  SessionFaults,
  SessionControls,
  Answered,
  SessionInternals
>({
  name: 'sessions',
  // No `cleanup`: closing a side ends whatever hosts it still has.
  handles: { runtime: {} },
  state: () => new WeakSet(),
  ...lazySides({ fake: () => import('./fake.ts'), real: () => import('./real/index.ts') }),
  ops: {
    start: { ...REQUEST, opens: 'runtime', faults: hostFaultsOf('start') },
    invoke: {
      ...REQUEST,
      uses: { runtime: 0 },
      inOrder: true,
      // The client survives it, and answers `host_unavailable`.
      forwards: ['use-after-release'],
      faults: { ...hostFaultsOf('invoke'), failedResult: FAILED_RESULT },
    },
    stop: {
      ...REQUEST,
      closes: { runtime: 0 },
      idempotent: true,
      // The client survives it too: the stop waits its turn.
      forwards: ['release-in-use'],
      failureLeaves: 'released',
      faults: { ...hostFaultsOf('stop'), refused: REFUSED_STOP },
    },
  },
});
