/** Controls the garbage collector, with no command-line flag. */
import v8 from 'node:v8';
import vm from 'node:vm';
import { shared } from './patches.ts';
import { nextTurn } from './real-time.ts';
import type { AnyFunction } from './values.ts';

// Taken at load, since a search replaces them.
export const RealWeakRef: WeakRefConstructor = WeakRef;
const RealFinalizationRegistry = FinalizationRegistry;
export const realRegister = Reflect.get(FinalizationRegistry.prototype, 'register') as AnyFunction;
export const realDeref = Reflect.get(WeakRef.prototype, 'deref') as AnyFunction;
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

/**
 * V8 may decide that a line makes long-lived objects, and from then on make them in its old
 * generation. There each keeps a whole run alive, and a search takes three times as long.
 */
export const keepAllocationsYoung: () => () => void = shared(() => {
  v8.setFlagsFromString('--no-allocation-site-pretenuring');
  return () => v8.setFlagsFromString('--allocation-site-pretenuring');
});

/** One collection, which clears the references to what it finds. Finalizers come later. */
export function collectNow(): void {
  exposedGc()();
}

/** Collects whatever is unreachable and waits until its finalizers have run. */
export async function collectGarbage(): Promise<void> {
  for (let round = 0; round < ROUNDS; round++) {
    await finalizeNow(() => {});
  }
}

/** One collection, just before which `prepare` may register garbage, and then its finalizers. */
export async function finalizeNow(prepare: () => void): Promise<void> {
  // A WeakRef that was made or read keeps its target until the current turn has ended.
  await nextTurn();
  prepare();
  collectNow();
  await finalizersRun();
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
  collectNow();
  for (let turn = 0; turn < TURN_LIMIT && !sentinel.finalized; turn++) await nextTurn();
  // A registry that is itself unreachable calls nobody back.
  registry.unregister(sentinel);
}

function registerGarbage(registry: FinalizationRegistry<void>): void {
  realRegister.call(registry, {}, undefined);
}
