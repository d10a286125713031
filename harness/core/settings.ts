/** The one place that reads settings: the `STUNTRIG_*` variables, and the configuration behind them. */
import { inspect } from 'node:util';
import { BUILT_IN_BACKENDS, type Mode, slipAdvice } from '../settings/mode-text.ts';
import { PARSERS, type SettingName, type Settings, settingsFrom } from '../settings/variables.ts';
import { UsageError } from '../support/errors.ts';
import { checkFields } from '../support/schema.ts';
import { cleaned, slipFor } from '../support/spelling.ts';

export type { Mode, Settings };

type Environment = Readonly<Record<string, string | undefined>>;

const PREFIX = 'STUNTRIG_';
const PREFIXED = /^\s*stuntrig_/i;
const MAY_CONCERN_US = /stuntrig|mode$/i;
const MODE_VARIABLE = `${PREFIX}MODE`;
const NAMES = Object.keys(PARSERS) as SettingName[];
const STEMS = NAMES.map((name) => name.replaceAll(/[A-Z]/g, '_$&').toUpperCase());

export function readSettings(env: Environment = process.env): Settings {
  const texts = textsIn(env);
  return settingsFrom((name) => {
    const text = texts.get(name);
    return text === undefined ? undefined : (parse(name, text, variableOf(name)) as never);
  });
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
    const text = cleaned(spelled(name, value, where));
    if (text === '' && typeof value === 'string') continue;
    parse(name, text, where);
    if (!taken.has(name)) variables[variableOf(name)] = text;
  }
  return variables;
}

/** As it would stand in a variable. An object is modes by backend. */
function spelled(name: SettingName, value: unknown, where: string): string {
  if (typeof value === 'string' || typeof value === 'number') return String(value);
  if (typeof value === 'boolean' && name === 'strict') return String(value);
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
  // Each rig reads them, and `Object.keys` would look up every variable a second time.
  for (const key of Object.getOwnPropertyNames(env)) {
    if (!MAY_CONCERN_US.test(key)) continue;
    const stem = stemOf(key);
    if (stem === undefined) refuseMisspeltMode(key, env);
    const text = stem === undefined ? '' : cleaned(env[key] ?? '');
    if (stem === undefined || text === '') continue;
    const meant = slipFor(stem, STEMS);
    if (meant !== undefined) {
      throw new UsageError(`${key} is set, but is no setting. Did you mean ${PREFIX}${meant}?`);
    }
    const backend = backendGivenMode(stem.toLowerCase(), text);
    if (backend !== undefined) {
      throw new UsageError(`${key} is no setting. Write STUNTRIG_MODE=fake,${backend}=hardware.`);
    }
    const name = NAMES[STEMS.indexOf(stem)];
    if (name !== undefined && (key === PREFIX + stem || !texts.has(name))) texts.set(name, text);
  }
  return texts;
}

/** With a slip in its prefix, the variable would not even look like the kit's. */
function refuseMisspeltMode(key: string, env: Environment): void {
  if (!/mode$|^stuntrig$/i.test(key) || !/hardware/i.test(env[key] ?? '')) return;
  const name = key.toUpperCase();
  if (name !== 'STUNTRIG' && slipFor(name, [MODE_VARIABLE]) === undefined) return;
  throw new UsageError(`${key} is set, but is no setting. Did you mean ${MODE_VARIABLE}?`);
}

/** The backend to which a variable of the form `STUNTRIG_MODE_NAME` or `STUNTRIG_NAME` tries to give a mode. */
function backendGivenMode(stem: string, text: string): string | undefined {
  const backend = stem.replace(/_mode$/, '');
  if (BUILT_IN_BACKENDS.includes(backend) && text.toLowerCase() === 'hardware') return backend;
  return /^mode_(.+)$/.exec(stem)?.[1];
}

function parse(name: SettingName, text: string, where: string): unknown {
  return PARSERS[name](text, (expected) => {
    throw new UsageError(`${where} is ${JSON.stringify(text)}, but must be ${expected}.`);
  });
}
