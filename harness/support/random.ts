import { mix } from './hash.ts';

/** A seeded generator: a Weyl sequence through a 32-bit finalizer. */
export class Random {
  #state: number;

  constructor(...seeds: number[]) {
    this.#state = seeds.reduce((state, seed) => mix(mix(state, seed | 0), (seed / 2 ** 32) | 0), 7);
  }

  /** In [0, 1). */
  float(): number {
    let bits = (this.#state = (this.#state + 0x9e3779b9) | 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  }

  below(limit: number): number {
    return Math.floor(this.float() * limit);
  }

  chance(odds: number): boolean {
    return this.float() < odds;
  }
}
