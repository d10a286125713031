/** What a scenario says, and the checks on one. */
import { UsageError } from '../../support/errors.ts';
import {
  arrayOf,
  BOOLEAN,
  checkValue,
  integerFrom,
  OBJECT,
  optional,
  record,
  shape,
  type Shape,
  STRING,
  wrongValue,
} from '../../support/schema.ts';
import { listOf, printable } from '../../support/text.ts';

export interface SweepDecoy {
  readonly name: string;
  readonly argv: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  /** The decoy whose child it is. Default: pid 1. */
  readonly parent?: string;
  /** The decoy whose process group it joins. Default: it leads its own. */
  readonly group?: string;
  readonly ignoresTerm?: boolean;
  /** It exits this long after SIGTERM. */
  readonly exitDelayMs?: number;
  /** It has exited already, and its parent never reaps it. */
  readonly zombie?: boolean;
  /** It runs, but its parent will not reap it when it exits. */
  readonly staysZombie?: boolean;
  readonly stopped?: boolean;
  /** Signals to it fail with EPERM. */
  readonly otherUser?: boolean;
  readonly mainThreadGone?: boolean;
  /** Files that it holds open. */
  readonly opens?: readonly string[];
  /** Really executes `argv`, instead of only showing it. */
  readonly run?: boolean;
  /** With `run`: the text that it prints once started. Default: it is ready when it first waits. */
  readonly ready?: string;
}

/** Each holds for one run of the program. */
export const DEFAULT_LIMITS = {
  timeMs: 20_000,
  sleeps: 5000,
  points: 5000,
  threads: 512,
  memoryMb: 4096,
};
export type Limit = keyof typeof DEFAULT_LIMITS;

export interface SweepScenario {
  readonly version?: 1;
  readonly description?: string;
  readonly decoys: readonly SweepDecoy[];
  /** The decoy whose pid is reissued. */
  readonly recycle: string;
  readonly bystander?: {
    readonly argv?: readonly string[];
    readonly env?: Readonly<Record<string, string>>;
    /** It shows the start time of the decoy that it replaces, as if born in the same tick. */
    readonly sameStartTime?: boolean;
  };
  /** Unrelated processes on both sides of the decoys. Default: 2. */
  readonly fillers?: number;
  /** How many turns of a loop get points. Default: 10. */
  readonly repeats?: number;
  /** Default: true. */
  readonly skipSleeps?: boolean;
  /** Paths under /tmp that the program reads, and that its command line does not mention. */
  readonly readable?: readonly string[];
  readonly limits?: Readonly<Partial<Record<Limit, number>>>;
}

const VERSION = 1;
const MOST_DECOYS = 128;
const MOST_FILLERS = 64;
const LARGEST_NUMBER = 100_000_000;

