/** The loop of a search: run after run, until one fails or the strategy or the budget ends. */
import type { Finding } from '../core/findings.ts';
import { unfired } from '../core/ledger.ts';
import { realNowMs } from '../core/real-time.ts';
import { progressText, summaryText } from '../report/summary.ts';
import { Coverage } from './coverage.ts';
import {
  diagnose,
  nondeterminism,
  type Outcome,
  type SearchContext,
  partingStep,
  type Provenance,
  repeatOf,
  type Verdict,
  verdictOf,
} from './failure.ts';
import type { SearchOptions } from './options.ts';
import { describeDivergence } from './replay.ts';
import { Run, type Stage } from './run.ts';
import type { Script } from './session.ts';
import { Follow } from './strategies/follow.ts';
import { strategyFor } from './strategies/index.ts';
import { OVERTAKES_PER_RUN } from './timer-offers.ts';
import { decodeToken } from './token.ts';

const PROGRESS_EVERY_MS = 5000;
/** Runs that seemed to start I/O and are repeated to make sure. Logging can look the same. */
const SUSPECTS_CHECKED = 8;
/** A sampled search repeats its first run, and then ever fewer, to see that they are repeatable. */
const REPEAT_SPACING = 16;
const SLOW_FINALIZERS =
  'A FinalizationRegistry that was made before the search needs a real collection for each ' +
  'callback, which is slow. Make it inside the scenario.';

export class Search {
  readonly #stage: Stage;
  readonly #options: SearchOptions;
  readonly #context: SearchContext;
  readonly #coverage = new Coverage();
  readonly #notes: string[] = [];
  readonly #startMs = realNowMs();
  #runs = 0;
  #end: 'exhausted' | 'runs' | 'time' | 'failure' = 'failure';
  #nextProgressMs = PROGRESS_EVERY_MS;
  #nextRepeat = 1;
  #nextWatch = 0;
  #resourcesSinceWatch = false;
  #suspects = 0;
  #unwanted: { readonly run: Run; readonly number: number } | undefined;

  constructor(stage: Stage, options: SearchOptions, context: SearchContext) {
    this.#stage = stage;
    this.#options = options;
    this.#context = context;
  }

  *script(): Script<Outcome> {
    const verdict = (yield* this.#runPinned()) ?? (yield* this.#search());
    const { strategy, rules, seed } = this.#options;
    const summary = summaryText({
      strategy,
      seed,
      ...rules,
      overtakes: OVERTAKES_PER_RUN,
      runs: this.#runs,
      end: verdict ? 'failure' : this.#end,
      shard: this.#stage.settings.shard,
      neverFired: this.#coverage.neverFired,
      notes: this.#notes,
    });
    return { runs: this.#runs, exhausted: this.#end === 'exhausted', summary, verdict };
  }

  *#runPinned(): Script<Verdict | undefined> {
    for (const [index, token] of this.#options.pinned.map(decodeToken).entries()) {
      const run = new Run(this.#stage, token.rules, new Follow(token.choices), {
        watched: true,
        patient: true,
      });
      yield run;
      this.#count(run);
      if (run.findings.length > 0) return yield* this.#diagnose(run);
      const where = describeDivergence(token, run);
      if (where)
        this.#notes.push(`Pinned token ${index + 1} is outdated: the run diverged ${where}.`);
    }
    return undefined;
  }

