/** Forced garbage collection, with no command-line flag. */
import v8 from 'node:v8';
import vm from 'node:vm';
import { nextTurn } from './real-time.ts';

const RealFinalizationRegistry = FinalizationRegistry;
const TURN_LIMIT = 1000;
/** A finalizer's held value is released only by the collection after it has run. */
const ROUNDS = 2;

let gc: (() => void) | undefined;

function exposedGc(): () => void {
  if (gc === undefined) {
    v8.setFlagsFromString('--expose-gc');
    gc = vm.runInNewContext('gc') as () => void;
  }
  return gc;
}

/** Collects whatever is unreachable and waits until its finalizers have run. */
export async function collectGarbage(): Promise<void> {
  for (let round = 0; round < ROUNDS; round++) {
    // A WeakRef that was made or read keeps its target until the current turn has ended.
    await nextTurn();
    exposedGc()();
    await finalizersRun();
  }
}

/**
 * V8 runs one registry's callbacks a task, in the order in which the registries became due. So when
 * a sentinel that a later collection found has been finalized, all earlier ones have.
 */
async function finalizersRun(): Promise<void> {
  const sentinel = { finalized: false };
  const registry = new RealFinalizationRegistry<void>(() => {
    sentinel.finalized = true;
  });
  registerGarbage(registry);
  exposedGc()();
  for (let turn = 0; turn < TURN_LIMIT && !sentinel.finalized; turn++) await nextTurn();
  // A registry that is itself unreachable calls nobody back.
  registry.unregister(sentinel);
}

function registerGarbage(registry: FinalizationRegistry<void>): void {
  registry.register({}, undefined);
}