const NAME = shape<string>(
  'a name of 1 to 64 characters, without {, } or #',
  (it) => typeof it === 'string' && /^[^{}#\p{Cc}]{1,64}$/u.test(it),
);
const WITHOUT_NUL = shape<string>('free of NUL characters', (it) => !String(it).includes('\0'));
export const TEXT: Shape<string> = (value) => WITHOUT_NUL(STRING(value));
export const ARGV: Shape<string[]> = arrayOf(TEXT, { least: 1 });
const FLAG = optional(BOOLEAN);
const PATHS = optional(arrayOf(TEXT));
const POSITIVE = optional(integerFrom(1, LARGEST_NUMBER));

const WELL_NAMED = shape<object>('variables whose names are free of = and not empty', (it) =>
  Object.keys(it as object).every((name) => /^[^=\0]+$/.test(name)),
);
const ENV = optional((value) => {
  const fields = Object.keys(WELL_NAMED(OBJECT(value))).map((name) => [name, optional(TEXT)]);
  return record<Record<string, string>>(Object.fromEntries(fields))(value);
});

const DECOY = record<SweepDecoy>({
  name: NAME,
  argv: ARGV,
  env: ENV,
  parent: optional(NAME),
  group: optional(NAME),
  ignoresTerm: FLAG,
  exitDelayMs: optional(integerFrom(0, LARGEST_NUMBER)),
  zombie: FLAG,
  staysZombie: FLAG,
  stopped: FLAG,
  otherUser: FLAG,
  mainThreadGone: FLAG,
  opens: PATHS,
  run: FLAG,
  ready: optional(TEXT),
});

const CLASHES: readonly (readonly [keyof SweepDecoy, readonly (keyof SweepDecoy)[]])[] = [
  ['run', ['parent', 'group', 'opens', 'ignoresTerm', 'exitDelayMs']],
  ['run', ['zombie', 'staysZombie', 'stopped', 'mainThreadGone']],
  ['zombie', ['stopped', 'mainThreadGone']],
  ['ignoresTerm', ['exitDelayMs']],
];

const KNOWN_VERSION = optional(
  shape<1>(`${VERSION}, the newest that this stuntrig reads`, (it) => it === VERSION),
);

const SCENARIO = record<SweepScenario>({
  version: KNOWN_VERSION,
  description: optional(TEXT),
  decoys: arrayOf(DECOY, { least: 1, most: MOST_DECOYS }),
  recycle: NAME,
  bystander: optional(record({ argv: optional(ARGV), env: ENV, sameStartTime: FLAG })),
  fillers: optional(integerFrom(0, MOST_FILLERS)),
  repeats: POSITIVE,
  skipSleeps: FLAG,
  readable: PATHS,
  limits: optional(
    record(Object.fromEntries(Object.keys(DEFAULT_LIMITS).map((it) => [it, POSITIVE]))),
  ),
});

function refuse(field: string, value: unknown, wanted: string): never {
  throw wrongValue(field, printable(wanted), value);
}

/** Throws a `UsageError` that names the field. In the result each decoy follows those it names. */
export function checkScenario(value: unknown): SweepScenario {
  // The version comes first, since a newer format is likely to have other fields too.
  checkValue('version', checkValue('The scenario', value, OBJECT)['version'], KNOWN_VERSION);
  const scenario = checkValue('', value, SCENARIO);
  const { decoys } = scenario;
  const names = decoys.map((it) => it.name);
  const find = (field: string, wanted: string): SweepDecoy =>
    decoys.find((it) => it.name === wanted) ??
    refuse(field, wanted, `the name of a decoy: ${listOf(names)}`);

  const repeated = names.findIndex((it, index) => names.indexOf(it) !== index);
  if (repeated >= 0) refuse(`decoys[${repeated}].name`, names[repeated], 'unique');

  const ordered = new Set<SweepDecoy>();
  const place = (decoy: SweepDecoy, waiting: readonly SweepDecoy[]): void => {
    if (ordered.has(decoy)) return;
    const at = `decoys[${decoys.indexOf(decoy)}]`;
    checkCombination(at, decoy);
    for (const link of ['parent', 'group'] as const) {
      if (decoy[link] === undefined) continue;
      const other = find(`${at}.${link}`, decoy[link]);
      const wanted = unsuitability(link, other, [...waiting, decoy]);
      if (wanted) refuse(`${at}.${link}`, other.name, wanted);
      place(other, [...waiting, decoy]);
    }
    ordered.add(decoy);
  };
  for (const decoy of decoys) place(decoy, []);
  find('recycle', scenario.recycle);
  return { ...scenario, decoys: [...ordered] };
}

function unsuitability(
  link: 'parent' | 'group',
  other: SweepDecoy,
  waiting: readonly SweepDecoy[],
): string | undefined {
  if (waiting.includes(other)) return 'a decoy that does not lead back to this one';
  if (other.run) return 'a decoy without `run`';
  if (link === 'group' && other.group !== undefined) return 'a decoy that leads its own group';
  if (link === 'parent' && other.zombie) return 'no zombie, since a zombie has no children';
  return undefined;
}

function checkCombination(at: string, decoy: SweepDecoy): void {
  for (const [field, others] of CLASHES) {
    const other = decoy[field] ? others.find((it) => decoy[it]) : undefined;
    if (other) throw new UsageError(`${at}.${other} cannot be combined with \`${field}\`.`);
  }
  if (decoy.ready !== undefined && !decoy.run) throw new UsageError(`${at}.ready needs \`run\`.`);
}
