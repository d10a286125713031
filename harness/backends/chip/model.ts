/**
 * Workers in this process and in children. How long a real kernel takes is no matter for
 * comparison, so a run is either waited for or held.
 */
import type { ModelRef, ModelSequence, SideModel } from '../../backend.ts';
import type { ChildView, ChipApi, ChipControls } from './api.ts';
import { STATE_NAMES, STEP_NAMES } from './codes.ts';
import { chipBackend, type ChipFaults } from './declaration.ts';
import { vectorAdd } from './vector-add.ts';

type ChipSequence = ModelSequence<ChipApi, ChipFaults, ChipControls>;

const ITEMS = 4;
const BUFFER_BYTES = 4 * ITEMS;
const NO_SUCH_DEVICE = 999;
const MOST_CHIPS = 2;
const MOST_CHILDREN = 2;

const ownerOf = (ref: ModelRef): ModelRef => ref.args[0] as ModelRef;
const deviceOf = (s: ChipSequence): unknown =>
  s.chance(0.95) ? s.pick(s.results('devices')).get(0) : NO_SUCH_DEVICE;
const callableId = (s: ChipSequence): number => (s.chance(0.8) ? 0 : s.pick([1, 1, 63, 64, -1]));
const size = (s: ChipSequence): number =>
  s.chance(0.85) ? BUFFER_BYTES : s.pick([0, 4, 2 ** 50, -1]);
const offset = (s: ChipSequence): number => (s.chance(0.8) ? 0 : s.pick([4, BUFFER_BYTES, 100]));
const items = (s: ChipSequence): number => (s.chance(0.85) ? ITEMS : s.pick([0, 1, ITEMS + 1]));
const floats = (s: ChipSequence): Float32Array =>
  Float32Array.from({ length: s.chance(0.7) ? ITEMS : s.below(3) }, () => s.below(100));

function callable(s: ChipSequence): unknown {
  return s.chance(0.95) ? s.pick(s.results('vectorAdd')) : { name: 'no_code', bytesPerItem: [] };
}

/** Mostly one that was made on this worker. */
function bufferOn(s: ChipSequence, chip: ModelRef): ModelRef {
  const own = s.live('buffer').filter((it) => ownerOf(it).step === chip.step);
  return s.chance(0.9) ? s.pick(own) : s.handle('buffer');
}

function runArgs(s: ChipSequence, buffer: () => unknown): object {
  const buffers = Array.from({ length: s.chance(0.95) ? 3 : 2 }, buffer);
  return { buffers, items: items(s), ...(s.chance(0.03) && { scalars: [1] }) };
}

function launch(s: ChipSequence, chip: ModelRef, op: 'launch' | 'run'): ModelRef {
  if (s.chance(0.12)) s.standIn.fail(op, { fault: 'failed' });
  const args = runArgs(s, () => bufferOn(s, chip));
  return s.api[op](chip, callableId(s), args);
}

function openChip(s: ChipSequence, device: unknown, kernel: unknown): void {
  const chip = s.api.createChip();
  s.api.init(chip, device);
  s.api.register(chip, 0, kernel);
  s.api.copyTo(chip, s.api.malloc(chip, BUFFER_BYTES), floats(s));
  s.api.malloc(chip, BUFFER_BYTES);
}

const ON_CHIP = {
  init: (s, chip) => s.api.init(chip, deviceOf(s)),
  register: (s, chip) => s.api.register(chip, callableId(s), callable(s)),
  unregister: (s, chip) => s.api.unregister(chip, callableId(s)),
  malloc: (s, chip) => s.api.malloc(chip, size(s)),
  free: (s, chip) => s.api.free(chip, bufferOn(s, chip)),
  copyTo: (s, chip) => s.api.copyTo(chip, bufferOn(s, chip), floats(s), offset(s)),
  copyFrom(s, chip) {
    const span = { offsetBytes: offset(s), ...(s.chance(0.3) && { sizeBytes: size(s) }) };
    return s.api.copyFrom(chip, bufferOn(s, chip), span);
  },
  run: (s, chip) => launch(s, chip, 'run'),
  poll: (s, chip) => s.api.poll(chip, s.handle('run')),
  memoryInUse: (s, chip) => s.api.memoryInUse(chip),
  reset: (s, chip) => s.api.reset(chip),
  finalize: (s, chip) => s.api.finalize(chip),
} satisfies Record<string, (s: ChipSequence, chip: ModelRef) => ModelRef>;

const FAULTS = [
  ['init', 'failed'],
  ['register', 'partial'],
  ['malloc', 'oom'],
  ['free', 'refused'],
  ['finalize', 'refused'],
  ['reset', 'failed'],
] as const;

function command(s: ChipSequence, child: ModelRef): object {
  const buffer = (): unknown => {
    const own = s
      .results('request')
      .filter((it) => ownerOf(it).step === child.step)
      .filter((it) => (it.args[1] as { op: string }).op === 'malloc');
    return own.length > 0 && s.chance(0.95) ? s.pick(own).get('value') : 0;
  };
  const run = (): object => ({ op: 'run', id: callableId(s), ...runArgs(s, buffer) });
  return s.pick([
    run,
    run,
    () => ({ op: 'malloc', sizeBytes: size(s) }),
    () => ({ op: 'free', buffer: buffer() }),
    () => ({ op: 'copyTo', buffer: buffer(), data: floats(s), offsetBytes: offset(s) }),
    () => ({ op: 'copyFrom', buffer: buffer(), sizeBytes: size(s), offsetBytes: offset(s) }),
    () => ({ op: 'register', id: callableId(s), callable: callable(s) }),
    () => ({ op: 'unregister', id: callableId(s) }),
    () => ({ op: s.pick(['memoryInUse', 'reset']) }),
  ])();
}

