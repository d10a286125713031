/**
 * Confines a strategy to one shard's part of the tree of choices. All shards start out sharing the
 * root. At each choice the shards that share it divide its options, until one is left alone.
 */
import type { Shard } from '../../settings/variables.ts';
import type { Candidates } from '../run/choices.ts';
import type { DrawKind, Step } from '../run/step.ts';
import type { Strategy } from './strategy.ts';

export class Sharded implements Strategy {
  readonly #inner: Strategy;
  #shard: Shard;
  /** This shard's place among those that share the run so far, and their number. */
  #rank = 0;
  #sharers = 1;
  #depth = 0;

  constructor(inner: Strategy, shard: Shard) {
    this.#inner = inner;
    this.#shard = shard;
  }

  get strayedAt(): number | undefined {
    return this.#inner.strayedAt;
  }

  startRun(): boolean {
    this.#rank = this.#shard.index - 1;
    this.#sharers = this.#shard.count;
    this.#depth = 0;
    return this.#inner.startRun();
  }

  /** The other shards may have kept the old bounds, so this one takes the whole of the new tree. */
  restart(): void {
    if (this.#inner.restart === undefined) return;
    this.#shard = { index: 1, count: 1 };
    this.#inner.restart();
  }

  pickStep(candidates: Candidates): number {
    if (this.#sharers === 1) return this.#inner.pickStep(candidates);
    return this.#choose(candidates.steps.length, candidates.ordinary, (mine) =>
      this.#inner.pickStep({
        steps: mine.map((index) => candidates.steps[index]!),
        ordinary: mine.filter((index) => index < candidates.ordinary).length,
        usual: Math.max(0, mine.indexOf(candidates.usual)),
      }),
    );
  }

  draw(kind: DrawKind, count: number, partners?: readonly Step[]): number {
    if (this.#sharers === 1) return this.#inner.draw(kind, count, partners);
    return this.#choose(count, kind === 'value' ? count : 1, (mine) =>
      mine.length === 1 ? 0 : this.#inner.draw(kind, mine.length),
    );
  }

  /**
   * Only the ordinary options are divided. The rare ones, such as faults, all go to one sharer,
   * or else some shards would do nothing but fail the first call.
   */
  #choose(count: number, ordinary: number, pick: (mine: number[]) => number): number {
    const [rank, sharers] = [this.#rank, this.#sharers];
    const ownsRare = this.#depth++ % sharers === rank;
    const mine = Array.from({ length: count }, (_, option) => option).filter((option) => {
      if (option >= ordinary) return ownsRare;
      return ordinary >= sharers ? option % sharers === rank : option === rank % ordinary;
    });
    const option = mine[pick(mine)]!;
    const alone = option >= ordinary || ordinary >= sharers;
    this.#sharers = alone ? 1 : Math.ceil((sharers - option) / ordinary);
    this.#rank = Math.floor(rank / ordinary);
    return option;
  }

  endRun(taken: readonly Step[]): void {
    this.#inner.endRun(taken);
  }
}
