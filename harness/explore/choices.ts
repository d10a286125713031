import { hashText, mix } from '../core/hash.ts';
import type { DrawKind, Offer } from './offer.ts';
import type { Chooser, Menu } from './strategies/strategy.ts';

/** The one recorded sequence of bounded choices that makes a run what it is. */
export class Choices {
  /** Each choice among two or more options, as its distance from the usual option. */
  readonly values: number[] = [];
  /** The steps taken, beginning with the scenario's own start. */
  readonly taken: Offer[] = [];
  /** The position of the last step in which a choice was not the usual one. */
  lastUnusual = 0;
  readonly #chooser: Chooser;

  constructor(chooser: Chooser) {
    this.#chooser = chooser;
  }

  pickStep(menu: Menu): Offer {
    const { offers, usual } = menu;
    const index = this.#chooser.pickStep(menu);
    if (offers.length > 1) {
      this.values.push((index - usual + offers.length) % offers.length);
      if (index !== usual) this.lastUnusual = this.taken.length;
    }
    return offers[index]!;
  }

  noteStep(offer: Offer, width: number): void {
    offer.width = width;
    this.taken.push(offer);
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

  /** A choice within the current step. */
  draw(kind: DrawKind, label: string, count: number, partners?: readonly Offer[]): number {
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
