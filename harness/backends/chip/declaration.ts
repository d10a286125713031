/** The chips backend as the seam sees it: handles, operations, faults and misuse. */
import {
  type Backend,
  type DefaultFault,
  defineBackend,
  type FaultNames,
  lazySides,
  type StandIn,
} from '../../backend.ts';
import type { ChipApi, ChipControls, RunArgs } from './api.ts';
import type { ChipCall, Directory } from './directory.ts';
import { type Part, partsOf } from './events.ts';
import { commandFaults, releaseFaults, runFaults, SPAWN_FAULTS, throwing } from './faults.ts';
import { following, judge } from './misuse.ts';

interface DeclaredChipFaults {
  init: FaultNames<'failed'>;
  register: FaultNames<'failed' | 'partial'>;
  launch: FaultNames<'failed' | 'poisonsDevice' | 'hangs' | 'poisonsProcess'>;
  run: DeclaredChipFaults['launch'];
  malloc: FaultNames<'oom'>;
  free: FaultNames<'refused' | 'hangs'>;
  finalize: DeclaredChipFaults['free'];
  copyTo: FaultNames<'failed'>;
  copyFrom: FaultNames<'failed'>;
  reset: FaultNames<'failed'>;
  spawnChild: FaultNames<keyof typeof SPAWN_FAULTS>;
  storeCommand: FaultNames<'failed' | 'childDies' | 'childHangs' | 'poisonsProcess'>;
  request: DeclaredChipFaults['storeCommand'];
}

/** The names of each operation's faults. */
export type ChipFaults = DeclaredChipFaults &
  Record<Exclude<keyof ChipApi, keyof DeclaredChipFaults>, DefaultFault>;

export type ChipStandIn = StandIn<ChipApi, ChipFaults, ChipControls>;

/** A finalized worker answers "not initialized", so such a call is recorded and goes on. */
const ON_CHIP = {
  uses: { chip: 0 },
  forwards: ['use-after-release'],
  observe: judge,
  faults: {},
} as const;
const ON_BUFFER = {
  ...ON_CHIP,
  uses: { chip: 0, buffer: 1 },
  observe: following('copies'),
} as const;
const ON_RUN = { ...ON_CHIP, uses: { chip: 0, run: 1 } } as const;
const RUNS = {
  ...ON_CHIP,
  uses: { chip: 0, buffer: (_chip: unknown, _id: number, args?: RunArgs) => args?.buffers },
  observe: following('runs'),
} as const;

const ON_CHILD = { uses: { child: 0 }, faults: {} } as const;

type MailboxAccess = typeof ON_CHILD & { touches(call: ChipCall): string[]; readOnly?: boolean };

function store(...parts: Part[]): MailboxAccess {
  return { ...ON_CHILD, touches: (call) => partsOf(call.nameOf(call.args[0]), ...parts) };
}

function load(part: Part): MailboxAccess {
  return { ...store(part), readOnly: true };
}

/** Accelerator workers: a WASM fake, or in hardware mode real processes on a real driver. */
export const chipBackend: Backend<ChipApi, ChipFaults, ChipControls> = defineBackend<
  ChipApi,
  ChipFaults,
  ChipControls,
  undefined,
  Directory
>({
  name: 'chips',
  // No `cleanup`: closing a side frees whatever it still has, and ends its children.
  handles: {
    chip: {},
    buffer: { parent: 'chip', closesWithParent: true },
    run: { parent: 'chip', closesWithParent: true },
    child: {},
  },
  ...lazySides({ fake: () => import('./fake.ts'), real: () => import('./real/index.ts') }),
  ops: {
    createChip: { sync: true, opens: 'chip', faults: {} },
    init: { ...ON_CHIP, faults: { failed: throwing('init', 'failed', 'device') } },
    register: {
      ...ON_CHIP,
      faults: {
        failed: throwing('register', 'failed', 'device'),
        partial: { ...throwing('register', 'partial', 'device'), when: 'after' },
      },
    },
    unregister: ON_CHIP,
    launch: { ...RUNS, opens: 'run', waits: true, faults: runFaults('launch') },
    poll: { ...ON_RUN, readOnly: true },
    wait: { ...ON_RUN, waits: true },
    run: { ...RUNS, waits: true, faults: runFaults('run') },
    malloc: {
      ...ON_CHIP,
      opens: 'buffer',
      observe: following('allocates'),
      strictAdds: ['buffers that an error path forgets'],
      faults: { oom: throwing('malloc', 'oom', 'out-of-memory') },
    },
    free: {
      uses: { chip: 0 },
      closes: { buffer: 1 },
      observe: following('frees'),
      faults: releaseFaults('free'),
    },
    copyTo: {
      ...ON_BUFFER,
      waits: true,
      faults: { failed: throwing('copyTo', 'failed', 'device') },
    },
    copyFrom: {
      ...ON_BUFFER,
      waits: true,
      faults: { failed: throwing('copyFrom', 'failed', 'device') },
    },
    memoryInUse: { ...ON_CHIP, readOnly: true },
    reset: {
      ...ON_CHIP,
      observe: following('empties'),
      faults: { failed: { ...throwing('reset', 'failed', 'device'), explored: false } },
    },
    finalize: {
      closes: { chip: 0 },
      idempotent: true,
      observe: (call, outcome) =>
        outcome.status === 'fulfilled'
          ? call.internals.forgotten?.emptied(call.nameOf(call.args[0]))
          : undefined,
      faults: releaseFaults('finalize'),
    },

    spawnChild: { opens: 'child', faults: SPAWN_FAULTS },
    loadState: { ...load('control'), word: 'state' },
    storeState: {
      ...ON_CHILD,
      word: 'state',
      // Any state but a shutdown decides whether the next command finds the mailbox busy.
      touches: (call) =>
        call.args[1] === 'SHUTDOWN'
          ? partsOf(call.nameOf(call.args[0]), 'control')
          : partsOf(call.nameOf(call.args[0]), 'control', 'data'),
    },
    waitState: { ...load('control'), word: 'state', waits: true },
    loadShutdown: { ...load('control'), word: 'shutdown' },
    storeShutdown: { ...store('control'), word: 'shutdown' },
    loadError: { ...load('data'), word: 'error', observe: judge },
    clearError: { ...store('data'), word: 'error' },
    storeCommand: {
      // The state word says whether the mailbox is busy.
      ...store('control', 'data'),
      word: 'command',
      observe: judge,
      faults: commandFaults('storeCommand'),
    },
    loadResult: { ...load('data'), word: 'result' },
    waitReady: { ...store('control', 'data'), waits: true },
    request: {
      ...store('control', 'data'),
      waits: true,
      observe: judge,
      faults: commandFaults('request'),
    },
    pollExit: load('life'),
    waitExit: { ...load('life'), waits: true },
    kill: ON_CHILD,
    releaseChild: { closes: { child: 0 }, observe: judge, faults: {} },
  },
});
