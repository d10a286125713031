/** `stuntrig reclaim` */
import { messageOf } from '../../support/errors.ts';
import { asMilliseconds } from '../../support/spelling.ts';
import { DEFAULT_GRACE_MS, DEFAULT_KILL_WAIT_MS, reclaim } from '../../tools/reclaim/index.ts';
import { reportText } from '../../tools/reclaim/report.ts';
import { ruleFor } from '../../tools/reclaim/rule.ts';
import { type Arguments, BadArguments, type CliCommand } from '../command.ts';
import { flag } from '../flags.ts';

async function run(args: Arguments): Promise<number> {
  const [roots, markers] = [args.all('root'), args.all('marker')];
  if (roots.length === 0 || markers.length === 0) {
    throw new BadArguments('Give at least one --root and one --marker: there are no defaults.');
  }
  try {
    ruleFor(roots, markers);
  } catch (error) {
    throw new BadArguments(messageOf(error));
  }
  const dryRun = args.has('dry-run');
  const report = await reclaim({
    roots,
    markers,
    graceMs: flag(args, 'grace', asMilliseconds),
    killWaitMs: flag(args, 'kill-wait', asMilliseconds),
    dryRun,
    reportHolders: args.has('report-holders'),
  });
  const json = { version: 1, ...report };
  console.log(args.has('json') ? JSON.stringify(json, undefined, 2) : reportText(report, dryRun));
  return report.surviving > 0 ? 1 : 0;
}

export const command: CliCommand = {
  summary: 'End the engines that earlier jobs left running on this machine',
  flags: {
    root: { value: 'DIR', help: 'a folder that jobs own; give one or more' },
    marker: { value: 'TEXT', help: "literal text in an engine's command line; give one or more" },
    grace: { value: 'TIME', help: `from TERM to KILL; default: ${DEFAULT_GRACE_MS / 1000}s` },
    'kill-wait': {
      value: 'TIME',
      help: `the wait after KILL; default: ${DEFAULT_KILL_WAIT_MS / 1000}s`,
    },
    'dry-run': { help: 'list what would be ended, and signal nothing' },
    'report-holders': { help: 'afterwards, list who holds device memory' },
    json: { help: 'print the report as JSON' },
  },
  run,
};
