/** Matches what the code does on the real sides with the script, and holds it until its move. */
import type { Beat, Cue, Naming } from './script.ts';

export interface Departure {
  readonly step: number;
  readonly reason: string;
  /** The step could not be taken at all. Otherwise the code did something else in it. */
  readonly isBlocked?: boolean;
}

export class Prompter {
  /** The index of the beat under way. */
  beat = 0;
  /** Where the run first left the script. */
  departure: Departure | undefined;
  /** What waits to be released, oldest first, under its cue if it has one. */
  readonly held = new Map<object, () => void>();
  #isFollowing = true;
  /** By key, latest first. */
  readonly #unclaimed = new Map<string, Cue[]>();
  readonly #claimed = new Set<Cue>();

  constructor(beats: readonly Beat[]) {
    for (const cue of beats.flatMap((beat) => beat.cues).toReversed()) {
      if (!this.#unclaimed.get(cue.key)?.push(cue)) this.#unclaimed.set(cue.key, [cue]);
    }
  }

  get isFollowing(): boolean {
    return this.#isFollowing;
  }

  /** The cue that this stands for. What will be held can do no harm by coming `early`. */
  claim({ key }: Naming, early = false): Cue | undefined {
    const cues = this.#isFollowing ? (this.#unclaimed.get(key) ?? []) : [];
    while (cues.length > 0 && cues.at(-1)!.beat < this.beat) cues.pop();
    if (cues.length === 0 || (cues.at(-1)!.beat > this.beat && !early)) return undefined;
    const cue = cues.pop()!;
    this.#claimed.add(cue);
    return cue;
  }

  isClaimed(cue: Cue): boolean {
    return this.#claimed.has(cue);
  }

  /** Returns the way to withdraw it. */
  hold(cue: Cue | undefined, release: () => void): () => void {
    const key = cue ?? {};
    this.held.set(key, release);
    return () => void this.held.delete(key);
  }

  release(key: object): void {
    const release = this.held.get(key);
    this.held.delete(key);
    release?.();
  }

  /** The script is over, or with a `departure` can be followed no further. */
  stop(departure?: Departure): void {
    if (this.#isFollowing) this.departure = departure;
    this.#isFollowing = false;
  }
}
