/** Where a sampled run gets its faults, its same-tick pairs and its long shots. */
import type { Offer } from '../offer.ts';
import type { Random } from '../random.ts';

const LAST_CHANCE_ODDS = 1 / 4;

/** Fires at about one of the chances that a run offers, judging by how many the last run did. */
export class Rarely {
  #chances = 0;
  #expected = 1;
  #target = -1;
  #again = 0;

  startRun(random: Random, active: boolean): void {
    // A run that takes its chance is offered no more, so only one that did not gives their number.
    if (this.#chances > 0 && (this.#target < 0 || this.#target >= this.#chances)) {
      this.#expected = this.#chances;
    }
    this.#chances = 0;
    this.#target = active ? random.below(this.#expected) : -1;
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
export class FaultSweep {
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

/**
 * Holds one step back until a random moment, and then lands it in the tick of whichever step runs.
 * Left to chance, a short actor is over long before the late steps that it could disturb.
 */
export class LatePartner {
  #task = -1;
  #steps = 0;
  #wait = 0;

  startRun(random: Random, lastRun: readonly Offer[], active: boolean): void {
    this.#task = -1;
    if (!active) return;
    const at = random.below(lastRun.length);
    const { task, canPair } = lastRun[at]!;
    if (!canPair) return;
    this.#task = task.key;
    this.#steps = 0;
    for (let before = 0; before < at; before++) if (lastRun[before]!.task === task) this.#steps++;
    this.#wait = random.below(lastRun.length);
  }

  /** Where the held step is among the offers, or -1. */
  find(offers: readonly Offer[]): number {
    if (this.#task < 0) return -1;
    return offers.findIndex(({ task }) => task.key === this.#task && task.steps === this.#steps);
  }

  /** The partner, from 1, or 0 for none. With nothing else pending, this may be the last chance. */
  draw(random: Random, partners: readonly Offer[]): number {
    const isDue = this.#wait-- <= 0 || (partners.length === 1 && random.chance(LAST_CHANCE_ODDS));
    return isDue ? this.find(partners) + 1 : 0;
  }
}
