/**
 * The traces of one test under a runner. A failure may be just what the test expects, so nothing
 * is written until the test itself has failed with it.
 */
import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { readSettings, type Settings } from '../../core/settings.ts';
import { messageOf } from '../../support/errors.ts';
import { printable } from '../../support/text.ts';
import { replayCommand, type ReplayHint, traceLine } from '../replay-command.ts';
import { documentOf, type RecordedRun } from './document.ts';
import { traceText, watchRuns } from './write.ts';

export const TRACE_SUFFIX = '.trace.json';
const DEFAULT_FOLDER = join('.stuntrig', 'traces');
/** A test fails with one of its latest failures, and may make thousands. */
const KEPT_RUNS = 16;
const STEM_WIDTH = 60;

/** An error as the runner holds it for printing. */
export interface ReportedError {
  message?: string | undefined;
  stack?: string | undefined;
}

export interface TracedTest extends ReplayHint {
  /** Tells this attempt from others at the same test, and from tests of the same name. */
  readonly id: string;
}

export function traceFolder({ traceDir }: Settings): string {
  return resolve(traceDir ?? DEFAULT_FOLDER);
}

export class TestTraces {
  readonly #runs: RecordedRun[] = [];
  readonly stop: () => void = watchRuns((run) => {
    if (this.#runs.unshift(run) > KEPT_RUNS) this.#runs.pop();
  });

  /** Writes a trace for each error that holds a failure's report, and names the file after that. */
  nameIn(errors: readonly ReportedError[], test: TracedTest): void {
    for (const [index, error] of errors.entries()) {
      const { message, stack } = error;
      const run = this.#runs.find(({ report }) => String(message).includes(report));
      if (run === undefined) continue;
      const named = `${run.report}\n${save(run, test, index)}`;
      error.message = message!.replace(run.report, () => named);
      error.stack = stack?.replace(run.report, () => named);
    }
  }
}

/** Gives the line for the report. It never throws, which would hide the failure. */
function save(run: RecordedRun, test: TracedTest, index: number): string {
  try {
    const settings = readSettings();
    const folder = traceFolder(settings);
    // A folder of the user's that is there already may hold files that git should see.
    const isOurs = mkdirSync(folder, { recursive: true }) || settings.traceDir === undefined;
    if (isOurs) writeFileSync(join(folder, '.gitignore'), '*\n');
    const file = join(folder, fileName(test, [index, settings.shard, settings.mode]));
    const variables = run.token ? { STUNTRIG_REPLAY: run.token } : modeVariable(settings);
    const replay = replayCommand(variables, test);
    writeFileSync(file, traceText({ ...documentOf(run), test: test.test, replay }));
    return traceLine(file, test);
  } catch (error) {
    return printable(
      `No trace was written: ${messageOf(error)}. STUNTRIG_TRACE_DIR sets its folder.`,
    );
  }
}

function modeVariable({ mode, backendModes }: Settings): Record<string, string> {
  const modes = [mode, ...[...(backendModes ?? [])].map((it) => it.join('='))].join();
  return modes === 'fake' ? {} : { STUNTRIG_MODE: modes };
}

/** The same each time that a test fails, so that the folder does not grow. */
function fileName({ file, test, id }: TracedTest, variant: unknown): string {
  const stem = `${basename(file).replace(/(\.(test|spec))?\.\w+$/, '')} ${test}`
    .normalize('NFKD')
    .replaceAll(/\p{M}/gu, '')
    .toLowerCase()
    .match(/[a-z\d]+/g)
    ?.join('-')
    .slice(0, STEM_WIDTH)
    .replace(/-$/, '');
  const hash = createHash('sha256').update(JSON.stringify([file, test, id, variant]));
  return `${stem ?? 'test'}-${hash.digest('hex').slice(0, 10)}${TRACE_SUFFIX}`;
}
