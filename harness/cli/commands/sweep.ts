/** `stuntrig sweep` */
import { UsageError } from '../../support/errors.ts';
import { SandboxUnavailable } from '../../tools/sweep/errors.ts';
import type { SweepResult } from '../../tools/sweep/result.ts';
import { performSweep } from '../../tools/sweep/sweep.ts';
import { type Arguments, BadArguments, type CliCommand } from '../command.ts';

const EXIT_CLEAN = 0;
const EXIT_HIT = 1;
const EXIT_NOTHING_SHOWN = 2;
const EXIT_NO_SANDBOX = 3;

/** Leaves out the program's output and the timings, so that equal sweeps print equal text. */
function toJson({ points, omitted, run }: SweepResult): string {
  const { exit, signals, survivors, limit } = run;
  const document = { version: 1, points, omitted, run: { exit, signals, survivors, limit } };
  return JSON.stringify(document, undefined, 2);
}

async function runSweep(args: Arguments): Promise<number> {
  const scenario = args.one('scenario');
  const jobs = args.one('jobs');
  if (!scenario) throw new BadArguments('--scenario FILE is missing.');
  if (args.operands.length === 0) throw new BadArguments('no program follows `--`.');
  if (jobs !== undefined && !/^[1-9]\d*$/.test(jobs.trim())) {
    throw new BadArguments(`--jobs is ${JSON.stringify(jobs)}, but must be a number from 1 up.`);
  }
  const result = await performSweep({
    scenario,
    command: args.operands,
    point: args.one('point'),
    jobs: jobs === undefined ? undefined : Number(jobs),
    strict: args.has('strict') || undefined,
  });
  if (args.has('json')) console.log(toJson(result));
  if (!result.points.some(({ reached }) => reached)) throw new UsageError(result.report);
  if (!args.has('json')) console.log(result.report);
  return result.points.some(({ hit }) => hit !== null) ? EXIT_HIT : EXIT_CLEAN;
}

export const command: CliCommand = {
  summary: "Reissue a pid at each of a program's calls, in a sandbox, and report who is hit",
  operands: '-- PROGRAM ARG…',
  flags: {
    scenario: {
      value: 'FILE',
      help: 'the decoys, and whose pid to reissue; {name} in an ARG is a pid',
    },
    strict: { help: 'also try bystanders whose command line is a near miss' },
    json: { help: 'print JSON instead of the table' },
    point: { value: 'ID', help: "try one point only, and show the program's output" },
    jobs: { value: 'N', help: 'how many sandboxes run at once' },
  },
  // Status 1 means a hit here, so no error may end with it.
  run: (args) =>
    runSweep(args).catch((error: unknown) => {
      if (error instanceof BadArguments) throw error;
      console.error('stuntrig sweep:', error instanceof UsageError ? error.message : error);
      return error instanceof SandboxUnavailable ? EXIT_NO_SANDBOX : EXIT_NOTHING_SHOWN;
    }),
};
