/** Checks what a test says of a decoy, and turns it into a kernel's terms. */
import {
  arrayOf,
  BOOLEAN,
  checkValue,
  integerFrom,
  OBJECT,
  oneOf,
  optional,
  record,
  type Shape,
  shape,
  STRING,
  UsageError,
} from '../../backend.ts';
import type { DecoySpec, DecoyTraits, SpawnTraits } from './api.ts';
import { Trait } from './codes.ts';
import type { Image } from './engine.ts';

const COMM_BYTES = 15;
/** All of a command line has to fit in one message to the real side. */
const ARGV_LIMIT_BYTES = 64 * 1024;

const EXIT_CODE = optional(integerFrom(0, 255));
const SWITCH = optional(BOOLEAN);
const TEXT = shape<string>(
  'a string without NUL',
  (it) => typeof it === 'string' && !it.includes('\0'),
);
const ARGV = arrayOf(TEXT, { least: 1 });
/** For a field that is checked where it is used. */
const ANY: Shape<unknown> = (value) => value;

const TRAITS: Record<keyof DecoyTraits, Shape<unknown>> = {
  name: (value) => TEXT(value ?? ''),
  ignoresTerm: SWITCH,
  unkillable: SWITCH,
  zombie: SWITCH,
  staysZombie: SWITCH,
  stopped: SWITCH,
  otherUser: SWITCH,
  mainThreadGone: SWITCH,
  subreaper: SWITCH,
  redirectsOutput: SWITCH,
  exitDelayMs: optional(integerFrom(0)),
  leads: optional(oneOf(['group', 'session'])),
  deviceMemory: optional(record({ device: optional(integerFrom(0)), usedBytes: integerFrom(0) })),
  children: optional(arrayOf(OBJECT)),
};
const SPEC = record({ argv: ANY, parent: ANY, ...TRAITS });
const SPAWN = record({ ...TRAITS, exitCode: EXIT_CODE, stdout: (value) => STRING(value ?? '') });

export function checkArgv(where: string, argv: readonly string[]): readonly string[] {
  const bytes = Buffer.byteLength(checkValue(where, argv, ARGV).join('\0')) + 1;
  if (bytes > ARGV_LIMIT_BYTES) {
    throw new UsageError(`${where} has ${bytes} bytes, and the limit is ${ARGV_LIMIT_BYTES}.`);
  }
  return argv;
}

export function checkExitCode(where: string, code: number | undefined): void {
  checkValue(where, code, EXIT_CODE);
}

function checkTraits<T extends DecoyTraits>(where: string, traits: T, fits: Shape<unknown>): T {
  checkValue(`${where}:`, traits, fits);
  const states = (['zombie', 'stopped', 'unkillable'] as const).filter((name) => traits[name]);
  if (states.length > 1) throw new UsageError(`${where} cannot be both ${states.join(' and ')}.`);
  if (traits.ignoresTerm && traits.exitDelayMs !== undefined) {
    throw new UsageError(`${where} takes ignoresTerm or exitDelayMs, not both.`);
  }
  for (const [index, child] of ((traits.children ?? []) as DecoySpec[]).entries()) {
    checkSpec(`${where}: children[${index}]`, child);
    if (child.parent) throw new UsageError(`${where}: children[${index}] cannot name a parent.`);
  }
  return traits;
}

export function checkSpec(where: string, spec: DecoySpec): DecoySpec {
  checkArgv(`${where}: argv`, checkTraits(where, spec, SPEC).argv);
  return spec;
}

export function checkSpawnTraits(where: string, traits: SpawnTraits): SpawnTraits {
  return checkTraits(where, traits, SPAWN);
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
