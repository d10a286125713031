/**
 * Every setting and how it is spelled. They are listed in one place, below the core, because a
 * mistyped variable must be refused before any backend has been loaded.
 */
import {
  asBoolean,
  asBytes,
  asDevices,
  asInteger,
  asMilliseconds,
  asText,
  oneOf,
  type Parser,
} from '../support/spelling.ts';
import { asModes, type Mode } from './mode-text.ts';

/** The `index`th of `count` parts of a search, counted from 1. */
export interface Shard {
  readonly index: number;
  readonly count: number;
}

/** What `stuntrig soak` tells the searches of one round. */
export interface SoakOrders {
  /** When the soak ends, in milliseconds since 1970. */
  readonly endMs: number;
  /** Where they record their results. */
  readonly folder: string;
}

export interface Settings {
  /** The mode of every backend that has none of its own. For one backend, ask `modeOf`. */
  readonly mode: Mode;
  /** By backend name, in lower case. */
  readonly backendModes: ReadonlyMap<string, Mode> | undefined;
  /** Path of `libnixl_capi.so`. */
  readonly nixl: string | undefined;
  /** The devices that tests may use, in ascending order. In fake mode this defines them. */
  readonly devices: readonly number[] | undefined;
  /** What drives the chips: `opencl`, `cuda`, `host`, or the path of a vendor's library. */
  readonly driver: string | undefined;
  /** The command line that starts a session host, as `sh -c` takes it. */
  readonly sessionHost: string | undefined;
  readonly strict: boolean;
  readonly seed: number | undefined;
  readonly replay: string | undefined;
  /** None within a soak, which divides its seeds instead. */
  readonly shard: Shard | undefined;
  readonly soak: SoakOrders | undefined;
  readonly quarantine: 'skip' | 'only' | 'include' | undefined;
  readonly lockDir: string | undefined;
  readonly deviceWaitMs: number | undefined;
  readonly leakToleranceBytes: number | undefined;
  readonly hangTimeoutMs: number | undefined;
  readonly reportDir: string | undefined;
  readonly traceDir: string | undefined;
  /** Path of `libnvidia-ml.so.1`. */
  readonly nvml: string | undefined;
  /** Where sysfs is mounted. */
  readonly sysfs: string | undefined;
}

const DRIVERS = ['opencl', 'cuda', 'host'];

const asDriver: Parser<string> = (text, refuse) =>
  /[/.]/.test(text)
    ? text
    : oneOf(...DRIVERS)(text, () =>
        refuse('"opencl", "cuda", "host" or the path of a driver library'),
      );

const asShard: Parser<Shard> = (text, refuse) => {
  const [, index = 0, count = 0] = (/^(\d{1,6})\s*\/\s*(\d{1,6})$/.exec(text) ?? []).map(Number);
  return index >= 1 && index <= count
    ? { index, count }
    : refuse('i/n with i from 1 to n, such as 2/8');
};

const asSoakOrders: Parser<SoakOrders> = (text, refuse) => {
  const [, endMs, folder] = /^(\d+) (.+)$/.exec(text) ?? refuse('left to `stuntrig soak` to set');
  return { endMs: Number(endMs), folder: folder! };
};

/** By the name in the configuration. `lockDir` is the variable `STUNTRIG_LOCK_DIR`. */
export const PARSERS = {
  mode: asModes,
  nixl: asText,
  devices: asDevices,
  driver: asDriver,
  sessionHost: asText,
  strict: asBoolean,
  seed: asInteger,
  replay: asText,
  shard: asShard,
  soak: asSoakOrders,
  quarantine: oneOf('skip', 'only', 'include'),
  lockDir: asText,
  deviceWait: asMilliseconds,
  leakTolerance: asBytes,
  hangTimeout: asMilliseconds,
  reportDir: asText,
  traceDir: asText,
  nvml: asText,
  sysfs: asText,
};
export type SettingName = keyof typeof PARSERS;

/** `read` gives a setting's parsed value, if it is set. */
export function settingsFrom(
  read: <Name extends SettingName>(name: Name) => ReturnType<(typeof PARSERS)[Name]> | undefined,
): Settings {
  // A leading spread would make V8 add each later field the slow way, for every rig.
  const { mode = 'fake', backendModes } = read('mode') ?? {};
  return {
    mode,
    backendModes,
    nixl: read('nixl'),
    devices: read('devices'),
    driver: read('driver'),
    sessionHost: read('sessionHost'),
    strict: read('strict') ?? false,
    seed: read('seed'),
    replay: read('replay'),
    shard: read('soak') ? undefined : read('shard'),
    soak: read('soak'),
    quarantine: read('quarantine'),
    lockDir: read('lockDir'),
    deviceWaitMs: read('deviceWait'),
    leakToleranceBytes: read('leakTolerance'),
    hangTimeoutMs: read('hangTimeout'),
    reportDir: read('reportDir'),
    traceDir: read('traceDir'),
    nvml: read('nvml'),
    sysfs: read('sysfs'),
  };
}
