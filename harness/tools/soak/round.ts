/** A round is one execution of the test command, with one seed, in a process group of its own. */
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  closeSync,
  existsSync,
  mkdtempSync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
} from 'node:fs';
import { join } from 'node:path';
import { type LoggedSearch, readSearches, unendedSearches } from '../../explore/search/soak-log.ts';
import type { TraceFile } from '../../report/trace/format.ts';
import { messageOf, UsageError } from '../../support/errors.ts';

/** A stopped round has this long to clean up. */
const KILL_AFTER_MS = 2000;

export interface RoundEnd {
  readonly status: number | null;
  readonly signal: string | null;
  /** Why the soak ended it, if it did. */
  readonly stoppedAs: 'late' | 'hung' | undefined;
}

export class Round {
  readonly seed: number;
  /** The file with all that the command printed. */
  readonly output: string;
  readonly ended: Promise<RoundEnd>;
  readonly #folder: string;
  readonly #traceFolder: string;
  readonly #child: ChildProcess;
  #stoppedAs: RoundEnd['stoppedAs'];
  #killTimer: NodeJS.Timeout | undefined;
  #searches = 0;
  #heardMs = performance.now();

  constructor(command: readonly string[], seed: number, endMs: number, parentFolder: string) {
    this.seed = seed;
    this.#folder = mkdtempSync(join(parentFolder, 'round-'));
    this.output = join(this.#folder, 'output.log');
    this.#traceFolder = join(this.#folder, 'traces');
    const fd = openSync(this.output, 'w');
    this.#child = spawn(command[0]!, command.slice(1), {
      detached: true,
      stdio: ['ignore', fd, fd],
      env: {
        ...process.env,
        STUNTRIG_SEED: String(seed),
        STUNTRIG_SOAK: `${endMs} ${this.#folder}`,
        STUNTRIG_TRACE_DIR: this.#traceFolder,
        // The other cores have rounds of their own.
        VITEST_MAX_WORKERS: '1',
        PYTEST_XDIST_AUTO_NUM_WORKERS: '1',
      },
    });
    closeSync(fd);
    this.ended = this.#end(command[0]!);
  }

  async #end(program: string): Promise<RoundEnd> {
    const [status, signal] = (await once(this.#child, 'exit').catch((cause: unknown) => {
      throw new UsageError(`${JSON.stringify(program)} did not start: ${messageOf(cause)}`);
    })) as [number | null, string | null];
    clearTimeout(this.#killTimer);
    // A runner that crashed may have left its workers.
    this.#signal('SIGKILL');
    return { status, signal, stoppedAs: this.#stoppedAs };
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  /** The time since a search of this round last ended, as of the last call of `searches`. */
  get silentMs(): number {
    return performance.now() - this.#heardMs;
  }

  searches(): LoggedSearch[] {
    const searches = readSearches(this.#folder);
    if (searches.length > this.#searches) this.#heardMs = performance.now();
    this.#searches = searches.length;
    return searches;
  }

  get isSearching(): boolean {
    return unendedSearches(this.#folder).length > 0;
  }

  /** Once it has ended: the tests whose searches never did. A name is empty if it is not known. */
  unendedTests(): string[] {
    return unendedSearches(this.#folder).map((file) => readFileSync(file, 'utf8'));
  }

  /** Once it has ended: the reports that tests failed with, of which the runner wrote traces. */
  tracedReports(): string[] {
    const names = existsSync(this.#traceFolder) ? readdirSync(this.#traceFolder) : [];
    return names.flatMap((name) => {
      try {
        return (JSON.parse(readFileSync(join(this.#traceFolder, name), 'utf8')) as TraceFile)
          .report;
      } catch {
        // It is no trace, or its writer was stopped.
        return [];
      }
    });
  }

  stop(reason: NonNullable<RoundEnd['stoppedAs']>): void {
    if (this.#stoppedAs !== undefined) return;
    this.#stoppedAs = reason;
    this.#signal('SIGINT');
    this.#killTimer = setTimeout(() => this.#signal('SIGKILL'), KILL_AFTER_MS);
  }

  #signal(signal: NodeJS.Signals): void {
    try {
      if (this.pid !== undefined) process.kill(-this.pid, signal);
    } catch {
      // The group is empty.
    }
  }

  remove(): void {
    rmSync(this.#folder, { recursive: true, force: true });
  }
}
