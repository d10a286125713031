/** The loop of a search: run after run, until one fails or the strategy or the budget ends. */
import type { Finding } from '../../core/findings.ts';
import { isHang } from '../../report/failing-entry.ts';
import { combinedReport } from '../../report/search-report.ts';
import { progressText, type SearchEnd, summaryText } from '../../report/summary.ts';
import { describeDivergence } from '../replay/divergence.ts';
import { allowing, decodeToken } from '../replay/token.ts';
import { type RunBounds, widened } from '../run/bounds.ts';
import { Run, type RunSetup } from '../run/run.ts';
import type { RunScript } from '../run/run-loop.ts';
import { Follow } from '../strategies/follow.ts';
import { strategyFor } from '../strategies/index.ts';
import type { Strategy } from '../strategies/strategy.ts';
import { Budget } from './budget.ts';
import { Collector } from './collector.ts';
import { Coverage } from './coverage.ts';
import {
  diagnose,
  hasEscaped,
  nondeterminism,
  partingStep,
  type Provenance,
  repeatOf,
  type SearchContext,
  type SearchOutcome,
  type SearchVerdict,
  verdictOf,
} from './failure.ts';
import { FirstRun } from './first-run.ts';
import type { SearchOptions } from './options.ts';
import { Overtime } from './overtime.ts';
import { shortfallOf, unexercised } from './pass.ts';

const PROGRESS_EVERY_MS = 5000;
/** Runs that seemed to start I/O and are repeated to make sure. Logging can look the same. */
const SUSPECTS_CHECKED = 8;
/** A sampled search repeats its first run, and then ever fewer, to see that they are repeatable. */
const REPEAT_SPACING = 16;
const SLOW_FINALIZERS =
  'A FinalizationRegistry that was made before the search needs a real collection for each ' +
  'callback, which is slow. Make it inside the scenario.';
const SLOW_COLLECTION =
  'rig.collect() made a real garbage collection in each run that had weak references, which is slow.';

export class Search {
  readonly #setup: RunSetup;
  readonly #options: SearchOptions;
  readonly #context: SearchContext;
  readonly #coverage = new Coverage();
  readonly #firstRun = new FirstRun();
  readonly #notes: string[] = [];
  readonly #budget: Budget;
  readonly #overtime: Overtime | undefined;
  readonly #collector: Collector | undefined;
  #bounds: RunBounds;
  #last: Run | undefined;
  #runs = 0;
  #end: SearchEnd = 'failure';
  #nextProgressMs = PROGRESS_EVERY_MS;
  #nextRepeat = 1;
  #nextWatch = 0;
  #resourcesSinceWatch = false;
  #suspects = 0;
  /** After one hang that nothing real came to end, the others are not waited out. */
  #hasHung = false;
  #unwanted: { readonly run: Run; readonly number: number } | undefined;

  constructor(setup: RunSetup, options: SearchOptions, context: SearchContext) {
    this.#setup = setup;
    this.#options = options;
    this.#context = context;
    this.#bounds = options.bounds;
    this.#budget = new Budget(options.isTimed, context.testEndMs);
    this.#overtime = setup.settings.soak && new Overtime(setup.settings, context.testEndMs);
    this.#collector = options.keepGoing ? new Collector(setup) : undefined;
  }

