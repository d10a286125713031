/** What a scenario says, and the checks on one. */
import { UsageError } from '../core/errors.ts';
import { listOf } from '../core/usage.ts';
import {
  checkRecord,
  flag,
  integer,
  list,
  record,
  refuse,
  required,
  type Rule,
  text,
  variables,
} from './rules.ts';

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

const name: Rule = (field, value) => {
  if (typeof value === 'string' && /^[^{}#\p{Cc}]{1,64}$/u.test(value)) return;
  refuse(field, value, 'a name of 1 to 64 characters, without {, } or #');
};
const argv = required(list(text, 1));
const positive = integer(1, LARGEST_NUMBER);

const DECOY = {
  name: required(name),
  argv,
  env: variables,
  parent: name,
  group: name,
  ignoresTerm: flag,
  exitDelayMs: integer(0, LARGEST_NUMBER),
  zombie: flag,
  staysZombie: flag,
  stopped: flag,
  otherUser: flag,
  mainThreadGone: flag,
  opens: list(text),
  run: flag,
  ready: text,
} satisfies Record<keyof SweepDecoy, Rule>;

const CLASHES: readonly (readonly [keyof SweepDecoy, readonly (keyof SweepDecoy)[]])[] = [
  ['run', ['parent', 'group', 'opens', 'ignoresTerm', 'exitDelayMs']],
  ['run', ['zombie', 'staysZombie', 'stopped', 'mainThreadGone']],
  ['zombie', ['stopped', 'mainThreadGone']],
  ['ignoresTerm', ['exitDelayMs']],
];

const SCENARIO = {
  version: (field, value) => {
    if (value !== VERSION) refuse(field, value, `${VERSION}, the newest that this stuntrig reads`);
  },
  description: text,
  decoys: required(list(record(DECOY), 1, MOST_DECOYS)),
  recycle: required(name),
  bystander: record({ argv: list(text, 1), env: variables, sameStartTime: flag }),
  fillers: integer(0, MOST_FILLERS),
  repeats: positive,
  skipSleeps: flag,
  readable: list(text),
  limits: record(Object.fromEntries(Object.keys(DEFAULT_LIMITS).map((it) => [it, positive]))),
} satisfies Record<keyof SweepScenario, Rule>;

/** Throws a `UsageError` that names the field. In the result each decoy follows those it names. */
export function checkScenario(value: unknown): SweepScenario {
  const scenario = checkRecord('', value, SCENARIO) as SweepScenario;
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
