/** A port's listeners. Those of `on` get the value, and those of `addEventListener` an event. */
interface Entry {
  readonly type: string;
  readonly listener: unknown;
  readonly once: boolean;
  readonly getsEvent: boolean;
}

type PortListener = (this: unknown, argument: unknown) => unknown;

export class Listeners {
  #entries: Entry[] = [];
  readonly #onChange: (hadAny: boolean, hasAny: boolean) => void;

  /** At each change, the callback hears whether `message` had listeners and whether it has now. */
  constructor(onChange: (hadAny: boolean, hasAny: boolean) => void) {
    this.#onChange = onChange;
  }

  get types(): string[] {
    return [...new Set(this.#entries.map((it) => it.type))];
  }

  count(type: string): number {
    return this.#entries.filter((it) => it.type === type).length;
  }

  /** As on any `EventTarget`, a listener is added only once. */
  add(entry: Entry): void {
    if (this.#entries.some((it) => it.type === entry.type && it.listener === entry.listener))
      return;
    this.#update([...this.#entries, entry]);
  }

  /** Without a `listener`, all of the type. Without a `type`, all. */
  remove(type?: string, listener?: unknown): void {
    const matches = (it: Entry): boolean =>
      (type ?? it.type) === it.type && (listener ?? it.listener) === it.listener;
    this.#update(this.#entries.filter((it) => !matches(it)));
  }

  dispatch(target: object, type: string, value: unknown, makeEvent: () => object): boolean {
    const due = this.#entries.filter((it) => it.type === type);
    let event: object | undefined;
    for (const entry of due) {
      const { listener, once, getsEvent } = entry;
      if (!this.#entries.includes(entry)) continue;
      if (once) this.remove(type, listener);
      const argument = getsEvent ? (event ??= makeEvent()) : value;
      if (typeof listener === 'function') (listener as PortListener).call(target, argument);
      else (listener as { handleEvent: PortListener }).handleEvent(argument);
    }
    return due.length > 0;
  }

  #update(entries: Entry[]): void {
    const hadAny = this.count('message') > 0;
    this.#entries = entries;
    this.#onChange(hadAny, this.count('message') > 0);
  }
}