  *#search(): Script<Verdict | undefined> {
    const { shard } = this.#stage.settings;
    if (shard && shard.index > 1 && this.#options.strategy === 'dpor') {
      this.#end = 'exhausted';
      this.#notes.push('dpor cannot be split, so shard 1 makes the whole search.');
      return undefined;
    }
    const strategy = strategyFor(this.#options, shard);
    let last: Run | undefined;
    for (;;) {
      // A run with no choice in it is the only run that there is.
      if (last?.choices.values.length === 0 || !strategy.startRun()) this.#end = 'exhausted';
      if (this.#end === 'exhausted' || !this.#hasBudget()) break;
      last = new Run(this.#stage, this.#options.rules, strategy, {
        watched: this.#shouldWatch(),
        patient: !this.#unwanted,
      });
      yield last;
      this.#count(last);
      if (this.#isWanted(last)) return yield* this.#diagnose(last);
      strategy.endRun(last.choices.taken);
      if (strategy.strayedAt !== undefined) {
        const step = (last.choices.taken[strategy.strayedAt] ?? last.choices.taken.at(-1)!).step;
        return this.#strayed(last, step);
      }
      const verdict = this.#needsRepeat(last) ? yield* this.#repeat(last) : undefined;
      if (verdict) return verdict;
    }
    if (this.#unwanted) return yield* this.#diagnose(this.#unwanted.run, this.#unwanted.number);
    return shard || last === undefined ? undefined : yield* this.#judgeCoverage(last);
  }

  #count(run: Run): void {
    this.#runs++;
    this.#coverage.add(run);
    if (run.forcedCollection && !this.#notes.includes(SLOW_FINALIZERS)) {
      this.#notes.push(SLOW_FINALIZERS);
    }
    this.#resourcesSinceWatch ||= run.madeResource;
  }

  #hasBudget(): boolean {
    const { runs, searchLimitMs } = this.#options;
    const elapsedMs = realNowMs() - this.#startMs;
    if (elapsedMs >= this.#nextProgressMs) {
      this.#nextProgressMs = elapsedMs + PROGRESS_EVERY_MS;
      console.error([progressText(this.#runs, runs, elapsedMs), ...this.#notes].join('\n'));
    }
    if (this.#runs >= runs) this.#end = 'runs';
    else if (elapsedMs >= searchLimitMs && this.#runs > 0) this.#end = 'time';
    else return true;
    return false;
  }

  /**
   * An escape always takes an async id, so quiet searches need no watching. That matters: once a
   * hook has been enabled, V8 runs every promise in the process more slowly.
   */
  #shouldWatch(): boolean {
    if (!this.#resourcesSinceWatch || this.#runs < this.#nextWatch) return false;
    this.#resourcesSinceWatch = false;
    this.#nextWatch = Math.ceil(1.5 * this.#runs);
    return true;
  }

  #isWanted(run: Run): boolean {
    const { wanted } = this.#context;
    if (run.findings.length === 0) return false;
    if (
      wanted === undefined ||
      run.findings.some((it) => it.kind === wanted || it.kind === 'escape')
    )
      return true;
    this.#unwanted ??= { run, number: this.#runs };
    return false;
  }

  #needsRepeat(run: Run): boolean {
    const { strategy, runs } = this.#options;
    if (this.#runs >= runs || run.findings.length > 0) return false;
    if (run.mayHaveEscaped && this.#suspects++ < SUSPECTS_CHECKED) return true;
    // The systematic strategies repeat a prefix in every run, and check that themselves.
    if (strategy === 'exhaustive' || strategy === 'dpor' || this.#runs < this.#nextRepeat)
      return false;
    this.#nextRepeat = this.#runs * REPEAT_SPACING;
    return true;
  }

  *#repeat(run: Run): Script<Verdict | undefined> {
    const again = repeatOf(this.#stage, run, { watched: run.mayHaveEscaped });
    yield again;
    this.#count(again);
    if (again.findings.some((it) => it.kind === 'escape')) return yield* this.#diagnose(again);
    const step = partingStep(run, again);
    if (step !== undefined) return this.#strayed(again, step);
    if (again.findings.length === 0) return undefined;
    const finding = nondeterminism('a run passed, but with the same choices it then failed');
    return verdictOf(again, [finding, ...again.findings], this.#provenance());
  }

  #strayed(run: Run, step: number): Verdict {
    const finding = nondeterminism(`two runs with the same choices diverged at step ${step}`);
    return verdictOf(run, [finding, ...run.findings], this.#provenance());
  }

  /** A pass that exercised nothing, or not what the test set up, is no pass. */
  *#judgeCoverage(last: Run): Script<Verdict | undefined> {
    const findings: Finding[] = [];
    const { witness, offeredChoice } = this.#coverage;
    let run = last;
    if (witness) {
      run = new Run(this.#stage, this.#options.rules, new Follow(witness), {
        detailedSteps: Infinity,
      });
      yield run;
      findings.push(...this.#coverage.unmetIn(run).map(unfired));
      if (findings.length === 0)
        findings.push(nondeterminism('a fault or hold was armed in one run and not in its repeat'));
    }
    if (!offeredChoice) {
      const message =
        'no run offered a choice, so the search tried nothing that a plain test would not\n' +
        'Start actors with rig.concurrently, or let an operation fail.';
      findings.push({ kind: 'no-choice', message, evidence: [], step: 0 });
    }
    return findings.length > 0 ? verdictOf(run, findings, this.#provenance()) : undefined;
  }

  #diagnose(run: Run, number = this.#runs): Script<Verdict> {
    return diagnose(this.#stage, run, this.#options, this.#provenance(number));
  }

  #provenance(run = this.#runs): Provenance {
    return { run, hint: this.#context.hint };
  }
}
