/**
 * The shims for time, randomness and finalizers stay installed for a whole search, but act only
 * while a run's own code has the thread. For anybody else, such as a concurrent test, they forward
 * to what they replaced. The context says which is the case.
 */
import { AsyncLocalStorage } from 'node:async_hooks';
import type { Random } from '../../support/random.ts';
import type { StrayEvent } from '../../support/stray-errors.ts';
import type { VirtualClock } from './clock.ts';
import type { Finalizers } from './registrations.ts';

/** What an explored run adds to the clock. */
export interface ShimmedRun {
  readonly random: Random;
  readonly finalizers: Finalizers;
  /** Returns the way to cancel it. */
  queueImmediate(callback: () => void): () => void;
  /** Resolves when nothing but a timer can run. */
  idle(): Promise<void>;
  /** Returns false for the tick that shows a chain of them to be endless. */
  admitsTick(): boolean;
  noteEscape?(what: string): void;
  /** Ends the run at its next quiet moment. The ledger must have the reason. */
  halt?(): void;
  onStray(event: StrayEvent, error: unknown): void;
}

export interface ShimContext {
  readonly clock: VirtualClock;
  run: ShimmedRun | undefined;
}

let entered: ShimContext | undefined;
/** `null` marks code that is known to be outside the run. */
const scopes = new AsyncLocalStorage<ShimContext | null>();

export function currentContext(): ShimContext | undefined {
  const scope = scopes.getStore();
  return scope === undefined ? entered : (scope ?? undefined);
}

export const currentRun = (): ShimmedRun | undefined => currentContext()?.run;

/** Puts all code in the context, as a search needs. Returns the way to leave it. */
export function enterContext(context: ShimContext): () => void {
  const outer = entered;
  entered = context;
  return () => {
    if (entered === context) entered = outer;
  };
}

/**
 * Puts only `work`, and all that it goes on to await, in the context, or with `null` in none. A
 * confirmation needs this, since its real sides use real timers between the scenario's steps.
 */
export function within<T>(scope: ShimContext | null, work: () => T): T {
  return scopes.run(scope, work);
}

/** Stops the tracking that `within` began, which on Node 20 slows every promise in the process. */
export function endScopes(): void {
  scopes.disable();
}
