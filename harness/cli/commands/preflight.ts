/** `stuntrig preflight` */
import { readSettings } from '../../core/settings.ts';
import { visibleGauge } from '../../hardware/memory/visible.ts';
import { asDevices, asMilliseconds, oneOf } from '../../support/spelling.ts';
import { asNeed, preflight } from '../../tools/preflight/preflight.ts';
import type { CliCommand } from '../command.ts';
import { asCount, flag } from '../flags.ts';

const EXIT_STATUS = { ready: 0, short: 1, unmeasured: 3 };

export const command: CliCommand = {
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
      gauge: visibleGauge(readSettings(), flag(args, 'vendor', oneOf('nvidia', 'amd'))),
    });
    const json = { version: 1, verdict, ...reading };
    console.log(args.has('json') ? JSON.stringify(json, undefined, 2) : report);
    return verdict === 'unmeasured' && args.has('allow-unmeasured') ? 0 : EXIT_STATUS[verdict];
  },
};