function openChild(s: ChipSequence, device: unknown, kernel: unknown): void {
  const fault = s.pick(['initFails', 'initCrashes', 'initHangs', 'exitHangs']);
  if (s.chance(0.2)) s.standIn.fail('spawnChild', { fault });
  const child = s.api.spawnChild(device, { stickyShutdown: s.chance(0.5) });
  if (s.chance(0.1)) return;
  s.api.waitReady(child);
  s.api.request(child, { op: 'register', id: 0, callable: kernel });
  s.api.request(child, { op: 'malloc', sizeBytes: BUFFER_BYTES });
}

const on =
  (kind: 'chip' | 'child', action: (s: ChipSequence, handle: ModelRef) => unknown) =>
  (s: ChipSequence): unknown =>
    action(s, s.handle(kind));

export const model: SideModel<ChipApi, ChipFaults, ChipControls> = {
  backend: chipBackend,
  setup(s) {
    const open = s.chance(0.65) ? openChip : openChild;
    open(s, s.member('devices').get(0), s.constant('vectorAdd', vectorAdd));
  },
  actions: {
    ...Object.fromEntries(Object.entries(ON_CHIP).map(([op, call]) => [op, on('chip', call)])),
    anotherChip(s) {
      const made = s.results('createChip').length;
      if (made === 0 || made >= MOST_CHIPS) return;
      if (s.chance(0.5)) openChip(s, deviceOf(s), callable(s));
      else s.api.createChip();
    },
    fault: on('chip', (s, chip) => {
      const [op, fault] = s.pick(FAULTS);
      s.standIn.fail(op, { fault });
      ON_CHIP[op](s, chip);
    }),
    launchAndWait: on('chip', (s, chip) => s.api.wait(chip, launch(s, chip, 'launch'))),
    amidRun: on('chip', (s, chip) => {
      s.standIn.holdRuns(chip);
      const run = launch(s, chip, 'launch');
      s.api.poll(chip, run);
      s.pick(Object.values(ON_CHIP))(s, chip);
      s.standIn.resumeRuns(chip);
      s.api.wait(chip, run);
    }),

    anotherChild(s) {
      const made = s.results('spawnChild').length;
      if (made > 0 && made < MOST_CHILDREN) openChild(s, deviceOf(s), callable(s));
    },
    request: on('child', (s, child) => {
      const fault = s.pick(['failed', 'failed', 'childDies', 'childHangs']);
      if (s.chance(0.1)) s.standIn.fail('request', { fault });
      s.api.request(child, command(s, child));
    }),
    requestByHand: on('child', (s, child) => {
      s.api.storeCommand(child, command(s, child));
      if (s.chance(0.8)) s.api.clearError(child);
      const state = s.pick(['CONTROL_REQUEST', 'CONTROL_REQUEST', 'TASK_READY']);
      s.api.storeState(child, state);
      s.api.waitState(child, state);
      s.api.loadError(child);
      s.api.loadResult(child);
      if (s.chance(0.8)) s.api.storeState(child, 'IDLE');
    }),
    store: on('child', (s, child) => s.api.storeState(child, s.pick(STATE_NAMES))),
    load: on('child', (s, child) =>
      s.api[s.pick(['loadState', 'loadShutdown', 'loadError', 'pollExit', 'waitReady'])](child),
    ),
    shutDown: on('child', (s, child) => {
      if (s.chance(0.5)) s.api.storeShutdown(child);
      s.api.storeState(child, 'SHUTDOWN');
      if (s.chance(0.5)) s.api.waitExit(child);
    }),
    end: on('child', (s, child) => {
      s.pick([s.api.kill, s.standIn.orphanChild, s.api.releaseChild])(child);
      if (s.chance(0.5)) s.api.releaseChild(child);
    }),
    hold: on('child', (s, child) => s.standIn.holdChild(child, s.pick(STEP_NAMES))),
    resume: on('child', (s, child) => s.standIn.resumeChild(child)),
    inspect: on('child', (s, child) => s.standIn.inspectChild(child)),
  },
  weights: {
    run: 3,
    amidRun: 2,
    malloc: 2,
    reset: 0.5,
    finalize: 0.2,
    request: 8,
    requestByHand: 2,
    anotherChild: 0.2,
    store: 0.5,
    shutDown: 0.5,
    end: 0.3,
    resume: 2,
  },
  finish(s) {
    for (const buffer of s.live('buffer')) s.api.copyFrom(ownerOf(buffer), buffer);
    for (const child of s.live('child')) s.standIn.inspectChild(child);
  },
  views: {
    holdChild: () => undefined,
    // Only a real child has a pid.
    inspectChild: (view: ChildView) => ({ ...view, pid: undefined }),
  },
};
