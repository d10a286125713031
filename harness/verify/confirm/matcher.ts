/** Matches what the code does on the real sides with the recording, and holds it until its move. */
import type { Expected, Naming, Tick } from './recording.ts';

export interface Departure {
  readonly step: number;
  readonly reason: string;
  /** The step could not be taken at all. Otherwise the code did something else in it. */
  readonly isBlocked?: boolean;
}

export class Matcher {
  /** The index of the tick under way. */
  tick = 0;
  /** Where the run first left the recording. */
  departure: Departure | undefined;
  /** What waits to be released, oldest first, under what it was matched with, if anything. */
  readonly held = new Map<object, () => void>();
  #isFollowing = true;
  /** By key, latest first. */
  readonly #unclaimed = new Map<string, Expected[]>();
  readonly #claimed = new Set<Expected>();

  constructor(ticks: readonly Tick[]) {
    for (const expected of ticks.flatMap((tick) => tick.expectations).toReversed()) {
      if (!this.#unclaimed.get(expected.key)?.push(expected))
        this.#unclaimed.set(expected.key, [expected]);
    }
  }

  get isFollowing(): boolean {
    return this.#isFollowing;
  }

  /** What this stands for in the recording. What will be held can do no harm by coming `early`. */
  claim({ key }: Naming, early = false): Expected | undefined {
    const expectations = this.#isFollowing ? (this.#unclaimed.get(key) ?? []) : [];
    while (expectations.length > 0 && expectations.at(-1)!.tick < this.tick) expectations.pop();
    if (expectations.length === 0 || (expectations.at(-1)!.tick > this.tick && !early))
      return undefined;
    const expected = expectations.pop()!;
    this.#claimed.add(expected);
    return expected;
  }

  isClaimed(expected: Expected): boolean {
    return this.#claimed.has(expected);
  }

  /** Returns the way to withdraw it. */
  hold(expected: Expected | undefined, release: () => void): () => void {
    const key = expected ?? {};
    this.held.set(key, release);
    return () => void this.held.delete(key);
  }

  release(key: object): void {
    const release = this.held.get(key);
    this.held.delete(key);
    release?.();
  }

  /** The recording is over, or with a `departure` can be followed no further. */
  stop(departure?: Departure): void {
    if (this.#isFollowing) this.departure = departure;
    this.#isFollowing = false;
  }
}
