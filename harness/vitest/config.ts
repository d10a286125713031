/** `stuntrig/vitest/config`: the kit's settings, typed, for `vitest.config.ts`. */
import type { Plugin } from 'vitest/config';
import { type Mode, readSettings, type SettingName, variablesFor } from '../core/settings.ts';

type Duration = 0 | `${number}${'ms' | 's' | 'm' | 'h'}`;
type Size = 0 | `${number}${'B' | `${'K' | 'M' | 'G' | 'T'}${'iB' | 'B'}`}`;
type Open<Names> = Names | (string & {});

/** Each is also a variable, which wins: `lockDir` is `STUNTRIG_LOCK_DIR`. */
export interface StuntrigConfig extends Partial<Record<SettingName, unknown>> {
  /** For every backend, or by backend name with a `default`. Default: `fake`. */
  mode?:
    Mode | Partial<Record<Open<'default' | 'transfer' | 'chips' | 'processes' | 'sessions'>, Mode>>;
  /** The devices that tests may use, as numbers or as text such as `0,2-4`. */
  devices?: readonly number[] | string;
  /** What drives the chips, or the path of a vendor's library. */
  driver?: Open<'opencl' | 'cuda' | 'host'>;
  /** Path of `libnixl_capi.so`. */
  nixl?: string;
  /** The shell command line that starts a session host. */
  sessionHost?: string;
  /** The seed of every search. */
  seed?: number;
  /** A failure's token, to make that one run instead of a search. */
  replay?: string;
  /** Which part of each search to run, such as `2/8`. */
  shard?: `${number}/${number}`;
  /** What becomes of quarantined tests on hardware. Default: `skip`. */
  quarantine?: 'skip' | 'only' | 'include';
  /** The folder of the device locks, the same for every job on the machine. */
  lockDir?: string;
  /** How long a test waits for its devices. Default: `10m`. */
  deviceWait?: Duration;
  /** How much a device's memory in use may grow over a test. Default: 0. */
  leakTolerance?: Size;
  /** How long native code may block the process; 0 for ever. Default: the test's timeout plus 10 s. */
  hangTimeout?: Duration;
  /** A folder that gets a copy of each crash and hang report. */
  reportDir?: string;
  /** The folder for the traces of failed tests. Default: `.stuntrig/traces`. */
  traceDir?: string;
  /** Path of `libnvidia-ml.so.1`. */
  nvml?: string;
  /** Where sysfs is mounted. Default: `/sys`. */
  sysfs?: string;
}

/** The plugin that checks the settings, variables included, before any test starts. */
export function stuntrig(config: StuntrigConfig = {}): Plugin {
  return {
    name: 'stuntrig',
    config: ({ test }) => {
      const env = { ...process.env, ...test?.env };
      const variables = variablesFor(config, env);
      readSettings({ ...env, ...variables });
      return { test: { env: variables } };
    },
  };
}
