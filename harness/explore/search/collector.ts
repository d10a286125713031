/**
 * For `keepGoing`: keeps one run for each distinct finding. Two findings are distinct if they differ
 * in their message, their lines or the faults that they need.
 */
import type { Finding } from '../../core/findings.ts';
import { isHang } from '../../report/failing-entry.ts';
import { siteOfError, siteText } from '../../support/call-site.ts';
import type { Run, RunSetup } from '../run/run.ts';
import type { RunScript } from '../run/run-loop.ts';
import { type SearchVerdict, withDetail } from './failure.ts';
import { Bug, isSameBug, shapeOf } from './identity.ts';

/** Before shrinking, one finding can be kept once for each fault that happened to be in its run. */
const SAMPLE_LIMIT = 200;
/** A finding that this many runs have all had is taken to be in every run. */
const RUNS_TO_TELL = 8;

interface Sample {
  readonly bug: Bug;
  readonly finding: Finding;
  readonly run: Run;
  /** The finding's place among those of the run. */
  readonly index: number;
  readonly number: number;
}

export type Diagnose = (run: Run, number: number, left: number) => RunScript<SearchVerdict>;

export class Collector {
  readonly #setup: RunSetup;
  readonly #samples = new Map<string, Sample>();
  /** How often each has been seen, going by what a lean run knows. */
  readonly #sightings = new Map<string, number>();
  /** The shapes that every run so far has had. */
  #everywhere: string[] | undefined;
  #runs = 0;

  constructor(setup: RunSetup) {
    this.#setup = setup;
  }

  get isFull(): boolean {
    return this.#samples.size >= SAMPLE_LIMIT;
  }

  /** Returns false if the run did not fail alike when it was repeated, which ends the search. */
  *add(run: Run, number: number): RunScript<boolean> {
    const shapes = run.findings.map(shapeOf);
    this.#everywhere = this.#everywhere?.filter((shape) => shapes.includes(shape)) ?? shapes;
    this.#runs++;
    const due = this.#ownFindings(run).filter((finding) => this.#isDue(finding, run));
    if (due.length === 0) return true;
    const detailed = yield* withDetail(this.#setup, run);
    if (kindsIn(detailed) !== kindsIn(run)) return false;
    for (const finding of this.#ownFindings(detailed)) {
      const bug = new Bug(finding, detailed);
      const index = detailed.findings.indexOf(finding);
      if (!this.#samples.has(bug.key))
        this.#samples.set(bug.key, { bug, finding, run, index, number });
    }
    return true;
  }

  /** Code that has failed seldom cleans up or ends, so a leak or a hang after that is no news. */
  #ownFindings({ findings }: Run): Finding[] {
    const isBackground = (finding: Finding): boolean =>
      finding.kind !== 'assertion' &&
      this.#runs >= RUNS_TO_TELL &&
      this.#everywhere!.includes(shapeOf(finding));
    const failedAt = findings.findIndex((it) => it.kind !== 'leak' && !isBackground(it));
    return findings.filter(
      (it, at) => failedAt < 0 || at <= failedAt || (it.kind !== 'leak' && !isHang(it)),
    );
  }

  /** Only a detailed run shows its lines, so ever fewer of those that read alike are repeated. */
  #isDue(finding: Finding, run: Run): boolean {
    const { taken } = run.choices;
    const actor = taken.find((step) => step.number === finding.step)?.task.root.key;
    const names = finding.message.match(/#\d+/g);
    const thrownAt = siteText(siteOfError(finding.cause));
    const key = JSON.stringify([shapeOf(finding), names, thrownAt, actor, run.causes]);
    const seen = (this.#sightings.get(key) ?? 0) + 1;
    this.#sightings.set(key, seen);
    return (seen & (seen - 1)) === 0;
  }

  /** In the order found. A finding that needs fewer faults stands for the same one with more. */
  *verdicts(diagnose: Diagnose): RunScript<SearchVerdict[]> {
    const verdicts: SearchVerdict[] = [];
    const covers = (by: SearchVerdict, finding: Finding, causes: readonly string[]): boolean =>
      isSameBug(by.findings[0]!, finding) && by.causes.every((it) => causes.includes(it));
    let samples = [...this.#samples.values()].toSorted(
      (a, b) => a.run.faults.length - b.run.faults.length,
    );
    for (let sample; (sample = samples.shift());) {
      const { run, bug, index, number } = sample;
      run.leads = (it) => it === run.findings[index] || bug.is(it);
      const verdict = yield* diagnose(run, number, samples.length + 1);
      const { findings, causes } = verdict;
      if (!verdicts.some((it) => covers(it, findings[0]!, causes))) verdicts.push(verdict);
      samples = samples.filter((it) => !covers(verdict, it.finding, it.run.causes));
    }
    return verdicts
      .filter((it) => !verdicts.some((by) => by !== it && covers(by, it.findings[0]!, it.causes)))
      .toSorted((a, b) => a.failure.run - b.failure.run);
  }
}

function kindsIn({ findings }: Run): string {
  return findings.map(({ kind }) => kind).join();
}
