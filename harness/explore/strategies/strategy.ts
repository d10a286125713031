import type { Chooser } from '../run/choices.ts';
import type { Step } from '../run/step.ts';

export interface Strategy extends Chooser {
  /** Returns false once the whole space has been searched. */
  startRun(): boolean;
  /** `taken` begins with the scenario's own start. */
  endRun(taken: readonly Step[]): void;
  /** The bounds have changed, so what it has covered so far counts for nothing. */
  restart?(): void;
  /** Set when a run did not repeat the earlier run whose choices it was following. */
  readonly strayedAt?: number | undefined;
}
