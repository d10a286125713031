/**
 * The shims for time, randomness and finalizers stay installed for a whole search, but act only
 * while a run's own code has the thread. For anybody else, such as a concurrent test, they forward
 * to what they replaced. This is the switch.
 */
import type { StrayEvent } from '../../core/stray-errors.ts';
import type { Random } from '../random.ts';
import type { VirtualClock } from './clock.ts';
import type { Finalizers } from './finalizers.ts';

/** What an explored run adds to the clock. */
export interface AmbientRun {
  readonly random: Random;
  readonly finalizers: Finalizers;
  /** Returns the way to cancel it. */
  queueImmediate(callback: () => void): () => void;
  /** Returns false for the tick that shows a chain of them to be endless. */
  admitsTick(): boolean;
  noteEscape?(what: string): void;
  onStray(event: StrayEvent, error: unknown): void;
}

export interface Ambient {
  readonly clock: VirtualClock;
  run: AmbientRun | undefined;
}

export const ambient: { current: Ambient | undefined } = { current: undefined };
