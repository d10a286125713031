/** The processes backend as the seam sees it: handles, operations, faults and misuse. */
import {
  type Backend,
  type Evidence,
  defineBackend,
  lazySides,
  type Objection,
  type StandIn,
} from '../../backend.ts';
import type { ProcessesApi, ProcessesControls, Signal } from './api.ts';
import { BY_HANDLE, BY_PID, failing, races, type Recycling, recyclings } from './faults.ts';
import type { ProcessesInternals } from './internals.ts';
// oxlint-disable-next-line import/no-unassigned-import -- it must load before any test runs
import './originals.ts';
import { noteAttempt, type SignalOp } from './signalling.ts';

type Recycled<Names extends string = never> = Record<Names | Recycling, unknown>;
type Raced<Names extends string = never> = Recycled<Names | 'exited'>;

/** The names of each operation's faults. */
export interface ProcessesFaults {
  getpid: Recycled;
  list: Recycled;
  cmdline: Raced;
  stat: Raced;
  threads: Raced;
  exe: Raced;
  uid: Raced;
  kill: Raced<'denied'>;
  pidfdOpen: Raced<'exhausted'>;
  pidfdSendSignal: Raced<'denied'>;
  pidfdPoll: Raced;
  pidfdClose: Recycled;
  procOpen: Raced<'exhausted'>;
  procRead: Raced;
  procClose: Recycled;
  spawn: Recycled<'failed' | 'missing'>;
  wait: Raced;
  tryWait: Raced;
}

export type ProcessesStandIn = StandIn<ProcessesApi, ProcessesFaults, ProcessesControls>;

const READ = { sync: true, readOnly: true } as const;

interface JudgedCall<Args> {
  readonly internals: ProcessesInternals;
  readonly args: Args;
  evidence(role: string): Evidence;
}

/** What the two calls that send a signal have in common. */
interface SignalRules {
  readonly sync: true;
  readonly readOnly: typeof onlyAsks;
  readonly strictAdds: readonly string[];
  guard(call: JudgedCall<readonly [number, (Signal | undefined)?]>): undefined;
  observe(call: JudgedCall<unknown>): Objection | undefined;
}

function signals(op: SignalOp): SignalRules {
  return {
    sync: true,
    readOnly: onlyAsks,
    strictAdds: [
      'processes that ignore TERM, die slowly or fork',
      'checks for survivors, orphans and devices still held',
      'bystanders with a near-miss command line',
    ],
    guard(call) {
      noteAttempt(call.internals, op, call.args, () => call.evidence('signalled'));
    },
    observe: ({ internals }) => internals.signalLog.objection(),
  };
}

function judgeSpawn(
  call: JudgedCall<unknown>,
  outcome: PromiseSettledResult<number>,
): Objection | undefined {
  const { endings, decoys, forks } = call.internals;
  if (forks) forks.birth = call.evidence('forked');
  if (outcome.status === 'rejected') return undefined;
  return endings?.noteSpawn(decoys.byPid(outcome.value)!, call.evidence('spawned'));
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
  defineBackend<ProcessesApi, ProcessesFaults, ProcessesControls, undefined, ProcessesInternals>({
    name: 'processes',
    // No `cleanup`: closing a side frees whatever it still has.
    handles: { pidfd: {}, file: {} },
    ...lazySides({ fake: () => import('./fake.ts'), real: () => import('./real/index.ts') }),
    review: ({ internals }, moment) => internals.review(moment),
    ops: {
      getpid: { ...READ, faults: recyclings('getpid') },
      list: { ...READ, faults: recyclings('list') },
      cmdline: { ...READ, faults: races('cmdline', BY_PID) },
      stat: { ...READ, faults: races('stat', BY_PID) },
      threads: { ...READ, faults: races('threads', BY_PID) },
      exe: { ...READ, faults: races('exe', BY_PID) },
      uid: { ...READ, faults: races('uid', BY_PID) },
      kill: {
        ...signals('kill'),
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
        ...signals('pidfdSendSignal'),
        uses: { pidfd: 0 },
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
        strictAdds: ['a check for children that are never reaped'],
        observe: judgeSpawn,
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
