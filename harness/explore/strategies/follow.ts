import type { Candidates, Chooser } from '../run/choices.ts';
import type { DrawKind } from '../run/step.ts';

/** Repeats recorded choices, and takes the usual ones where they end or no longer fit. */
export class Follow implements Chooser {
  readonly #choices: readonly number[];
  #at = 0;

  constructor(choices: readonly number[]) {
    this.#choices = choices;
  }

  pickStep({ steps, usual }: Candidates): number {
    return steps.length === 1 ? 0 : (usual + this.#next(steps.length)) % steps.length;
  }

  draw(_kind: DrawKind, count: number): number {
    return this.#next(count);
  }

  #next(count: number): number {
    const choice = this.#choices[this.#at++] ?? 0;
    return choice < count ? choice : 0;
  }
}
