/** The one place that reads the `STUNTRIG_*` environment variables. */
import { UsageError } from './errors.ts';

export type Mode = 'fake' | 'hardware';

/** The `index`th of `count` parts of a search, counted from 1. */
export interface Shard {
  readonly index: number;
  readonly count: number;
}

export interface Settings {
  readonly mode: Mode;
  /** Path of `libnixl_capi.so`. */
  readonly nixl: string | undefined;
  /** The devices that tests may use, in ascending order. In fake mode this defines them. */
  readonly devices: readonly number[] | undefined;
  /** What drives the chips: `opencl`, `cuda`, or the path of a vendor's library. */
  readonly driver: string | undefined;
  readonly seed: number | undefined;
  readonly replay: string | undefined;
  readonly shard: Shard | undefined;
}

type Environment = Readonly<Record<string, string | undefined>>;

export function readSettings(env: Environment = process.env): Settings {
  return {
    mode: read(env, 'STUNTRIG_MODE', parseMode) ?? 'fake',
    nixl: read(env, 'STUNTRIG_NIXL', (text) => text),
    devices: read(env, 'STUNTRIG_DEVICES', parseDevices),
    driver: read(env, 'STUNTRIG_DRIVER', parseDriver),
    seed: read(env, 'STUNTRIG_SEED', parseSeed),
    replay: read(env, 'STUNTRIG_REPLAY', (text) => text),
    shard: read(env, 'STUNTRIG_SHARD', parseShard),
  };
}

type Parser<T> = (text: string, refuse: (expected: string) => never) => T;

/** Spaces and a pair of quotes, as `.env` files and CI forms leave them, are not part of a value. */
function read<T>(env: Environment, name: string, parse: Parser<T>): T | undefined {
  const text = env[name]
    ?.trim()
    .replace(/^(["'])(.*)\1$/s, '$2')
    .trim();
  if (text === undefined || text === '') return undefined;
  return parse(text, (expected) => {
    throw new UsageError(`${name} is ${JSON.stringify(text)}, but must be ${expected}.`);
  });
}

const parseMode: Parser<Mode> = (text, refuse) => {
  const mode = text.toLowerCase();
  return mode === 'fake' || mode === 'hardware' ? mode : refuse('"fake" or "hardware"');
};

const parseDevices: Parser<number[]> = (text, refuse) => {
  const devices = text.split(',').flatMap((part) => {
    const match = /^\s*(\d{1,3})\s*(?:-\s*(\d{1,3})\s*)?$/.exec(part);
    if (match === null) return refuse('device numbers and ranges, such as 0,2-4');
    const [first, last] = [Number(match[1]), Number(match[2] ?? match[1])];
    if (last < first) return refuse(`in ascending ranges: write ${last}-${first}`);
    return Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
  });
  return [...new Set(devices)].toSorted((a, b) => a - b);
};

const parseDriver: Parser<string> = (text) =>
  /^(opencl|cuda)$/i.test(text) ? text.toLowerCase() : text;

const parseSeed: Parser<number> = (text, refuse) =>
  Number.isSafeInteger(Number(text)) ? Number(text) : refuse('an integer');

const parseShard: Parser<Shard> = (text, refuse) => {
  const [, index = 0, count = 0] = (/^(\d{1,6})\s*\/\s*(\d{1,6})$/.exec(text) ?? []).map(Number);
  return index >= 1 && index <= count
    ? { index, count }
    : refuse('i/n with i from 1 to n, such as 2/8');
};
