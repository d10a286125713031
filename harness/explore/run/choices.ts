import { hashText, mix } from '../../support/hash.ts';
import type { DrawKind, Step } from './step.ts';

/** What may run next. It is valid only during the call that it is passed to. */
export interface Candidates {
  readonly steps: readonly Step[];
  /** The first so many are ordinary. The rest are long shots: a timer that overtakes, more polling. */
  readonly ordinary: number;
  /** The index that lets the current task go on, or else the one that has waited longest. */
  readonly usual: number;
}

/** Makes every decision of a run. */
export interface Chooser {
  /** Whether each step should record its id, causes and accesses. */
  readonly tracksAccesses?: boolean;
  /** With that, the lists whose order some run has read. The runs add to it. */
  readonly orderedLists?: Set<string>;
  /** An index into the steps. It is asked even when there is only one. */
  pickStep(candidates: Candidates): number;
  /**
   * A number below `count`, which is at least 2; 0 is the plain case. For a `partner`, n means
   * that `partners[n - 1]` lands in the same tick as the step just picked.
   */
  draw(kind: DrawKind, count: number, partners?: readonly Step[]): number;
}

/** The one recorded sequence of bounded choices that makes a run what it is. */
export class Choices {
  /** Each choice among two or more options, as its distance from the usual option. */
  readonly values: number[] = [];
  /** The steps taken, beginning with the scenario's own start. */
  readonly taken: Step[] = [];
  /** The position of the last step in which a choice was not the usual one. */
  lastUnusual = 0;
  readonly #chooser: Chooser;

  constructor(chooser: Chooser) {
    this.#chooser = chooser;
  }

  pickStep(candidates: Candidates): Step {
    const { steps, usual } = candidates;
    const index = this.#chooser.pickStep(candidates);
    if (steps.length > 1) {
      this.values.push((index - usual + steps.length) % steps.length);
      if (index !== usual) this.lastUnusual = this.taken.length;
    }
    return steps[index]!;
  }

  noteStep(step: Step, width: number): void {
    step.width = width;
    this.taken.push(step);
  }

  /** For each step taken, a fingerprint of it and of the choices that it offered. */
  fingerprints(): number[] {
    return this.taken.map(({ hash, width, location, draws = [] }) => {
      const print = mix(hash, width);
      return draws.reduce(
        (sum, { label, count }) => hashText(label, mix(sum, count)),
        location === undefined ? print : hashText(location, print),
      );
    });
  }

  /** For each step that was the second of a same-tick pair, by its number: the microtasks between. */
  offsets(): Map<number, number> {
    const paired = this.taken.filter(({ offset }) => offset !== undefined);
    return new Map(paired.map(({ number, offset }) => [number, offset!]));
  }

  /** A choice within the current step. */
  draw(kind: DrawKind, label: string, count: number, partners?: readonly Step[]): number {
    if (count < 2) return 0;
    const value = this.#chooser.draw(kind, count, partners);
    const position = this.taken.length - 1;
    this.values.push(value);
    if (value !== 0) this.lastUnusual = position + (kind === 'partner' ? 1 : 0);
    if (kind === 'partner' || kind === 'offset') return value;
    (this.taken[position]!.draws ??= []).push({ kind, value, label, count });
    return value;
  }
}
