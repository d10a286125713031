/**
 * What a process may do under `strict` where the test has not said: ignore TERM, be slow to die, or
 * have forked. Each is a recorded choice, made only when the code is about to see its effect.
 */
import type { SideContext } from '../../backend.ts';
import type { Variation } from './api.ts';
import { CALLER_ID, INIT_ID } from './codes.ts';
import { DecoyRecord, type DecoyTable, type Spec, titleOf } from './decoy-table.ts';
import type { ProcessesEngine } from './engine.ts';
import { nearMisses } from './near-misses.ts';
import { SIGKILL, SIGTERM } from './signals.ts';

export const VARIATIONS: readonly Variation[] = [
  'ignoresTerm',
  'slowAfterTerm',
  'slowAfterKill',
  'forks',
  'keepsPipes',
  'nearMiss',
];

/** Longer than the usual grace periods, of which the longest is 30 s. */
const SLOW_AFTER_TERM_MS = 35_000;
/** Longer than a fixed sleep, and shorter than the limit of a wait that is meant to succeed. */
const SLOW_AFTER_KILL_MS = 4000;

/** How a report words each, after the process's name. */
const DEEDS = {
  ignoresTerm: 'ignores SIGTERM',
  slowAfterTerm: `will take ${SLOW_AFTER_TERM_MS} ms to exit after SIGTERM`,
  slowAfterKill: `will take ${SLOW_AFTER_KILL_MS} ms to die after SIGKILL`,
  forks: 'has forked',
  keepsPipes: 'has exited, but its descendants keep its output open',
} as const;
type Deed = keyof typeof DEEDS;

/** Whether the test has said how it ends. */
function isDescribed(spec: Spec): boolean {
  return spec.ignoresTerm === true || spec.exitDelayMs !== undefined || spec.stopped === true;
}

export class Variations {
  /** What `mayVary` said. */
  allowed: readonly Variation[] = VARIATIONS;
  readonly #engine: ProcessesEngine;
  readonly #decoys: DecoyTable;
  readonly #context: SideContext;
  readonly #changed: () => void;
  /** The questions that are settled for each process, with the answers. */
  readonly #decided = new Map<DecoyRecord, Map<string, Deed | undefined>>();
  readonly #slow = new Map<DecoyRecord, { readonly deed: Deed; cancel(): void }>();

  constructor(
    engine: ProcessesEngine,
    decoys: DecoyTable,
    context: SideContext,
    changed: () => void,
  ) {
    this.#engine = engine;
    this.#decoys = decoys;
    this.#context = context;
    this.#changed = changed;
  }

  /** The code is about to list the processes, or to start a program that might. */
  beforeScan(): void {
    const caller = this.#decoys.byId(CALLER_ID);
    for (const record of this.#decoys.records) {
      // A fork of every process that a scan merely passes would multiply the runs for nothing.
      const { parent, deviceMemory } = record.spec;
      this.#mayFork(record, parent === caller || deviceMemory !== undefined);
    }
  }

