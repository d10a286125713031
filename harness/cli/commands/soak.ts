/** `stuntrig soak` */
import { randomInt } from 'node:crypto';
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { availableParallelism, constants } from 'node:os';
import { join, resolve } from 'node:path';
import { readSettings } from '../../core/settings.ts';
import { UsageError } from '../../support/errors.ts';
import { asInteger, asMilliseconds } from '../../support/spelling.ts';
import { Soak, type SoakPlan, type SoakProgress } from '../../tools/soak/soak.ts';
import { progressLine, summaryOf } from '../../tools/soak/summary.ts';
import { type Arguments, BadArguments, type CliCommand } from '../command.ts';
import { asCount, flag } from '../flags.ts';

const HANG_MS = 15 * 60_000;
const MOST_JOBS = 1024;
/** In a log, the wait for the next line of progress doubles from the first of these to the second. */
const PROGRESS_MS = [2000, 300_000] as const;
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

function planFrom(args: Arguments): SoakPlan {
  const { operands } = args;
  const timeMs = flag(args, 'time', asMilliseconds);
  const jobs = flag(args, 'jobs', asCount) ?? availableParallelism();
  if (!timeMs) throw new BadArguments('--time needs a time above 0, such as 90s, 30m or 8h.');
  if (jobs > MOST_JOBS) throw new BadArguments(`--jobs is ${jobs}, and the limit is ${MOST_JOBS}.`);
  if (!operands[0]) throw new BadArguments('no test command follows `--`.');
  if (process.platform === 'win32') throw new UsageError('It needs Linux or macOS.');
  const settings = readSettings();
  if (settings.replay !== undefined) {
    throw new UsageError('STUNTRIG_REPLAY is set, which would turn every search into one run.');
  }
  const isShellLine = operands.length === 1 && /\s/.test(operands[0]);
  return {
    command: isShellLine ? ['/bin/sh', '-c', operands[0]] : operands,
    timeMs,
    jobs,
    seed: flag(args, 'seed', asInteger) ?? settings.seed ?? randomInt(1e8),
    shard: settings.shard,
    hangMs: flag(args, 'hang', asMilliseconds) || (args.has('hang') ? Infinity : HANG_MS),
    folder: resolve(args.one('out') ?? settings.traceDir ?? join('.stuntrig', 'soak')),
  };
}

/** A terminal gets one line that changes. A log gets a line now and then, and at each new failure. */
function progressPrinter(plan: SoakPlan): (progress: SoakProgress) => void {
  let nextMs: number = PROGRESS_MS[0];
  let failures = 0;
  return (progress) => {
    const line = progressLine(progress, plan);
    if (process.stderr.isTTY) return void process.stderr.write(`\r\x1b[K${line}`);
    const { tally, elapsedMs } = progress;
    if (elapsedMs < nextMs && tally.failures.length <= failures) return;
    nextMs = elapsedMs + Math.min(elapsedMs, PROGRESS_MS[1]);
    failures = tally.failures.length;
    console.error(line);
  };
}

export const command: CliCommand = {
  summary: 'Keep every core searching with new seeds, and list each distinct failure once',
  operands: '-- COMMAND ARG…',
  flags: {
    time: { value: 'TIME', help: 'how long, as 90s, 30m or 8h' },
    jobs: { value: 'N', help: 'how many commands run at once; default: one for each core' },
    seed: { value: 'N', help: 'default: STUNTRIG_SEED, or else a random one' },
    out: { value: 'FOLDER', help: 'for the traces and summary.md; default: .stuntrig/soak' },
    hang: { value: 'TIME', help: 'stop a command that ends no search for so long; default: 15m' },
  },
  async run(args) {
    const plan = planFrom(args);
    if (mkdirSync(plan.folder, { recursive: true })) {
      writeFileSync(join(plan.folder, '.gitignore'), '*\n');
    }
    const soak = new Soak(plan);
    // A terminal that has closed takes no more text, and the summary's files are still wanted.
    process.stderr.on('error', () => {});
    let interruptedStatus: number | undefined;
    for (const signal of SIGNALS) {
      process.on(signal, () => {
        interruptedStatus ??= 128 + constants.signals[signal];
        soak.stop('interrupted');
      });
    }
    const { passed, text, markdown } = summaryOf(await soak.run(progressPrinter(plan)), plan);
    if (process.stderr.isTTY) process.stderr.write('\r\x1b[K');
    console.log(text);
    writeFileSync(join(plan.folder, 'summary.md'), markdown);
    const jobPage = process.env['GITHUB_STEP_SUMMARY'];
    if (jobPage) appendFileSync(jobPage, markdown);
    return interruptedStatus ?? (passed ? 0 : 1);
  },
};
