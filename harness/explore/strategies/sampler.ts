/** Independent random runs. A picker orders the steps; this decides everything else. */
import type { Random } from '../../support/random.ts';
import type { Candidates } from '../run/choices.ts';
import type { DrawKind, Step } from '../run/step.ts';
import { FaultSweep, LatePartner, OffsetSweep, Rarely } from './perturbations.ts';
import type { Picker, PickerFactory } from './pickers.ts';
import type { Strategy } from './strategy.ts';

type Theme = 'order' | 'fault' | 'pair' | 'long shot';

/** Most bugs need one perturbation, and others get in its way. So each run has a theme. */
const THEME_WEIGHTS: Readonly<Record<Theme, number>> = {
  order: 1,
  fault: 2,
  pair: 2,
  'long shot': 1,
};
/** The odds of each perturbation in a run whose theme it is not. */
const ASIDE_ODDS = 1 / 4;
/** The share of pairs whose second step is held back for the purpose. The rest fall at random. */
const HELD_SHARE = 2 / 3;
/** The odds that a loop goes on while the others wait, where a run offers that. */
const STALL_ODDS = 1 / 3;
/** A slow call seldom gets in the way of another perturbation, so it needs no theme of its own. */
const SLOW_ODDS = 1 / 3;

export class Sampler implements Strategy {
  readonly #random: Random;
  readonly #nextFactory: () => PickerFactory;
  readonly #faults = new FaultSweep();
  readonly #latePartner = new LatePartner();
  readonly #pairs = new Rarely();
  readonly #longShots = new Rarely();
  readonly #slowCalls = new Rarely();
  /** Those that some run has offered, each as often as its weight. */
  readonly #themes: Theme[] = ['order'];
  readonly #offered = { order: true, fault: false, pair: false, 'long shot': false };
  readonly #offsets = new OffsetSweep();
  #picker!: Picker;
  /** The last step that it picked, and the partner that it drew for that. */
  #picked: Step | undefined;
  #partner: Step | undefined;
  #holdsPartner = false;
  #offersSlowCalls = false;
  #eventOdds = 0;
  #lastRun: readonly Step[] = [];

  constructor(random: Random, nextFactory: () => PickerFactory) {
    this.#random = random;
    this.#nextFactory = nextFactory;
  }

  startRun(): boolean {
    const random = this.#random;
    const theme = this.#themes[random.below(this.#themes.length)]!;
    const pairs = this.#includes('pair', theme);
    this.#holdsPartner = pairs && random.chance(HELD_SHARE);
    this.#picker = this.#nextFactory()(random, this.#lastRun);
    this.#faults.startRun(random, this.#includes('fault', theme));
    this.#latePartner.startRun(random, this.#lastRun, this.#holdsPartner);
    this.#pairs.startRun(random, pairs && !this.#holdsPartner);
    this.#longShots.startRun(random, this.#includes('long shot', theme));
    this.#slowCalls.startRun(random, this.#offersSlowCalls && random.chance(SLOW_ODDS));
    this.#eventOdds = random.float();
    return true;
  }

  #includes(perturbation: Theme, theme: Theme): boolean {
    if (perturbation === theme) return true;
    return theme !== 'order' && this.#offered[perturbation] && this.#random.chance(ASIDE_ODDS);
  }

  #noteOffered(theme: Theme): void {
    this.#offered[theme] = true;
    this.#themes.push(...Array<Theme>(THEME_WEIGHTS[theme]).fill(theme));
  }

  pickStep(candidates: Candidates): number {
    const index = this.#pick(candidates);
    this.#picked = candidates.steps[index];
    return index;
  }

  #pick({ steps, ordinary }: Candidates): number {
    const longShots = steps.length - ordinary;
    if (longShots > 0 && !this.#offered['long shot']) this.#noteOffered('long shot');
    if (longShots > 0 && this.#longShots.now(this.#random)) {
      return ordinary + this.#random.below(longShots);
    }
    const held = ordinary > 1 ? this.#latePartner.find(steps) : -1;
    if (held < 0 || held >= ordinary) return this.#picker(steps, ordinary);
    const index = this.#picker(steps.toSpliced(held, 1), ordinary - 1);
    return index < held ? index : index + 1;
  }

  draw(kind: DrawKind, count: number, partners?: readonly Step[]): number {
    const random = this.#random;
    if (kind === 'partner') {
      if (!this.#offered.pair) this.#noteOffered('pair');
      let drawn = 0;
      if (this.#holdsPartner && partners) drawn = this.#latePartner.draw(random, partners);
      else if (this.#pairs.now(random)) drawn = 1 + random.below(count - 1);
      if (drawn > 0) this.#partner = partners?.[drawn - 1];
      return drawn;
    }
    if (kind === 'offset') return this.#offsets.draw(random, this.#picked, this.#partner, count);
    if (kind === 'fault') {
      if (!this.#offered.fault) this.#noteOffered('fault');
      return this.#faults.draw(random, count);
    }
    if (kind === 'slow') {
      this.#offersSlowCalls = true;
      return this.#slowCalls.now(random) ? 1 + random.below(count - 1) : 0;
    }
    if (kind === 'stall') return random.chance(STALL_ODDS) ? 1 + random.below(count - 1) : 0;
    if (kind === 'event') return random.chance(this.#eventOdds) ? 1 + random.below(count - 1) : 0;
    return random.below(count);
  }

  endRun(taken: readonly Step[]): void {
    this.#lastRun = taken;
  }
}
