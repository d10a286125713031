import type { DrawKind, Offer } from '../offer.ts';

/** What may run next. It is valid only during the call that it is passed to. */
export interface Menu {
  readonly offers: readonly Offer[];
  /** The first so many are ordinary. The rest are long shots: a timer that overtakes, more polling. */
  readonly ordinary: number;
  /** The index that lets the current task go on, or else the one that has waited longest. */
  readonly usual: number;
}

/** Makes every decision of a run. */
export interface Chooser {
  /** Whether each step should record its id, causes and accesses. */
  readonly tracksAccesses?: boolean;
  /** An index into the offers. It is asked even when there is only one. */
  pickStep(menu: Menu): number;
  /**
   * A number below `count`, which is at least 2; 0 is the plain case. For a `partner`, n means
   * that `partners[n - 1]` lands in the same tick as the step just picked.
   */
  draw(kind: DrawKind, count: number, partners?: readonly Offer[]): number;
}

export interface Strategy extends Chooser {
  /** Returns false once the whole space has been searched. */
  startRun(): boolean;
  /** `taken` begins with the scenario's own start. */
  endRun(taken: readonly Offer[]): void;
  /** Set when a run did not repeat the earlier run whose choices it was following. */
  readonly strayedAt?: number | undefined;
}
