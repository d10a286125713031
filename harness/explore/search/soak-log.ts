/**
 * How searches tell a soak what they found: each appends a line of JSON to its round's log. While
 * it runs it also keeps a file with its test's name, which a crash or a hang leaves behind.
 */
import { randomUUID } from 'node:crypto';
import {
  appendFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import type { ReplayHint } from '../../report/replay-command.ts';
import { writeTrace } from '../../report/trace/write.ts';
import { hashText } from '../../support/hash.ts';
import type { Scenario } from '../run/base-run.ts';
import type { Failure, SearchOutcome } from './failure.ts';
import { placesOf, shapeOf } from './identity.ts';

export interface LoggedFailure extends Failure {
  /** The same for failures that read alike at the same lines. */
  readonly bug: string;
  readonly trace: string;
}

export interface LoggedSearch {
  /** The same in every round. */
  readonly id: string;
  readonly test: ReplayHint | undefined;
  readonly runs: number;
  readonly exhausted: boolean;
  readonly failures: readonly LoggedFailure[];
}

const UNDER_WAY = '.searching';

const logIn = (folder: string): string => join(folder, 'searches.jsonl');

export async function logged(
  folder: string,
  scenario: Scenario,
  hint: ReplayHint | undefined,
  search: () => Promise<SearchOutcome>,
): Promise<SearchOutcome> {
  const mark = join(folder, randomUUID() + UNDER_WAY);
  writeFileSync(mark, hint?.test ?? '');
  try {
    const outcome = await search();
    record(folder, scenario, hint, outcome);
    return outcome;
  } finally {
    rmSync(mark, { force: true });
  }
}

function record(
  folder: string,
  scenario: Scenario,
  hint: ReplayHint | undefined,
  { runs, exhausted, verdicts }: SearchOutcome,
): void {
  const id = hint ? JSON.stringify(hint) : String(hashText(String(scenario)));
  const failures = verdicts.map(({ failure, findings: [lead] }): LoggedFailure => {
    const places = placesOf(lead!);
    return {
      ...failure,
      bug: JSON.stringify([shapeOf(lead!), places.some(Boolean) ? places : id]),
      trace: writeTrace(failure, join(folder, `${randomUUID()}.json`)),
    };
  });
  const search: LoggedSearch = { id, test: hint, runs, exhausted, failures };
  appendFileSync(logIn(folder), `${JSON.stringify(search)}\n`);
}

/** A file for each search that has begun and not ended. It holds the test's name, if that is known. */
export function unendedSearches(folder: string): string[] {
  return readdirSync(folder)
    .filter((it) => it.endsWith(UNDER_WAY))
    .map((it) => join(folder, it));
}

/** A line that is still being written is left out. */
export function readSearches(folder: string): LoggedSearch[] {
  if (!existsSync(logIn(folder))) return [];
  const lines = readFileSync(logIn(folder), 'utf8').split('\n').slice(0, -1);
  return lines.map((line) => JSON.parse(line) as LoggedSearch);
}
