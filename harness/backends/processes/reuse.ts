/** Reissues pids: now, at a call that the test chose, or at one that the explorer chose. */
import { UsageError } from '../../core/errors.ts';
import type { DecoySpec, RecycleOptions } from './api.ts';
import { CALLER_ID, type Kernel } from './kernel.ts';
import { Member, type Roster } from './roster.ts';
import { checkSpec } from './spec.ts';

const BYSTANDER: DecoySpec = { name: 'bystander', argv: ['/usr/bin/bystander'], leads: 'session' };

interface Succession {
  readonly bystander: Member;
  readonly sameTick: boolean;
}

interface Appointment extends Succession {
  readonly op: string;
  isDue: boolean;
}

export function bystanderSpec(where: string, given: Partial<DecoySpec> | undefined): DecoySpec {
  if (given === undefined) return BYSTANDER;
  if (typeof given !== 'object' || given === null || Array.isArray(given)) {
    throw new UsageError(`${where} must be an object such as { argv: ['/usr/bin/editor'] }.`);
  }
  return checkSpec(where, { ...BYSTANDER, ...given });
}

export class Reuse {
  /** What `mayRecycle` said. */
  target: Member | undefined;
  bystander = BYSTANDER;
  readonly #kernel: Kernel;
  readonly #roster: Roster;
  #appointments: Appointment[] = [];
  /** Those whose number is still reserved, by a group or by a parent that has not waited. */
  #waiting: Succession[] = [];

  constructor(kernel: Kernel, roster: Roster) {
    this.#kernel = kernel;
    this.#roster = roster;
  }

  now(bystander: Member, sameTick: boolean): void {
    const former = bystander.former!;
    this.#kernel.exit(former.id, 0);
    if (this.#succeed({ bystander, sameTick })) return;
    const reason =
      former.state === 'zombie'
        ? 'it is a zombie, and its parent is stopped or is the code under test, which has to wait for it'
        : 'another process has it as its pid, its group or its session';
    throw new UsageError(`Linux would not reissue the pid of ${former.name}: ${reason}.`);
  }

  /** Returns the `where` of the fault that keeps the appointment. */
  later(bystander: Member, options: RecycleOptions): (...args: unknown[]) => boolean {
    const { at, nth = 1, sameStartTime: sameTick = false } = options;
    const appointment = { bystander, sameTick, op: at!, isDue: false };
    this.#appointments.push(appointment);
    let seen = 0;
    return (...args) => (appointment.isDue = (options.where?.(...args) ?? true) && ++seen >= nth);
  }

  /** Whether the `recycled` fault has anything to do at a call that names this process, or none. */
  canStrike(op: string, named: Member | undefined): boolean {
    return this.#appointments.some((it) => it.op === op) || this.#victim(named) !== undefined;
  }

  strike(op: string, named: Member | undefined, sameTick: boolean): void {
    const due = this.#appointments.find((it) => it.op === op && it.isDue);
    const victim = due?.bystander.former ?? this.#victim(named);
    if (victim === undefined) return;
    this.#appointments = this.#appointments.filter((it) => it !== due);
    this.#kernel.exit(victim.id, 0);
    this.#waiting.push(due ?? { bystander: new Member(this.bystander, victim), sameTick });
    this.retry();
  }

  /** Reissues the numbers that have come free. */
  retry(): void {
    if (this.#waiting.length > 0) this.#waiting = this.#waiting.filter((it) => !this.#succeed(it));
  }

  /** Whether a fault may end it. Bystanders are left alone, or a second fault would hide a hit. */
  isFairGame(member: Member): boolean {
    return member.id > CALLER_ID && !member.former && !member.spec.unkillable;
  }

  #victim(named: Member | undefined): Member | undefined {
    const isUntouched = (it: Member): boolean =>
      this.#roster.byPid(it.pid) === it && !this.#waiting.some((w) => w.bystander.former === it);
    if (this.target) return isUntouched(this.target) ? this.target : undefined;
    const candidates = named ? [named] : this.#roster.members;
    return candidates.find((it) => this.isFairGame(it) && isUntouched(it));
  }

  #succeed({ bystander, sameTick }: Succession): boolean {
    const former = bystander.former!;
    if (former.state === 'zombie') this.#kernel.reap(former.id);
    return former.state === 'gone' && this.#roster.start(bystander, sameTick) === 0;
  }
}
