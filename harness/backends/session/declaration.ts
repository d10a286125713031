/** The session backend as the seam sees it: handles, operations, faults and misuse. */
import { type Backend, defineBackend } from '../../core/backend.ts';
import type { StandIn } from '../../core/stand-in.ts';
import type { SessionApi, SessionControls } from './api.ts';
import type { Mishap } from './driver.ts';
import { openFake } from './fake.ts';
import { type Answered, FAILED_RESULT, mishapsOf, REFUSED_STOP } from './faults.ts';
import { openReal } from './real.ts';
import type { AllControls } from './side.ts';

/** The names of each operation's faults. */
export interface SessionFaults {
  start: Record<Mishap, unknown>;
  invoke: Record<Mishap | 'failedResult', unknown>;
  stop: Record<Mishap | 'refused', unknown>;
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
  AllControls,
  Answered
>({
  name: 'sessions',
  // No `cleanup`: closing a side ends whatever hosts it still has.
  handles: { runtime: {} },
  state: () => new WeakSet(),
  fake: openFake,
  real: openReal,
  ops: {
    start: { ...REQUEST, opens: 'runtime', faults: mishapsOf('start') },
    invoke: {
      ...REQUEST,
      uses: { runtime: 0 },
      inOrder: true,
      // The client survives it, and answers `host_unavailable`.
      forwards: ['use-after-release'],
      faults: { ...mishapsOf('invoke'), failedResult: FAILED_RESULT },
    },
    stop: {
      ...REQUEST,
      closes: { runtime: 0 },
      idempotent: true,
      // The client survives it too: the stop waits its turn.
      forwards: ['release-in-use'],
      failureLeaves: 'released',
      faults: { ...mishapsOf('stop'), refused: REFUSED_STOP },
    },
  },
});
