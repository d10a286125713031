/** Independent random runs. A picker orders the steps; this decides everything else. */
import type { DrawKind, Offer } from '../offer.ts';
import type { Random } from '../random.ts';
import { FaultSweep, LatePartner, Rarely } from './perturbations.ts';
import type { Picker, PickerFactory } from './pickers.ts';
import type { Menu, Strategy } from './strategy.ts';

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

export class Sampler implements Strategy {
  readonly #random: Random;
  readonly #nextFactory: () => PickerFactory;
  readonly #faults = new FaultSweep();
  readonly #latePartner = new LatePartner();
  readonly #pairs = new Rarely();
  readonly #longShots = new Rarely();
  /** Those that some run has offered, each as often as its weight. */
  readonly #themes: Theme[] = ['order'];
  readonly #offered = { order: true, fault: false, pair: false, 'long shot': false };
  #picker!: Picker;
  #holdsPartner = false;
  #eventOdds = 0;
  #lastRun: readonly Offer[] = [];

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
    this.#faults.startRun(this.#includes('fault', theme));
    this.#latePartner.startRun(random, this.#lastRun, this.#holdsPartner);
    this.#pairs.startRun(random, pairs && !this.#holdsPartner);
    this.#longShots.startRun(random, this.#includes('long shot', theme));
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

  pickStep({ offers, ordinary }: Menu): number {
    const longShots = offers.length - ordinary;
    if (longShots > 0 && !this.#offered['long shot']) this.#noteOffered('long shot');
    if (longShots > 0 && this.#longShots.now(this.#random)) {
      return ordinary + this.#random.below(longShots);
    }
    const held = ordinary > 1 ? this.#latePartner.find(offers) : -1;
    if (held < 0 || held >= ordinary) return this.#picker(offers, ordinary);
    const index = this.#picker(offers.toSpliced(held, 1), ordinary - 1);
    return index < held ? index : index + 1;
  }

  draw(kind: DrawKind, count: number, partners?: readonly Offer[]): number {
    const random = this.#random;
    if (kind === 'partner') {
      if (!this.#offered.pair) this.#noteOffered('pair');
      if (this.#holdsPartner && partners) return this.#latePartner.draw(random, partners);
      return this.#pairs.now(random) ? 1 + random.below(count - 1) : 0;
    }
    if (kind === 'fault') {
      if (!this.#offered.fault) this.#noteOffered('fault');
      return this.#faults.draw(random, count);
    }
    if (kind === 'event') return random.chance(this.#eventOdds) ? 1 + random.below(count - 1) : 0;
    return random.below(count);
  }

  endRun(taken: readonly Offer[]): void {
    this.#lastRun = taken;
  }
}
