/**
 * A portfolio of samplers, with an exhaustive search beside it for as long as the space looks small
 * enough to finish. The size is Knuth's estimate: the mean, over uniformly random runs, of the
 * product of the number of options at each step.
 */
import type { Random } from '../../support/random.ts';
import type { Candidates } from '../run/choices.ts';
import { OFFSETS } from '../run/scheduler.ts';
import type { DrawKind, Step } from '../run/step.ts';
import { Exhaustive } from './exhaustive.ts';
import { pct, type PickerFactory, pos, surw, uniform } from './pickers.ts';
import { byRole, SlowRoles } from './roles.ts';
import { Sampler } from './sampler.ts';
import type { Strategy } from './strategy.ts';

/** Deals out the pickers, one for each sampled run. */
function portfolio(random: Random): () => PickerFactory {
  const slowRoles = new SlowRoles();
  // prettier-ignore
  const all = [uniform, pct(1), byRole, surw, pct(2), slowRoles.factory, pos, byRole, pct(3), surw];
  let runs = 0;
  let turns = 0;
  return () => {
    if (runs++ % 2 === 1 && slowRoles.isPromising) return slowRoles.factory;
    // In order at first, so that each gets an early turn; then at random, so that none keeps in
    // step with the sweep of faults.
    return all[turns < all.length ? turns++ : random.below(all.length)]!;
  };
}

/** Until then the samplers get half of the runs, since they find most bugs sooner. */
const EARLY_RUNS = 500;

/** The size of the space as one run sees it. */
class Estimate {
  product = 1;
  /** Faults, pairs and long shots are few in a run, so their options add up instead. */
  faults = 1;
  pairs = 1;
  longShots = 1;

  get size(): number {
    return this.product * this.faults * this.pairs * this.longShots;
  }
}

export class Auto implements Strategy {
  readonly #budget: number;
  readonly #exhaustive = new Exhaustive();
  readonly #sampler: Sampler;
  #active: Strategy;
  #runs = 0;
  #estimate: Estimate | undefined;
  #estimates = 0;
  #meanSize = 0;

  constructor(random: Random, budget: number) {
    this.#budget = budget;
    const nextFactory = portfolio(random);
    this.#sampler = new Sampler(random, () => {
      const factory = nextFactory();
      if (factory === uniform) this.#estimate = new Estimate();
      return factory;
    });
    this.#active = this.#exhaustive;
  }

  get strayedAt(): number | undefined {
    return this.#exhaustive.strayedAt;
  }

  startRun(): boolean {
    if (!this.#exhaustive.startRun()) return false;
    const run = this.#runs++;
    const samplesOneIn = run < Math.min(EARLY_RUNS, this.#budget / 8) ? 2 : 8;
    const canFinish = this.#meanSize <= this.#budget;
    this.#active = canFinish && run % samplesOneIn !== 1 ? this.#exhaustive : this.#sampler;
    return this.#active.startRun();
  }

  restart(): void {
    this.#exhaustive.restart();
    this.#estimates = 0;
  }

  pickStep(candidates: Candidates): number {
    if (this.#estimate) {
      this.#estimate.product *= candidates.ordinary;
      this.#estimate.longShots += candidates.steps.length - candidates.ordinary;
    }
    return this.#active.pickStep(candidates);
  }

  draw(kind: DrawKind, count: number, partners?: readonly Step[]): number {
    const estimate = this.#estimate;
    if (estimate === undefined || kind === 'offset')
      return this.#active.draw(kind, count, partners);
    if (kind === 'fault') estimate.faults += count - 1;
    else if (kind === 'partner') estimate.pairs += (count - 1) * OFFSETS;
    else if (kind === 'slow' || kind === 'stall') estimate.longShots += count - 1;
    else estimate.product *= count;
    return this.#active.draw(kind, count, partners);
  }

  endRun(taken: readonly Step[]): void {
    this.#active.endRun(taken);
    if (this.#estimate === undefined) return;
    const size = Math.min(this.#estimate.size, Number.MAX_SAFE_INTEGER);
    this.#meanSize += (size - this.#meanSize) / ++this.#estimates;
    this.#estimate = undefined;
  }
}
