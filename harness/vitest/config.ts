/** `stuntrig/vitest/config`: the kit's settings, typed, for `vitest.config.ts`. */
import { extname } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Plugin } from 'vitest/config';
import { type Mode, readSettings, usesHardware, variablesFor } from '../core/settings.ts';
import { ownNames } from '../settings/mode-names.ts';
import type { SettingName } from '../settings/variables.ts';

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
  /** Adds the checks and variations that correct tests could trip, to every rig and search. */
  strict?: boolean;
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

const MODE_CHECK = fileURLToPath(new URL(`mode-check${extname(import.meta.url)}`, import.meta.url));

/** The plugin that checks the settings, variables included, before any test starts. */
export function stuntrig(config: StuntrigConfig = {}): Plugin {
  return {
    name: 'stuntrig',
    config: ({ test }, { mode: viteMode }) => {
      const env = { ...process.env, ...test?.env };
      const variables = variablesFor(config, env);
      const settings = readSettings({ ...env, ...variables });
      if (viteMode === 'hardware' && !usesHardware(settings)) {
        console.warn(
          "stuntrig: --mode is Vite's, and leaves the fakes on. Set STUNTRIG_MODE=hardware.",
        );
      }
      const check = ownNames(settings).length > 0 && { globalSetup: [MODE_CHECK] };
      return { test: { env: variables, ...check } };
    },
  };
}
