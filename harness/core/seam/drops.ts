/** Tells a side when an object that the test gave to `rig.drop` has been through `rig.collect`. */
export class Drops {
  readonly #listeners = new WeakMap<object, (() => void)[]>();
  #due: (() => void)[] = [];

  watch(target: object, listener: () => void): void {
    if (!this.#listeners.get(target)?.push(listener)) this.#listeners.set(target, [listener]);
  }

  drop(target: object): void {
    this.#due.push(...(this.#listeners.get(target) ?? []));
  }

  /** The listeners hear of it once `collection` has let the finalizers run. */
  collect(collection: Promise<void>): void {
    const due = this.#due;
    this.#due = [];
    for (const listener of due) collection.then(listener, () => {});
  }
}
