/** Independent random runs. A picker orders the steps; this decides everything else. */
import type { DrawKind, Offer } from '../offer.ts';
import type { Random } from '../random.ts';
import type { Picker, PickerFactory } from './pickers.ts';
import type { Menu, Strategy } from './strategy.ts';

/** The share of runs that get each perturbation. The rest search orderings alone. */
const FAULT_SHARE = 2 / 3;
const PAIR_SHARE = 1 / 2;
const LONG_SHOT_SHARE = 1 / 2;

/** Fires at about one of the chances that a run offers, judging by how many the last run did. */
class Rarely {
  #chances = 0;
  #expected = 1;
  #target = -1;
  #again = 0;

  startRun(random: Random, share: number): void {
    // A run that takes its chance is offered no more, so only one that did not gives their number.
    if (this.#chances > 0 && (this.#target < 0 || this.#target >= this.#chances)) {
      this.#expected = this.#chances;
    }
    this.#chances = 0;
    this.#target = random.chance(share) ? random.below(this.#expected) : -1;
    this.#again = this.#target >= 0 && random.chance(0.5) ? 2 / (this.#expected + 2) : 0;
  }

  now(random: Random): boolean {
    const chance = this.#chances++;
    return (
      chance === this.#target ||
      (chance > this.#target && this.#again > 0 && random.chance(this.#again))
    );
  }
}

/** As SQLite tests its I/O errors: each position in turn, in each way that it can fail. */
class FaultSweep {
  #position = 0;
  #variant = 1;
  #positions = 1;
  #seen = 0;
  #active = false;
  #variants = 0;

  startRun(active: boolean): void {
    this.#positions = Math.max(this.#positions, this.#seen);
    if (this.#active && ++this.#variant >= this.#variants) {
      this.#variant = 1;
      this.#position = (this.#position + 1) % this.#positions;
    }
    this.#active = active;
    this.#seen = 0;
    this.#variants = 0;
  }

  /** Faults beyond the swept one, where the budget allows them, are random. */
  draw(random: Random, count: number): number {
    const position = this.#seen++;
    if (!this.#active || position < this.#position) return 0;
    if (position === this.#position) {
      this.#variants = count;
      return Math.min(this.#variant, count - 1);
    }
    const odds =
      position === this.#position + 1 ? 1 / 3 : 1 / (this.#positions - this.#position + 1);
    return random.chance(odds) ? 1 + random.below(count - 1) : 0;
  }
}

export class Sampler implements Strategy {
  readonly #random: Random;
  readonly #nextFactory: () => PickerFactory;
  readonly #faults = new FaultSweep();
  readonly #pairs = new Rarely();
  readonly #longShots = new Rarely();
  #picker!: Picker;
  #eventOdds = 0;
  #lastRun: readonly Offer[] = [];

  constructor(random: Random, nextFactory: () => PickerFactory) {
    this.#random = random;
    this.#nextFactory = nextFactory;
  }

  startRun(): boolean {
    const random = this.#random;
    // The first run is unperturbed, which measures the others' chances.
    const scale = this.#lastRun.length === 0 ? 0 : 1;
    this.#picker = this.#nextFactory()(random, this.#lastRun);
    this.#faults.startRun(random.chance(scale * FAULT_SHARE));
    this.#pairs.startRun(random, scale * PAIR_SHARE);
    this.#longShots.startRun(random, scale * LONG_SHOT_SHARE);
    this.#eventOdds = random.float();
    return true;
  }

  pickStep({ offers, ordinary }: Menu): number {
    if (offers.length > ordinary && this.#longShots.now(this.#random)) {
      return ordinary + this.#random.below(offers.length - ordinary);
    }
    return this.#picker(offers, ordinary);
  }

  draw(kind: DrawKind, count: number): number {
    const random = this.#random;
    if (kind === 'fault') return this.#faults.draw(random, count);
    if (kind === 'partner') return this.#pairs.now(random) ? 1 + random.below(count - 1) : 0;
    if (kind === 'event') return random.chance(this.#eventOdds) ? 1 + random.below(count - 1) : 0;
    return random.below(count);
  }

  endRun(taken: readonly Offer[]): void {
    this.#lastRun = taken;
  }
}
