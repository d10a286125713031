/** One stand-in's world, the same over either kernel: its processes, and what waits on them. */
import type { SideContext, SideEvent } from '../../core/side.ts';
import type { ExitStatus, SpawnTraits } from './api.ts';
import { Errno, ProcessError } from './error.ts';
import type { Kernel } from './kernel.ts';
import { Reuse } from './reuse.ts';
import { type Member, Roster } from './roster.ts';
import { exitStatusOf, signalName, SIGTERM } from './signals.ts';
import { Witness } from './witness.ts';

interface Waiter {
  readonly pid: number;
  readonly keep: boolean;
  resolve(status: ExitStatus): void;
  reject(error: Error): void;
}

const NO_EVENTS: readonly SideEvent[] = [];

export class Stage {
  readonly kernel: Kernel;
  readonly context: SideContext;
  readonly roster: Roster;
  readonly reuse: Reuse;
  readonly witness = new Witness();
  /** The process behind each open pidfd or file. */
  readonly referents = new Map<number, Member>();
  spawnTraits: ((argv: readonly string[]) => SpawnTraits | undefined) | undefined;
  stopIntercepting: (() => void) | undefined;
  readonly #exitTimers = new Map<Member, () => void>();
  #waiters: Waiter[] = [];

  constructor(kernel: Kernel, context: SideContext) {
    this.kernel = kernel;
    this.context = context;
    this.roster = new Roster(kernel, context);
    this.reuse = new Reuse(kernel, this.roster);
  }

  /** `pid` is the kernel's. */
  wait(pid: number, keep: boolean): Promise<ExitStatus> {
    return new Promise((resolve, reject) => {
      this.#waiters.push({ pid, keep, resolve, reject });
      this.settle();
    });
  }

  /** Follows up whatever may have changed the table. */
  settle(): void {
    for (const { id, signal } of this.kernel.takeReceipts()) {
      const member = this.roster.byId(id);
      this.witness.noteReceipt(member, signalName(signal));
      if (signal === SIGTERM) this.#beginSlowExit(member);
    }
    if (this.#waiters.length > 0) this.#waiters = this.#waiters.filter((it) => !this.#answer(it));
    this.reuse.retry();
  }

  /** The same, for a change that no call made. */
  changed(): void {
    this.settle();
    this.context.wake();
  }

  events(): readonly SideEvent[] {
    const events = this.kernel.events();
    if (events.length === 0) return NO_EVENTS;
    return events.map((event) => {
      const { name, pid } = this.roster.byId(event.id);
      return {
        actor: `${name} (${pid})`,
        label: event.isReaping ? 'is reaped' : 'exits',
        fire: () => {
          event.fire();
          this.settle();
        },
      };
    });
  }

  close(): void {
    this.stopIntercepting?.();
    for (const cancel of this.#exitTimers.values()) cancel();
    try {
      for (const member of this.roster.members) member.freeze();
    } finally {
      this.kernel.dispose();
    }
  }

  #answer(waiter: Waiter): boolean {
    const status = this.kernel.wait(waiter.pid, waiter.keep);
    if (status >= 0) waiter.resolve(exitStatusOf(status));
    else if (status !== Errno.EAGAIN) waiter.reject(new ProcessError('wait', status));
    return status !== Errno.EAGAIN;
  }

  /** On the test's own clock, be that real or virtual. */
  #beginSlowExit(member: Member): void {
    const { exitDelayMs } = member.spec;
    if (exitDelayMs === undefined || this.#exitTimers.has(member)) return;
    const timer = setTimeout(() => {
      this.kernel.exit(member.id, 0);
      this.changed();
    }, exitDelayMs);
    this.#exitTimers.set(member, clearTimeout.bind(undefined, timer));
  }
}
