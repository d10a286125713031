/** The chips backend as the seam sees it: handles, operations, faults and misuse. */
import { type Backend, defineBackend } from '../../core/backend.ts';
import type { CallContext } from '../../core/declaration.ts';
import type { StandIn } from '../../core/stand-in.ts';
import type { ChipApi, ChipControls, RunArgs } from './api.ts';
import { type Part, partsOf } from './events.ts';
import { openFake } from './fake.ts';
import { commandFaults, releaseFaults, runFaults, SPAWN_FAULTS, throwing } from './faults.ts';
import { judge } from './misuse.ts';
import { openReal } from './real.ts';

type Named<Names extends string> = Record<Names, unknown>;
/** These have only the seam's own `failed`, which no search injects unless it is named. */
type Undeclared = Partial<Named<'failed'>>;

interface Declared {
  init: Named<'failed'>;
  register: Named<'failed' | 'partial'>;
  launch: Named<'failed' | 'poisonsDevice' | 'hangs'>;
  run: Declared['launch'];
  malloc: Named<'oom'>;
  free: Named<'refused' | 'hangs'>;
  finalize: Declared['free'];
  copyTo: Named<'failed'>;
  copyFrom: Named<'failed'>;
  reset: Named<'failed'>;
  spawnChild: Named<keyof typeof SPAWN_FAULTS>;
  storeCommand: Named<'failed' | 'childDies' | 'childHangs'>;
  request: Declared['storeCommand'];
}

/** The names of each operation's faults. */
export type ChipFaults = Declared & Record<Exclude<keyof ChipApi, keyof Declared>, Undeclared>;

export type ChipStandIn = StandIn<ChipApi, ChipFaults, ChipControls>;

/** A finalized worker answers "not initialized", so such a call is recorded and goes on. */
const ON_CHIP = { uses: { chip: 0 }, forwards: ['use-after-release'], observe: judge } as const;
const ON_BUFFER = { ...ON_CHIP, uses: { chip: 0, buffer: 1 } } as const;
const ON_RUN = { ...ON_CHIP, uses: { chip: 0, run: 1 } } as const;
const RUNS = {
  ...ON_CHIP,
  uses: { chip: 0, buffer: (_chip: unknown, _id: number, args?: RunArgs) => args?.buffers },
} as const;

const ON_CHILD = { uses: { child: 0 } } as const;

type Call = CallContext<unknown[], ChipControls, undefined>;
type Access = typeof ON_CHILD & { touches(call: Call): string[]; readOnly?: boolean };

function store(...parts: Part[]): Access {
  return { ...ON_CHILD, touches: (call) => partsOf(call.nameOf(call.args[0]), ...parts) };
}

function load(part: Part): Access {
  return { ...store(part), readOnly: true };
}

/** Accelerator workers: a WASM fake, or in hardware mode real processes on a real driver. */
export const chipBackend: Backend<ChipApi, ChipFaults, ChipControls> = defineBackend<
  ChipApi,
  ChipFaults,
  ChipControls
>({
  name: 'chips',
  // No `cleanup`: closing a side frees whatever it still has, and ends its children.
  handles: {
    chip: {},
    buffer: { parent: 'chip', closesWithParent: true },
    run: { parent: 'chip', closesWithParent: true },
    child: {},
  },
  fake: openFake,
  real: openReal,
  ops: {
    createChip: { sync: true, opens: 'chip' },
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
      faults: { oom: throwing('malloc', 'oom', 'out-of-memory') },
    },
    free: {
      uses: { chip: 0 },
      closes: { buffer: 1 },
      observe: judge,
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
      faults: { failed: { ...throwing('reset', 'failed', 'device'), explored: false } },
    },
    finalize: { closes: { chip: 0 }, idempotent: true, faults: releaseFaults('finalize') },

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
      ...store('data'),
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
    releaseChild: { closes: { child: 0 }, observe: judge },
  },
});
