/** `stuntrig reclaim` */
import { messageOf } from '../../core/errors.ts';
import { asMilliseconds, cleaned } from '../../core/setting-values.ts';
import { DEFAULT_GRACE_MS, DEFAULT_KILL_WAIT_MS, reclaim } from '../../onboard/reclaim/index.ts';
import { reportText } from '../../onboard/reclaim/report.ts';
import { ruleFor } from '../../onboard/reclaim/rule.ts';
import { type Arguments, BadArguments, type Command } from '../command.ts';

function milliseconds(args: Arguments, flag: string): number | undefined {
  const text = args.one(flag);
  if (text === undefined) return undefined;
  return asMilliseconds(cleaned(text), (expected) => {
    throw new BadArguments(`--${flag} is ${JSON.stringify(text)}, but must be ${expected}.`);
  });
}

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
    graceMs: milliseconds(args, 'grace'),
    killWaitMs: milliseconds(args, 'kill-wait'),
    dryRun,
    reportHolders: args.has('report-holders'),
  });
  const json = { version: 1, ...report };
  console.log(args.has('json') ? JSON.stringify(json, undefined, 2) : reportText(report, dryRun));
  return report.surviving > 0 ? 1 : 0;
}

export const command: Command = {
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
