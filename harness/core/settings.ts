/** The one place that reads settings: the `STUNTRIG_*` variables, and the configuration behind them. */
import { inspect } from 'node:util';
import { UsageError } from './errors.ts';
import {
  asBytes,
  asDevices,
  asInteger,
  asMilliseconds,
  asText,
  cleaned,
  oneOf,
  type Parser,
  slipFor,
} from './setting-values.ts';
import { checkFields } from './usage.ts';

export type Mode = 'fake' | 'hardware';

/** The `index`th of `count` parts of a search, counted from 1. */
export interface Shard {
  readonly index: number;
  readonly count: number;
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
  readonly seed: number | undefined;
  readonly replay: string | undefined;
  readonly shard: Shard | undefined;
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

type Environment = Readonly<Record<string, string | undefined>>;

const PREFIX = 'STUNTRIG_';
const PREFIXED = /^\s*stuntrig_/i;
const BUILT_IN_BACKENDS = ['transfer', 'chips', 'processes', 'sessions'];
const DRIVERS = ['opencl', 'cuda', 'host'];

const asMode = oneOf('fake', 'hardware');

const asModes: Parser<Pick<Settings, 'mode' | 'backendModes'>> = (text, refuse) => {
  const malformed = (): never =>
    refuse('"fake" or "hardware", with any exceptions by backend as in fake,chips=hardware');
  const modes = new Map<string, Mode>();
  for (const part of text.split(',').filter((it) => it.trim() !== '')) {
    const equals = part.lastIndexOf('=');
    const backend = part.slice(0, Math.max(equals, 0)).trim().toLowerCase();
    if (equals >= 0 && backend === '') malformed();
    if (modes.has(backend)) refuse(`one mode for ${backend || 'the default'}`);
    modes.set(backend, asMode(part.slice(equals + 1).trim(), malformed));
  }
  if (modes.size === 0) malformed();
  for (const backend of modes.keys()) {
    const meant = slipFor(backend, BUILT_IN_BACKENDS);
    if (meant !== undefined && !modes.has(meant)) refuse(slipAdvice(backend, meant));
  }
  const mode = modes.get('') ?? 'fake';
  modes.delete('');
  return { mode, backendModes: modes.size > 0 ? modes : undefined };
};

function slipAdvice(written: string, meant: string): string {
  return `spelled ${meant}=…; if ${written} is another backend, give ${meant} a mode too`;
}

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

/** By the name in the configuration. `lockDir` is the variable `STUNTRIG_LOCK_DIR`. */
const PARSERS = {
  mode: asModes,
  nixl: asText,
  devices: asDevices,
  driver: asDriver,
  sessionHost: asText,
  seed: asInteger,
  replay: asText,
  shard: asShard,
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

const NAMES = Object.keys(PARSERS) as SettingName[];
const STEMS = NAMES.map((name) => name.replaceAll(/[A-Z]/g, '_$&').toUpperCase());

export function readSettings(env: Environment = process.env): Settings {
  const texts = textsIn(env);
  const read = <Name extends SettingName>(
    name: Name,
  ): ReturnType<(typeof PARSERS)[Name]> | undefined => {
    const text = texts.get(name);
    return text === undefined ? undefined : (parse(name, text, variableOf(name)) as never);
  };
  return {
    ...(read('mode') ?? { mode: 'fake', backendModes: undefined }),
    nixl: read('nixl'),
    devices: read('devices'),
    driver: read('driver'),
    sessionHost: read('sessionHost'),
    seed: read('seed'),
    replay: read('replay'),
    shard: read('shard'),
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

/** A mode under a name that is nearly the backend's is refused, or a slip would mean the other mode. */
export function modeOf({ mode, backendModes }: Settings, backend: string): Mode {
  if (backendModes === undefined) return mode;
  const name = backend.toLowerCase();
  const own = backendModes.get(name);
  if (own !== undefined) return own;
  for (const written of backendModes.keys()) {
    if (BUILT_IN_BACKENDS.includes(written) || slipFor(written, [name]) === undefined) continue;
    throw new UsageError(
      `STUNTRIG_MODE names ${written}, but must be ${slipAdvice(written, name)}.`,
    );
  }
  return mode;
}

/** Whether any backend is to run on its real side. */
export function usesHardware({ mode, backendModes }: Settings): boolean {
  return mode === 'hardware' || [...(backendModes?.values() ?? [])].includes('hardware');
}

/** Variables that look like the kit's and that it does not read. */
export function unknownVariables(env: Environment = process.env): string[] {
  return Object.keys(env).filter((key) => {
    const stem = stemOf(key);
    return stem !== undefined && !STEMS.includes(stem);
  });
}

/** Checks a configuration, and gives the variables for what `env` does not set already. */
export function variablesFor(config: object, env: Environment): Record<string, string> {
  checkFields('The argument of stuntrig()', config, NAMES);
  const taken = textsIn(env);
  const variables: Record<string, string> = {};
  for (const [name, value] of Object.entries(config) as [SettingName, unknown][]) {
    if (value === undefined) continue;
    const where = `The setting \`${name}\` of stuntrig()`;
    const text = cleaned(spelled(value, where));
    if (text === '' && typeof value === 'string') continue;
    parse(name, text, where);
    if (!taken.has(name)) variables[variableOf(name)] = text;
  }
  return variables;
}

/** As it would stand in a variable. An object is modes by backend. */
function spelled(value: unknown, where: string): string {
  if (typeof value === 'string' || typeof value === 'number') return String(value);
  if (Array.isArray(value)) return value.join(',');
  if (typeof value !== 'object' || value === null) {
    throw new UsageError(`${where} cannot be ${inspect(value)}.`);
  }
  return Object.entries(value)
    .map(([backend, mode]) => `${backend === 'default' ? '' : `${backend}=`}${String(mode)}`)
    .join(',');
}

function variableOf(name: SettingName): string {
  return PREFIX + STEMS[NAMES.indexOf(name)]!;
}

function stemOf(key: string): string | undefined {
  return PREFIXED.test(key) ? key.trim().slice(PREFIX.length).toUpperCase() : undefined;
}

/** The settings that have a value. The name in capitals wins over any other spelling. */
function textsIn(env: Environment): Map<SettingName, string> {
  const texts = new Map<SettingName, string>();
  for (const key of Object.keys(env)) {
    const stem = stemOf(key);
    const text = stem === undefined ? '' : cleaned(env[key] ?? '');
    if (stem === undefined || text === '') continue;
    const meant = slipFor(stem, STEMS);
    if (meant !== undefined) {
      throw new UsageError(`${key} is set, but is no setting. Did you mean ${PREFIX}${meant}?`);
    }
    const backend = /^MODE_(.+)$/.exec(stem)?.[1]?.toLowerCase();
    if (backend !== undefined) {
      throw new UsageError(`${key} is no setting. Write STUNTRIG_MODE=fake,${backend}=hardware.`);
    }
    const name = NAMES[STEMS.indexOf(stem)];
    if (name !== undefined && (key === PREFIX + stem || !texts.has(name))) texts.set(name, text);
  }
  return texts;
}

function parse(name: SettingName, text: string, where: string): unknown {
  return PARSERS[name](text, (expected) => {
    throw new UsageError(`${where} is ${JSON.stringify(text)}, but must be ${expected}.`);
  });
}