  *script(): RunScript<SearchOutcome> {
    const stopper = (yield* this.#runPinned()) ?? (yield* this.#search());
    if (stopper) this.#end = 'failure';
    else if (this.#end === 'exhausted' && this.#coverage.cutOffs.length) this.#end = 'length';
    const verdicts = this.#collector ? yield* this.#collector.verdicts(this.#diagnose) : [];
    if (stopper) verdicts.push(stopper);
    if (verdicts.length === 0) verdicts.push(...(yield* this.#judgePass()));

    const { difference } = this.#firstRun;
    const doubts =
      verdicts.length === 0
        ? [
            this.#shortfall(),
            difference && `nondeterminism: ${difference}`,
            ...this.#coverage.unboundMethods,
          ]
        : [];
    const warnings = doubts.filter((it) => it !== undefined);
    const { strategy, seed } = this.#options;
    const summary = summaryText({
      strategy,
      seed,
      ...this.#bounds,
      runs: this.#runs,
      end: verdicts.length > 0 && !this.#collector ? 'failure' : this.#end,
      shard: this.#setup.settings.shard,
      cutOffs: this.#coverage.cutOffs,
      untried: this.#coverage.untried(this.#bounds),
      notes: [...this.#notes, ...warnings.map((it) => `Warning: ${it}`)],
    });
    const exhausted = this.#end === 'exhausted';
    const report = this.#collector && combinedReport(verdicts);
    return { runs: this.#runs, exhausted, summary, verdicts, warnings, report };
  }

  *#runPinned(): RunScript<SearchVerdict | undefined> {
    for (const [index, text] of this.#options.pinned.entries()) {
      const token = allowing(decodeToken(text), this.#bounds.allow);
      const run = new Run(this.#setup, token.bounds, new Follow(token.choices), {
        watched: true,
        patient: true,
      });
      yield this.#watchedIfFirst(run);
      this.#count(run);
      if (yield* this.#stopsAt(run)) return yield* this.#diagnose(run);
      const where = run.findings.length === 0 && describeDivergence(token, run);
      if (where)
        this.#notes.push(`Pinned token ${index + 1} is outdated: the run diverged ${where}.`);
    }
    return undefined;
  }

  /** Returns the failure that stopped it, if one did. */
  *#search(): RunScript<SearchVerdict | undefined> {
    const { shard } = this.#setup.settings;
    if (shard && shard.index > 1 && this.#options.strategy === 'dpor') {
      this.#end = 'exhausted';
      this.#notes.push('dpor cannot be split, so shard 1 makes the whole search.');
      return undefined;
    }
    const stopper = yield* this.#follow(strategyFor(this.#options, shard), () => this.#hasBudget());
    const last = stopper ?? (yield* this.#playOvertime());
    if (last || this.#unwanted === undefined) return last;
    return yield* this.#diagnose(this.#unwanted.run, this.#unwanted.number);
  }

  *#playOvertime(): RunScript<SearchVerdict | undefined> {
    const overtime = this.#overtime;
    if (overtime === undefined || (this.#end !== 'runs' && this.#end !== 'time')) return undefined;
    const goesOn = (): boolean => !overtime.isOver && !this.#collector?.isFull;
    return yield* this.#follow(overtime.strategy, goesOn);
  }

  *#follow(strategy: Strategy, goesOn: () => boolean): RunScript<SearchVerdict | undefined> {
    for (let isOnlyRun = false; ;) {
      if (isOnlyRun || !strategy.startRun()) this.#end = 'exhausted';
      if (this.#end === 'exhausted' || !goesOn()) return undefined;
      const run = (this.#last = new Run(this.#setup, this.#bounds, strategy, {
        watched: this.#shouldWatch(),
        patient: !this.#hasHung,
      }));
      yield this.#watchedIfFirst(run);
      this.#count(run);
      const mayStop = run.findings.length > 0 || this.#collector !== undefined;
      if (mayStop && (yield* this.#stopsAt(run))) return yield* this.#diagnose(run);
      strategy.endRun(run.choices.taken);
      if (strategy.strayedAt !== undefined) {
        const step = (run.choices.taken[strategy.strayedAt] ?? run.choices.taken.at(-1)!).number;
        return this.#strayed(run, step);
      }
      const verdict = this.#needsRepeat(run) ? yield* this.#repeat(run) : undefined;
      if (verdict) return verdict;
      const wider = widened(this.#bounds, run.loops);
      if (wider) strategy.restart?.();
      this.#bounds = wider ?? this.#bounds;
      isOnlyRun = !wider && run.choices.values.length === 0;
    }
  }

  #watchedIfFirst(run: Run): Run {
    if (this.#runs === 0) run.rig.state.watchPromise = this.#firstRun.watch;
    return run;
  }

  #count(run: Run): void {
    this.#runs++;
    this.#coverage.add(run);
    if (run.forcedCollection && !this.#notes.includes(SLOW_FINALIZERS)) {
      this.#notes.push(SLOW_FINALIZERS);
    }
    if (run.hasSwept && !this.#notes.includes(SLOW_COLLECTION)) this.#notes.push(SLOW_COLLECTION);
    this.#resourcesSinceWatch ||= run.madeResource;
  }

  #hasBudget(): boolean {
    const { runs } = this.#options;
    const hasTime = this.#budget.charge();
    const { elapsedMs } = this.#budget;
    if (elapsedMs >= this.#nextProgressMs) {
      this.#nextProgressMs = elapsedMs + PROGRESS_EVERY_MS;
      console.error([progressText(this.#runs, runs, elapsedMs), ...this.#notes].join('\n'));
    }
    if (this.#runs >= runs) this.#end = 'runs';
    else if (!hasTime && this.#runs > 0) this.#end = 'time';
    else if (this.#collector?.isFull) this.#end = 'findings';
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

  *#stopsAt(run: Run): RunScript<boolean> {
    const { wanted } = this.#context;
    if (hasEscaped(run)) return true;
    this.#hasHung ||= run.findings.some(isHang);
    if (this.#collector) return !(yield* this.#collector.add(run, this.#runs));
    if (run.findings.length === 0) return false;
    if (wanted === undefined || run.findings.some((it) => it.kind === wanted)) return true;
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

  *#repeat(run: Run): RunScript<SearchVerdict | undefined> {
    const again = repeatOf(this.#setup, run, { watched: run.mayHaveEscaped });
    yield again;
    this.#count(again);
    if (hasEscaped(again)) return yield* this.#diagnose(again);
    const step = partingStep(run, again);
    if (step !== undefined) return this.#strayed(again, step);
    if (this.#runs === 2) this.#firstRun.compare(run, again);
    if (again.findings.length === 0) return undefined;
    const finding = nondeterminism('a run passed, but with the same choices it then failed');
    return verdictOf(again, [finding, ...again.findings], this.#provenance());
  }

  #strayed(run: Run, step: number): SearchVerdict {
    const finding = nondeterminism(`two runs with the same choices diverged at step ${step}`);
    return verdictOf(run, [finding, ...run.findings], this.#provenance());
  }

  #shortfall(): string | undefined {
    return shortfallOf(this.#options.strategy, this.#end, this.#runs);
  }

  *#judgePass(): RunScript<SearchVerdict[]> {
    if (this.#last === undefined) return [];
    const findings: Finding[] = [];
    const shortfall = this.#bounds.strict ? this.#shortfall() : undefined;
    if (shortfall) findings.push({ kind: 'incomplete', message: shortfall, evidence: [], step: 0 });
    const { difference } = this.#firstRun;
    if (difference && this.#bounds.strict) {
      findings.push({ kind: 'nondeterminism', message: difference, evidence: [], step: 0 });
    }
    const { run = this.#last, findings: idle } = yield* unexercised(this.#setup, this.#coverage);
    findings.push(...idle);
    return findings.length > 0 ? [verdictOf(run, findings, this.#provenance())] : [];
  }

  /** `left` counts the failures that are still to be shrunk, this one included. */
  readonly #diagnose = (run: Run, number = this.#runs, left = 1): RunScript<SearchVerdict> => {
    const limitMs = this.#options.shrink ? this.#budget.shrinkLimitMs(left) : undefined;
    return diagnose(this.#setup, run, limitMs, this.#provenance(number));
  };

  #provenance(run = this.#runs): Provenance {
    return { run, hint: this.#context.hint };
  }
}
