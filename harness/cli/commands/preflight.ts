/** `stuntrig preflight` */
import {
  asDevices,
  asInteger,
  asMilliseconds,
  cleaned,
  oneOf,
  type Parser,
} from '../../core/setting-values.ts';
import { readSettings } from '../../core/settings.ts';
import { machineGauge } from '../../onboard/memory/machine.ts';
import { asNeed, preflight } from '../../onboard/preflight.ts';
import { type Arguments, BadArguments, type Command } from '../command.ts';

const EXIT_STATUS = { ready: 0, short: 1, unmeasured: 3 };

const asCount: Parser<number> = (text, refuse) => {
  const wrong = (): never => refuse('a whole number from 1 up');
  return asInteger(text, wrong) >= 1 ? Number(text) : wrong();
};

function flag<T>(args: Arguments, name: string, parse: Parser<T>): T | undefined {
  const text = args.one(name);
  if (text === undefined) return undefined;
  return parse(cleaned(text), (expected) => {
    throw new BadArguments(`--${name} is ${JSON.stringify(text)}, but must be ${expected}.`);
  });
}

export const command: Command = {
  summary: 'Wait for free device memory, or list who holds it',
  flags: {
    'min-free': { value: 'SIZE', help: 'on each device, as 8GiB or 90% (the default)' },
    timeout: { value: 'TIME', help: 'how long to wait, as 60s (the default) or 5m' },
    devices: { value: 'LIST', help: 'as 0,2-4; default: STUNTRIG_DEVICES, or all' },
    count: { value: 'N', help: 'be content with this many of the devices' },
    vendor: { value: 'NAME', help: 'nvidia or amd, on a machine that has both' },
    'allow-unmeasured': { help: 'exit with 0, not 3, if memory cannot be measured' },
    json: { help: 'print the verdict and the reading as JSON' },
  },
  async run(args) {
    flag(args, 'min-free', asNeed);
    const { verdict, reading, report } = await preflight({
      minFree: args.one('min-free'),
      timeoutMs: flag(args, 'timeout', asMilliseconds),
      devices: flag(args, 'devices', asDevices),
      count: flag(args, 'count', asCount),
      gauge: machineGauge(readSettings(), flag(args, 'vendor', oneOf('nvidia', 'amd'))),
    });
    const json = { version: 1, verdict, ...reading };
    console.log(args.has('json') ? JSON.stringify(json, undefined, 2) : report);
    return verdict === 'unmeasured' && args.has('allow-unmeasured') ? 0 : EXIT_STATUS[verdict];
  },
};
