/**
 * What a soak has found. A search's failure may be just what its test expects, as a mutant's is. So
 * it counts only if a test failed with it, which the runner's trace shows, or if the command printed
 * its token, which holds under any runner. The exit status may have been lost in a pipe or a retry.
 */
import { createHash } from 'node:crypto';
import { copyFileSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { LoggedFailure, LoggedSearch } from '../../explore/search/soak-log.ts';
import { TRACE_SUFFIX } from '../../report/trace/test-traces.ts';
import type { Round, RoundEnd } from './round.ts';

export interface SoakFailure extends LoggedFailure {
  readonly search: LoggedSearch;
  /** Whether a runner reported it. If not, its round ended before the runner could. */
  isReported: boolean;
  /** Its round exited with status 0 all the same. */
  readonly isSwallowed: boolean;
  sightings: number;
}

/** The command failed in a way that no search's failure accounts for. */
export interface BrokenRound {
  /** Goes on from "The command". */
  readonly what: string;
  readonly seed: number;
  readonly output: string;
  sightings: number;
}

/** Alike scenarios can share a token. A runner may escape or cut what follows the first plain words. */
function isPrintedIn(output: string, { token, report }: LoggedFailure): boolean {
  return output.includes(token) && output.includes(/^[\w :#-]{0,40}/.exec(report)![0].trim());
}

function endingOf({ status, signal, stoppedAs }: RoundEnd): string {
  if (stoppedAs) return 'hung, and was stopped';
  return signal ? `was ended by ${signal}` : `exited with status ${status}`;
}

export class SoakTally {
  rounds = 0;
  /** Those that the command itself brought to an end, with at least one search. */
  wholeRounds = 0;
  searches = 0;
  /** The searches that were complete within their bounds, to which a new seed adds nothing. */
  complete = 0;
  runs = 0;
  readonly broken: BrokenRound[] = [];
  readonly #folder: string;
  #failures: SoakFailure[] = [];
  /** The searches that have failed without the runner reporting it. */
  readonly #expecting = new Set<string>();

  constructor(folder: string) {
    this.#folder = folder;
  }

  get failures(): SoakFailure[] {
    return this.#failures.filter((it) => it.isReported || !this.#expecting.has(it.search.id));
  }

  add(round: Round, searches: readonly LoggedSearch[], end: RoundEnd): void {
    const isWhole = end.stoppedAs === undefined && end.status !== null;
    const hasFailures = searches.some(({ failures }) => failures.length > 0);
    const output = hasFailures ? readFileSync(round.output, 'utf8') : '';
    const traced = hasFailures ? round.tracedReports() : [];
    const isReported = (failure: LoggedFailure): boolean =>
      traced.includes(failure.report) || isPrintedIn(output, failure);
    const isSwallowed = isWhole && end.status === 0;
    const isExplained = searches.some(({ failures }) => failures.some(isReported));
    // After a failure that nothing explains, silence about a search proves nothing.
    const isTrusted = isWhole && (end.status === 0 || isExplained);
    this.rounds++;
    if (isWhole && searches.length > 0) this.wholeRounds++;
    for (const search of searches) {
      this.searches++;
      if (search.exhausted) this.complete++;
      this.runs += search.runs;
      for (const failure of search.failures) {
        if (isTrusted && !isReported(failure)) this.#expecting.add(search.id);
        else
          this.#addFailure({
            ...failure,
            search,
            isReported: isReported(failure),
            isSwallowed,
            sightings: 1,
          });
      }
    }
    if (end.stoppedAs === 'late') return;
    const unended = new Set(round.unendedTests());
    for (const test of unended) {
      const search = test ? `a search of ${JSON.stringify(test)}` : 'a search';
      this.#addBroken(round, `${endingOf(end)}, and ${search} never ended`);
    }
    if (isTrusted || unended.size > 0) return;
    this.#addBroken(round, `${endingOf(end)}, and reported no search's failure`);
  }

  /** As under `keepGoing`, a failure that needs fewer faults stands for the same one with more. */
  #addFailure(found: SoakFailure): void {
    const covers = (a: SoakFailure, b: SoakFailure): boolean =>
      a.bug === b.bug &&
      (a.isReported || (!b.isReported && a.search.id === b.search.id)) &&
      a.faults.every((fault) => b.faults.includes(fault));
    const known = this.#failures.find((it) => covers(it, found));
    if (known) {
      known.sightings++;
      return;
    }
    for (const covered of this.#failures.filter((it) => covers(found, it))) {
      found.sightings += covered.sightings;
      rmSync(covered.trace, { force: true });
    }
    const stem = createHash('sha256').update(found.search.id + found.bug + found.token);
    const trace = join(
      this.#folder,
      `${found.kinds[0]}-${stem.digest('hex').slice(0, 10)}${TRACE_SUFFIX}`,
    );
    copyFileSync(found.trace, trace);
    this.#failures = [...this.#failures.filter((it) => !covers(found, it)), { ...found, trace }];
  }

  #addBroken({ seed, output }: Round, what: string): void {
    const known = this.broken.find((it) => it.what === what);
    if (known) {
      known.sightings++;
      return;
    }
    const copy = join(this.#folder, `seed-${seed}.log`);
    copyFileSync(output, copy);
    this.broken.push({ what, seed, output: copy, sightings: 1 });
  }
}
