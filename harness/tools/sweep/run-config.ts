/** Writes what native/sandbox/sweep/run_config.cpp reads: NUL-terminated keys and values. */
import { DEFAULT_LIMITS, type SweepDecoy, type SweepScenario } from './scenario.ts';

/** No decoy's name can be empty, or hold the `#` of a filler's. */
export const BYSTANDER = '';

const DEFAULT_BYSTANDER_ARGV = ['/usr/bin/bystander'];
const DEFAULT_FILLERS = 2;
const DEFAULT_REPEATS = 10;

export interface RunConfig {
  readonly scenario: SweepScenario;
  readonly command: readonly string[];
  readonly readable: readonly string[];
  /** Where to reissue the pid. */
  readonly point?: string | undefined;
}

type ConfigValue = string | number | boolean | undefined | readonly string[];

export function isFiller(name: string): boolean {
  return name.includes('#');
}

/**
 * With a filler on each side, a scan of /proc in either direction reads another process last, so a
 * signal that rests on the scan alone is not taken for one that follows a check.
 */
function withFillers({ decoys, fillers = DEFAULT_FILLERS }: SweepScenario): SweepDecoy[] {
  const all = Array.from({ length: fillers }, (_, index) => ({
    name: `filler#${index + 1}`,
    argv: ['/usr/sbin/filler'],
  }));
  const below = Math.floor(fillers / 2);
  return [...all.slice(0, below), ...decoys, ...all.slice(below)];
}

function encode(fields: Readonly<Record<string, ConfigValue>>): string {
  return Object.entries(fields)
    .flatMap(([key, value]) => [value ?? []].flat().map((each) => `${key}\0${each}\0`))
    .join('');
}

function encodeRole(kind: string, { name, env = {}, ...traits }: SweepDecoy): string {
  const settings = Object.entries(env).map(([key, value]) => `${key}=${value}`);
  return encode({ [kind]: name, env: settings, ...traits });
}

export function limitsOf({ limits = {} }: SweepScenario): typeof DEFAULT_LIMITS {
  const given = Object.entries(limits).filter(([, value]) => value !== undefined);
  return { ...DEFAULT_LIMITS, ...Object.fromEntries(given) };
}

export function encodeConfig({ scenario, command, readable, point }: RunConfig): string {
  const { recycle, bystander, repeats = DEFAULT_REPEATS, skipSleeps = true } = scenario;
  const argv = bystander?.argv ?? DEFAULT_BYSTANDER_ARGV;
  return [
    encode({ command, readable, point, recycle, repeats, skipSleeps, ...limitsOf(scenario) }),
    ...withFillers(scenario).map((decoy) => encodeRole('decoy', decoy)),
    encodeRole('bystander', { ...bystander, name: BYSTANDER, argv }),
  ].join('');
}
