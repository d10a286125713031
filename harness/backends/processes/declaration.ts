/** The processes backend as the seam sees it: handles, operations, faults and misuse. */
import { type Backend, defineBackend } from '../../core/backend.ts';
import type { Objection } from '../../core/declaration.ts';
import type { StandIn } from '../../core/stand-in.ts';
import type { ProcessesApi, ProcessesControls } from './api.ts';
import { openFake } from './fake.ts';
import { BY_HANDLE, BY_PID, failing, races, type Recycling, recyclings } from './faults.ts';
import { openReal } from './real.ts';
import { stageOf } from './side.ts';

type Named<Names extends string = never> = Record<Names | Recycling, unknown>;
type Raced<Names extends string = never> = Named<Names | 'exited'>;

/** The names of each operation's faults. */
export interface ProcessesFaults {
  getpid: Named;
  list: Named;
  cmdline: Raced;
  stat: Raced;
  threads: Raced;
  exe: Raced;
  uid: Raced;
  kill: Raced<'denied'>;
  pidfdOpen: Raced<'exhausted'>;
  pidfdSendSignal: Raced<'denied'>;
  pidfdPoll: Raced;
  pidfdClose: Named;
  procOpen: Raced<'exhausted'>;
  procRead: Raced;
  procClose: Named;
  spawn: Named<'failed' | 'missing'>;
  wait: Raced;
  tryWait: Raced;
}

export type ProcessesStandIn = StandIn<ProcessesApi, ProcessesFaults, ProcessesControls>;

const READ = { sync: true, readOnly: true } as const;

function judgeSignal({ controls }: { controls: ProcessesControls }): Objection | undefined {
  return stageOf(controls).witness.objection();
}

/** Signal 0 is how most code polls for an exit. */
function onlyAsks({ args }: { args: unknown[] }): boolean {
  return args[1] === 0;
}

/** Nothing obliges a caller to survive it, so it is opt-in. */
function denied(op: string): { error(): Error; explored: false } {
  return { ...failing(op, 'denied', 'EPERM'), explored: false };
}

/** Linux's process table: a WASM fake, or in hardware mode real processes in a private namespace. */
export const processesBackend: Backend<ProcessesApi, ProcessesFaults, ProcessesControls> =
  defineBackend<ProcessesApi, ProcessesFaults, ProcessesControls>({
    name: 'processes',
    // No `cleanup`: closing a side frees whatever it still has.
    handles: { pidfd: {}, file: {} },
    fake: openFake,
    real: openReal,
    ops: {
      getpid: { ...READ, faults: recyclings('getpid') },
      list: { ...READ, faults: recyclings('list') },
      cmdline: { ...READ, faults: races('cmdline', BY_PID) },
      stat: { ...READ, faults: races('stat', BY_PID) },
      threads: { ...READ, faults: races('threads', BY_PID) },
      exe: { ...READ, faults: races('exe', BY_PID) },
      uid: { ...READ, faults: races('uid', BY_PID) },
      kill: {
        sync: true,
        readOnly: onlyAsks,
        observe: judgeSignal,
        faults: { denied: denied('kill'), ...races('kill', BY_PID) },
      },

      pidfdOpen: {
        sync: true,
        opens: 'pidfd',
        faults: {
          exhausted: failing('pidfdOpen', 'exhausted', 'EMFILE'),
          ...races('pidfdOpen', BY_PID),
        },
      },
      pidfdSendSignal: {
        sync: true,
        readOnly: onlyAsks,
        uses: { pidfd: 0 },
        observe: judgeSignal,
        faults: { denied: denied('pidfdSendSignal'), ...races('pidfdSendSignal', BY_HANDLE) },
      },
      pidfdPoll: { ...READ, uses: { pidfd: 0 }, faults: races('pidfdPoll', BY_HANDLE) },
      pidfdClose: { sync: true, closes: { pidfd: 0 }, faults: recyclings('pidfdClose', BY_HANDLE) },

      procOpen: {
        sync: true,
        opens: 'file',
        faults: {
          exhausted: failing('procOpen', 'exhausted', 'EMFILE'),
          ...races('procOpen', BY_PID),
        },
      },
      procRead: { ...READ, uses: { file: 0 }, faults: races('procRead', BY_HANDLE) },
      procClose: { sync: true, closes: { file: 0 }, faults: recyclings('procClose', BY_HANDLE) },

      spawn: {
        sync: true,
        faults: {
          failed: failing('spawn', 'failed', 'EAGAIN'),
          missing: { ...failing('spawn', 'missing', 'ENOENT'), explored: false },
          ...recyclings('spawn'),
        },
      },
      wait: { waits: true, faults: races('wait', BY_PID) },
      tryWait: {
        sync: true,
        readOnly: (call) => !BY_PID(call)?.hasExited,
        faults: races('tryWait', BY_PID),
      },
    },
  });
