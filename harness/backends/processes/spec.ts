/** Checks what a test says of a decoy, and turns it into a kernel's terms. */
import { inspect } from 'node:util';
import { UsageError } from '../../core/errors.ts';
import { checkChoice, checkFields, checkInteger } from '../../core/usage.ts';
import type { DecoySpec, DecoyTraits, SpawnTraits } from './api.ts';
import { type Image, Trait } from './kernel.ts';

const COMM_BYTES = 15;
/** All of a command line has to fit in one message to the real side. */
export const ARGV_LIMIT_BYTES = 64 * 1024;

// prettier-ignore
const SWITCHES = [
  'ignoresTerm', 'unkillable', 'zombie', 'staysZombie', 'stopped', 'otherUser', 'mainThreadGone',
  'subreaper',
] as const;
const TRAIT_FIELDS = ['name', ...SWITCHES, 'exitDelayMs', 'leads', 'deviceMemory', 'children'];
const SPEC_FIELDS = ['argv', 'parent', ...TRAIT_FIELDS];
const SPAWN_FIELDS = [...TRAIT_FIELDS, 'exitCode', 'stdout'];

function isText(value: unknown): value is string {
  return typeof value === 'string' && !value.includes('\0');
}

export function checkArgv(where: string, argv: readonly string[]): readonly string[] {
  if (!Array.isArray(argv) || argv.length === 0 || ![...argv].every(isText)) {
    throw new UsageError(
      `${where} must be an array of one or more strings without NUL, not ${inspect(argv)}.`,
    );
  }
  const bytes = Buffer.byteLength(argv.join('\0')) + 1;
  if (bytes > ARGV_LIMIT_BYTES) {
    throw new UsageError(`${where} has ${bytes} bytes, and the limit is ${ARGV_LIMIT_BYTES}.`);
  }
  return argv;
}

export function checkExitCode(where: string, code: number | undefined): void {
  checkInteger(where, code, 0);
  if (code! > 255) throw new UsageError(`${where} is ${code}, but must be at most 255.`);
}

function checkTraits(where: string, traits: DecoyTraits): void {
  for (const name of SWITCHES) checkChoice(`${where}: ${name}`, traits[name], [true, false]);
  checkChoice(`${where}: leads`, traits.leads, ['group', 'session']);
  checkInteger(`${where}: exitDelayMs`, traits.exitDelayMs, 0);
  if (!isText(traits.name ?? '')) throw new UsageError(`${where}: name must be a string.`);
  const states = (['zombie', 'stopped', 'unkillable'] as const).filter((name) => traits[name]);
  if (states.length > 1) throw new UsageError(`${where} cannot be both ${states.join(' and ')}.`);
  if (traits.ignoresTerm && traits.exitDelayMs !== undefined) {
    throw new UsageError(`${where} takes ignoresTerm or exitDelayMs, not both.`);
  }
  const { deviceMemory, children = [] } = traits;
  if (deviceMemory !== undefined) {
    checkFields(`${where}: deviceMemory`, deviceMemory, ['device', 'usedBytes']);
    checkInteger(`${where}: deviceMemory.device`, deviceMemory.device, 0);
    checkInteger(`${where}: deviceMemory.usedBytes`, deviceMemory.usedBytes ?? null, 0);
  }
  if (!Array.isArray(children)) throw new UsageError(`${where}: children must be an array.`);
  for (const [index, child] of (children as DecoySpec[]).entries()) {
    checkSpec(`${where}: children[${index}]`, child);
    if (child.parent) throw new UsageError(`${where}: children[${index}] cannot name a parent.`);
  }
}

export function checkSpec(where: string, spec: DecoySpec): DecoySpec {
  checkFields(where, spec, SPEC_FIELDS);
  checkArgv(`${where}: argv`, spec.argv);
  checkTraits(where, spec);
  return spec;
}

export function checkSpawnTraits(where: string, traits: SpawnTraits): SpawnTraits {
  checkFields(where, traits, SPAWN_FIELDS);
  checkExitCode(`${where}: exitCode`, traits.exitCode);
  if (typeof (traits.stdout ?? '') !== 'string') {
    throw new UsageError(`${where}: stdout must be a string.`);
  }
  checkTraits(where, traits);
  return traits;
}

export function programName(argv: readonly string[]): string {
  const name = argv[0]!.slice(argv[0]!.lastIndexOf('/') + 1);
  return /^\.{0,2}$/.test(name) ? 'decoy' : name;
}

/** Linux cuts `comm` by bytes, even through a character. */
export function imageOf(argv: readonly string[]): Image {
  const comm = Buffer.from(programName(argv)).toString('utf8', 0, COMM_BYTES);
  return { argv: Object.freeze([...argv]), comm };
}

export function traitBits(traits: DecoyTraits): number {
  const bit = (on: boolean | undefined, trait: number): number => (on ? trait : 0);
  return (
    bit(traits.ignoresTerm || traits.exitDelayMs !== undefined, Trait.survivesTerm) |
    bit(traits.zombie || traits.staysZombie, Trait.unreaped) |
    bit(traits.otherUser, Trait.foreign) |
    bit(traits.mainThreadGone, Trait.mainThreadGone) |
    bit(traits.leads === 'group', Trait.leadsGroup) |
    bit(traits.leads === 'session', Trait.leadsSession) |
    bit(traits.subreaper, Trait.subreaper) |
    bit(traits.unkillable, Trait.stuck)
  );
}
