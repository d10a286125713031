/** Keeps each failure's run until somebody asks for its trace, and writes that. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { inspect } from 'node:util';
import type { RigFailure } from '../../core/errors.ts';
import type { Finding } from '../../core/findings.ts';
import type { Trace } from '../../core/ledger/trace.ts';
import { UsageError } from '../../support/errors.ts';
import { documentOf, type RecordedRun } from './document.ts';
import type { TraceFile } from './format.ts';

/** By the run's list of findings, and by each failure that is made from that list. */
const runs = new WeakMap<object, RecordedRun>();
const watchers = new Set<(run: RecordedRun) => void>();

/** Without a `trace`, the failure is a whole search's and has no events. */
export function recordRun(
  trace: Trace | undefined,
  facts: Omit<RecordedRun, 'entries' | 'dropped' | 'live'>,
): void {
  const run = {
    ...facts,
    // What the code threw may hold on to anything.
    findings: facts.findings.map((finding) => ({ ...finding, cause: undefined })),
    entries: trace?.entries ?? [],
    dropped: trace?.dropped ?? 0,
    live: [...(trace?.live ?? [])],
  };
  runs.set(facts.findings, run);
  for (const watcher of watchers) watcher(run);
}

/** Lets `failure` write the trace of the run that made these findings. */
export function shareRun(findings: readonly Finding[], failure: object): void {
  const run = runs.get(findings);
  if (run) runs.set(failure, run);
}

/** Tells of every failure from now on, expected or not, until the result is called. */
export function watchRuns(watcher: (run: RecordedRun) => void): () => void {
  watchers.add(watcher);
  return () => void watchers.delete(watcher);
}

/**
 * Writes the trace of a failure for `stuntrig view`, and gives the file's absolute path. The
 * failure is one from `check` or `replay`, or the error that `explore` or `rig.close` threw.
 */
export function writeTrace(
  failure: RigFailure | { readonly report: string },
  file: string | URL,
): string {
  const run = runs.get(failure);
  if (run === undefined) {
    throw new UsageError(
      'writeTrace needs the `failure` of check or replay, or the error of explore or rig.close, ' +
        `and no copy of it. It was given ${inspect(failure, { depth: -1 }).split('\n')[0]}.`,
    );
  }
  if (!(file instanceof URL) && (typeof file !== 'string' || file === '')) {
    throw new UsageError(`writeTrace needs the path of a file, not ${inspect(file)}.`);
  }
  const path = file instanceof URL ? fileURLToPath(file) : resolve(file);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, traceText(documentOf(run)));
  return path;
}

/** One item of a list to a line, so that `grep` and `diff` are of use. */
export function traceText(trace: TraceFile): string {
  const fields = Object.entries(trace)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `  "${name}": ${valueText(value)}`);
  return `{\n${fields.join(',\n')}\n}\n`;
}

function valueText(value: unknown): string {
  if (!Array.isArray(value) || value.length === 0) return JSON.stringify(value);
  return `[\n${value.map((item) => `    ${JSON.stringify(item)}`).join(',\n')}\n  ]`;
}
