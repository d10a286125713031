/** Gives each distinct thing the next index, when it is first seen. */
export class Numbering<T> {
  readonly items: T[] = [];
  readonly #indexes = new Map<unknown, number>();

  indexOf(item: T, key: unknown = item): number {
    let index = this.#indexes.get(key);
    if (index === undefined) this.#indexes.set(key, (index = this.items.push(item) - 1));
    return index;
  }

  find(key: unknown): number | undefined {
    return this.#indexes.get(key);
  }
}