  beforeSignal(record: DecoyRecord, signal: number): void {
    this.#mayFork(record, true);
    if (!this.#isFree(record) || this.#decoys.isDying(record)) return;
    const { spec } = record;
    if (signal === SIGTERM && !isDescribed(spec)) {
      const ways: Deed[] = spec.ignoresTerm === false ? [] : ['ignoresTerm'];
      const deed = this.#decide(record, 'SIGTERM', [...ways, 'slowAfterTerm']);
      if (deed) this.#engine.surviveTerm(record.id);
      if (deed === 'slowAfterTerm') this.#delay(record, deed, SLOW_AFTER_TERM_MS);
    } else if (signal === SIGKILL && (spec.deviceMemory || !isDescribed(spec))) {
      const deed = this.#decide(record, 'SIGKILL', ['slowAfterKill']);
      if (deed === undefined) return;
      if (!this.#engine.isFake) this.#context.fakeOnly('a real process cannot put off a SIGKILL');
      this.#delay(record, deed, SLOW_AFTER_KILL_MS);
    }
  }

  /**
   * Whether a child that has exited leaves its pipes to a fork that the test did not ask for. That
   * is tried only where the code shows that it expects a tree.
   */
  keepsPipes(child: DecoyRecord): boolean {
    const expectsTree = child.isShell || child.spec.leads !== undefined;
    if (!expectsTree || child.heirs.every((it) => it.hasExited || this.#decoys.isDying(it)))
      return false;
    return this.#decide(child, 'exit', ['keepsPipes']) !== undefined;
  }

  /** The command line of the process that takes over the pid, if it is to be a near miss. */
  nearMissOf({ name, argv }: DecoyRecord): readonly string[] | undefined {
    if (!this.allowed.includes('nearMiss')) return undefined;
    const misses = [undefined, ...nearMisses(argv)];
    const ways = misses.map((it) => `goes to \`${it?.join(' ')}\``);
    return misses[this.#context.choose(`the pid of ${name}`, ways)];
  }

  /** Whether the fake must hold back its death, although it has been sent KILL. */
  isHeldBack(record: DecoyRecord): boolean {
    return this.#slow.get(record)?.deed === 'slowAfterKill' && !record.hasExited;
  }

  isSlow(record: DecoyRecord): boolean {
    return this.#slow.has(record);
  }

  get pendingTimers(): number {
    return this.#slow.size;
  }

  /** What it was chosen to do, in a report's words. */
  deedsOf(record: DecoyRecord): string[] {
    return [...(this.#decided.get(record)?.values() ?? [])].flatMap((it) => (it ? DEEDS[it] : []));
  }

  /** Cancels the timers of the processes that have exited, or with `all` every one. */
  cancelTimers(all = false): void {
    for (const [record, timer] of this.#slow) {
      if (!all && !record.hasExited) continue;
      timer.cancel();
      this.#slow.delete(record);
    }
  }

  #isFree(record: DecoyRecord): boolean {
    const { id, former, spec } = record;
    if (id <= CALLER_ID || former || spec.unkillable || spec.otherUser) return false;
    return !record.runsScript && !this.#decoys.isFork(record) && record.state === 'running';
  }

  /** One fork in a run is enough to show what becomes of a fork. A tree that the test gave stays. */
  #mayFork(record: DecoyRecord, isOffered: boolean): void {
    if (this.#decided.get(record)?.has('fork')) return;
    const { spec, name, argv } = record;
    const isPlain =
      isOffered &&
      spec.children === undefined &&
      record.children.length === 0 &&
      !this.#decoys.hasFork &&
      (spec.deviceMemory !== undefined || !isDescribed(spec)) &&
      [INIT_ID, CALLER_ID].some((id) => this.#decoys.byId(id).children.includes(record)) &&
      this.#isFree(record) &&
      !this.#decoys.isDying(record);
    if (this.#decide(record, 'fork', isPlain ? ['forks'] : []) === undefined) return;
    const memory = spec.deviceMemory && { deviceMemory: spec.deviceMemory };
    this.#decoys.fork(new DecoyRecord({ name: `${name}'s fork`, argv, parent: record, ...memory }));
    this.#context.wake();
  }

  /** Asks each question once. The plain way comes first, and gives nothing. */
  #decide(record: DecoyRecord, question: string, deeds: readonly Deed[]): Deed | undefined {
    const answers = this.#decided.get(record) ?? new Map<string, Deed | undefined>();
    if (answers.has(question)) return undefined;
    const offered = [undefined, ...deeds.filter((it) => this.allowed.includes(it))];
    const ways = offered.map((it) => (it ? DEEDS[it] : ''));
    const label = titleOf(record);
    const deed = offered[offered.length > 1 ? this.#context.choose(label, ways) : 0];
    this.#decided.set(record, answers.set(question, deed));
    return deed;
  }

  #delay(record: DecoyRecord, deed: Deed, delayMs: number): void {
    this.#slow.get(record)?.cancel();
    const timer = setTimeout(() => {
      this.#slow.delete(record);
      this.#engine.exit(record.id, 0);
      this.#changed();
    }, delayMs);
    this.#slow.set(record, { deed, cancel: clearTimeout.bind(undefined, timer) });
  }
}
