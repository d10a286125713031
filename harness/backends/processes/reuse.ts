/** Reissues pids: now, at a call that the test chose, or at one that the explorer chose. */
import { UsageError } from '../../backend.ts';
import type { DecoySpec, RecycleOptions } from './api.ts';
import { checkSpec } from './arguments.ts';
import { CALLER_ID } from './codes.ts';
import { DecoyRecord, type DecoyTable } from './decoy-table.ts';
import type { ProcessesEngine } from './engine.ts';
import type { Variations } from './variations.ts';

const BYSTANDER: DecoySpec = { name: 'bystander', argv: ['/usr/bin/bystander'], leads: 'session' };

interface Succession {
  readonly bystander: DecoyRecord;
  readonly sameTick: boolean;
}

interface Appointment extends Succession {
  readonly op: string;
  isDue: boolean;
}

export function checkBystander(
  where: string,
  given: Partial<DecoySpec> | undefined,
): Partial<DecoySpec> | undefined {
  if (given === undefined) return given;
  if (typeof given !== 'object' || given === null || Array.isArray(given)) {
    throw new UsageError(`${where} must be an object such as { argv: ['/usr/bin/editor'] }.`);
  }
  checkSpec(where, { ...BYSTANDER, ...given });
  return { ...given };
}

export class Reuse {
  /** What `mayRecycle` said. */
  target: DecoyRecord | undefined;
  bystander: Partial<DecoySpec> | undefined;
  /** The processes that a fault has ended. */
  readonly struck = new Set<DecoyRecord>();
  readonly #engine: ProcessesEngine;
  readonly #decoys: DecoyTable;
  readonly #variations: Variations | undefined;
  #appointments: Appointment[] = [];
  /** Those whose number is still reserved, by a group or by a parent that has not waited. */
  #waiting: Succession[] = [];

  constructor(engine: ProcessesEngine, decoys: DecoyTable, variations: Variations | undefined) {
    this.#engine = engine;
    this.#decoys = decoys;
    this.#variations = variations;
  }

  /** The process that is to get that one's pid. */
  bystanderOf(former: DecoyRecord, given: Partial<DecoySpec> | undefined): DecoyRecord {
    const argv = given?.argv ?? this.#variations?.nearMissOf(former) ?? BYSTANDER.argv;
    return new DecoyRecord({ ...BYSTANDER, ...given, argv }, former);
  }

  /** Ends it, as a fault does. */
  end(victim: DecoyRecord): void {
    this.struck.add(victim);
    this.#decoys.exit(victim, 0);
  }

  now(bystander: DecoyRecord, sameTick: boolean): void {
    const former = bystander.former!;
    this.#decoys.exit(former, 0);
    if (this.#succeed({ bystander, sameTick })) return;
    const reason =
      former.state === 'zombie'
        ? 'it is a zombie, and its parent is stopped or is the code under test, which has to wait for it'
        : 'another process has it as its pid, its group or its session';
    throw new UsageError(`Linux would not reissue the pid of ${former.name}: ${reason}.`);
  }

  /** Returns the `where` of the fault that keeps the appointment. */
  later(bystander: DecoyRecord, options: RecycleOptions): (...args: unknown[]) => boolean {
    const { at, nth = 1, sameStartTime: sameTick = false } = options;
    const appointment = { bystander, sameTick, op: at!, isDue: false };
    this.#appointments.push(appointment);
    let seen = 0;
    return (...args) => (appointment.isDue = (options.where?.(...args) ?? true) && ++seen >= nth);
  }

  /** Whether the `recycled` fault has anything to do at a call that names this process, or none. */
  canStrike(op: string, named: DecoyRecord | undefined): boolean {
    return this.#appointments.some((it) => it.op === op) || this.#victim(named) !== undefined;
  }

  strike(op: string, named: DecoyRecord | undefined, sameTick: boolean): void {
    const due = this.#appointments.find((it) => it.op === op && it.isDue);
    const victim = due?.bystander.former ?? this.#victim(named);
    if (victim === undefined) return;
    this.#appointments = this.#appointments.filter((it) => it !== due);
    this.end(victim);
    this.#waiting.push(due ?? { bystander: this.bystanderOf(victim, this.bystander), sameTick });
    this.retry();
  }

  /** Reissues the numbers that have come free. */
  retry(): void {
    if (this.#waiting.length > 0) this.#waiting = this.#waiting.filter((it) => !this.#succeed(it));
  }

  /** Whether a fault may end it. Bystanders are left alone, or a second fault would hide a hit. */
  isFairGame(record: DecoyRecord): boolean {
    return record.id > CALLER_ID && !record.former && !record.spec.unkillable;
  }

  #victim(named: DecoyRecord | undefined): DecoyRecord | undefined {
    const isUntouched = (it: DecoyRecord): boolean =>
      this.#decoys.byPid(it.pid) === it && !this.#waiting.some((w) => w.bystander.former === it);
    if (this.target) return isUntouched(this.target) ? this.target : undefined;
    const candidates = named ? [named] : this.#decoys.records;
    return candidates.find((it) => this.isFairGame(it) && isUntouched(it));
  }

  #succeed({ bystander, sameTick }: Succession): boolean {
    const former = bystander.former!;
    if (former.state === 'zombie') this.#engine.reap(former.id);
    return former.state === 'gone' && this.#decoys.start(bystander, sameTick) === 0;
  }
}
