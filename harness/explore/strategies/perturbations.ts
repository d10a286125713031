/** Where a sampled run gets its faults, its same-tick pairs and its long shots. */
import { mix } from '../../support/hash.ts';
import type { Random } from '../../support/random.ts';
import type { Step } from '../run/step.ts';

const LAST_CHANCE_ODDS = 1 / 4;
/** A longer sweep starts anywhere, so that short searches with other seeds cover other parts. */
const SHORT_SWEEP = 32;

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

  startRun(random: Random, active: boolean): void {
    if (this.#positions <= SHORT_SWEEP && this.#seen > SHORT_SWEEP) {
      this.#position = random.below(this.#seen);
    }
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
  /** By shape: how often such a step has been held. */
  readonly #turns = new Map<number, number>();
  #task = -1;
  #steps = 0;
  #wait = 0;

  startRun(random: Random, lastRun: readonly Step[], active: boolean): void {
    this.#task = -1;
    if (!active) return;
    // Each kind of step gets its turn, however many there are of the others.
    const due: Step[] = [];
    let dueCount = 0;
    let fewest = Infinity;
    let contested = 0;
    let shape = -1;
    let turns = 0;
    for (const step of lastRun) {
      // A step that was the only one on offer had no rival to be held back for.
      if (!step.canPair || step.width === 1) continue;
      contested++;
      if (step.shape !== shape) turns = this.#turns.get((shape = step.shape)) ?? 0;
      if (turns < fewest) dueCount = 0;
      if (turns > fewest) continue;
      fewest = turns;
      due[dueCount++] = step;
    }
    if (contested === 0) return;
    const held = due[random.below(dueCount)]!;
    this.#turns.set(held.shape, fewest + 1);
    this.#task = held.task.key;
    this.#steps = 0;
    for (let at = 0; lastRun[at] !== held; at++) if (lastRun[at]!.task === held.task) this.#steps++;
    this.#wait = random.below(contested + 1);
  }

  /** Where the held step is among the offers, or -1. */
  find(steps: readonly Step[]): number {
    if (this.#task < 0) return -1;
    return steps.findIndex(({ task }) => task.key === this.#task && task.steps === this.#steps);
  }

  /** The partner, from 1, or 0 for none. With nothing else pending, this may be the last chance. */
  draw(random: Random, partners: readonly Step[]): number {
    const isDue = this.#wait-- <= 0 || (partners.length === 1 && random.chance(LAST_CHANCE_ODDS));
    return isDue ? this.find(partners) + 1 : 0;
  }
}

/** Each two kinds of step get every offset once before any twice, in strides that spread them out. */
export class OffsetSweep {
  readonly #last = new Map<number, number>();

  draw(random: Random, first: Step | undefined, second: Step | undefined, count: number): number {
    const key = mix(mix(0, first?.shape ?? 0), second?.shape ?? 0);
    const last = this.#last.get(key);
    const offset = last === undefined ? random.below(count) : (last + (count >> 1)) % count;
    this.#last.set(key, offset);
    return offset;
  }
}
