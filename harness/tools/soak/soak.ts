/** Keeps each core running the test command, with a new seed each time, until the time is up. */
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Shard } from '../../settings/variables.ts';
import { Reaper } from '../../support/reaper.ts';
import { Round } from './round.ts';
import { SoakTally } from './tally.ts';

/** Soaks whose seeds are 1, 2, 3… share no round's seed while each has fewer rounds than this. */
const SEEDS_PER_SOAK = 2 ** 24;
/** Searches stop at the end of the time, and their runners get this long to report. */
const GRACE_MS = 5000;
/** A command that fails this often before any search has ended is taken to be wrong. */
const FALSE_STARTS = 3;
const TICK_MS = 250;

export interface SoakPlan {
  readonly command: readonly string[];
  readonly timeMs: number;
  readonly jobs: number;
  readonly seed: number;
  readonly shard: Shard | undefined;
  /** A round in which no search ends for this long has hung. */
  readonly hangMs: number;
  /** Gets the traces and logs. It must exist. */
  readonly folder: string;
}

type SoakEnd = 'time' | 'interrupted' | 'no search';

export interface SoakProgress {
  readonly tally: SoakTally;
  readonly elapsedMs: number;
  /** The tally's, and those of the rounds that are under way. */
  readonly runs: number;
}

export interface SoakResult extends SoakProgress {
  readonly end: SoakEnd;
}

export class Soak {
  readonly #plan: SoakPlan;
  readonly #tally: SoakTally;
  readonly #startMs = Date.now();
  readonly #scratch = mkdtempSync(join(tmpdir(), 'stuntrig-soak-'));
  /** Ends the rounds even if this process is killed. */
  readonly #reaper = new Reaper('stuntrig-soak', { folder: this.#scratch, detached: true });
  readonly #rounds = new Set<Round>();
  #started = 0;
  /** Of the rounds that ended by themselves. */
  #longestRoundMs = 0;
  #end: SoakEnd | undefined;

  constructor(plan: SoakPlan) {
    this.#plan = plan;
    this.#tally = new SoakTally(plan.folder);
  }

  async run(onProgress: (progress: SoakProgress) => void): Promise<SoakResult> {
    const ticker = setInterval(() => onProgress(this.#tick()), TICK_MS);
    try {
      await Promise.all(Array.from({ length: this.#plan.jobs }, () => this.#work()));
      return { ...this.#tick(), end: this.#end ?? 'time' };
    } finally {
      clearInterval(ticker);
      this.stop('interrupted');
      await this.#reaper.close();
    }
  }

  stop(end: SoakEnd): void {
    this.#end ??= end;
    for (const round of this.#rounds) round.stop('late');
  }

  async #work(): Promise<void> {
    const { command, timeMs } = this.#plan;
    const endMs = this.#startMs + timeMs;
    do {
      const roundStartMs = performance.now();
      const round = new Round(command, this.#nextSeed(), endMs, this.#scratch);
      this.#rounds.add(round);
      this.#tellReaper();
      const end = await round.ended.finally(() => this.#rounds.delete(round));
      this.#tellReaper();
      const takenMs = end.stoppedAs ? 0 : performance.now() - roundStartMs;
      this.#longestRoundMs = Math.max(this.#longestRoundMs, takenMs);
      const searches = round.searches();
      this.#tally.add(round, searches, end);
      round.remove();
      const hasPassed = end.status === 0 && end.stoppedAs === undefined;
      const isHopeless = hasPassed || this.#tally.rounds >= FALSE_STARTS * this.#plan.jobs;
      if (isHopeless && this.#tally.searches === 0) this.stop('no search');
    } while (this.#end === undefined && Date.now() < endMs);
  }

  #nextSeed(): number {
    const { seed, shard: { index, count } = { index: 1, count: 1 } } = this.#plan;
    return (seed % 2 ** 28) * SEEDS_PER_SOAK + this.#started++ * count + index;
  }

  #tellReaper(): void {
    this.#reaper.prepare([...this.#rounds].flatMap(({ pid }) => (pid ? `-${pid}` : [])));
  }

  #tick(): SoakProgress {
    const tally = this.#tally;
    const elapsedMs = Date.now() - this.#startMs;
    // Until one round is whole, some tests may not have run at all.
    const isLate = elapsedMs > this.#plan.timeMs + GRACE_MS && tally.wholeRounds > 0;
    let { runs } = tally;
    for (const round of this.#rounds) {
      for (const search of round.searches()) runs += search.runs;
      if (round.silentMs > this.#plan.hangMs) round.stop('hung');
      if (isLate) this.#endLate(round);
    }
    return { tally, elapsedMs, runs };
  }

  /** A round may have hung for less than `hangMs`, and must not pass for one that was merely late. */
  #endLate(round: Round): void {
    if (this.#plan.hangMs === Infinity) round.stop('late');
    else if (round.silentMs > 2 * (this.#longestRoundMs + GRACE_MS)) round.stop('hung');
    else if (round.silentMs < GRACE_MS || !round.isSearching) round.stop('late');
  }
}
