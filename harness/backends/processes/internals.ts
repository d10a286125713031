/** What one stand-in keeps, the same over either engine: its processes, and what waits on them. */
import type { Objection, ReviewMoment, SideContext, SideEvent } from '../../backend.ts';
import type { ExitStatus, SpawnTraits } from './api.ts';
import { Errno } from './codes.ts';
import { type DecoyRecord, DecoyTable, titleOf } from './decoy-table.ts';
import { Endings } from './endings.ts';
import type { ProcessesEngine } from './engine.ts';
import { ProcessError } from './error.ts';
import { Forks } from './fork/forks.ts';
import { SignalLog } from './misuse.ts';
import { OUT_OF_REACH } from './numbering.ts';
import { Reuse } from './reuse.ts';
import { exitStatusOf, signalName, SIGTERM } from './signals.ts';
import { Variations } from './variations.ts';

interface Waiter {
  readonly pid: number;
  readonly keep: boolean;
  resolve(status: ExitStatus): void;
  reject(error: Error): void;
}

const NO_EVENTS: readonly SideEvent[] = [];

export class ProcessesInternals {
  readonly engine: ProcessesEngine;
  readonly context: SideContext;
  readonly decoys: DecoyTable;
  readonly reuse: Reuse;
  /** Only a strict rig has these two. */
  readonly variations: Variations | undefined;
  readonly endings: Endings | undefined;
  readonly signalLog = new SignalLog();
  /** The process behind each open pidfd or file. */
  readonly referents = new Map<number, DecoyRecord>();
  spawnTraits: ((argv: readonly string[]) => SpawnTraits | undefined) | undefined;
  /** Made at the first `fork`. */
  forks: Forks | undefined;
  stopIntercepting: (() => void) | undefined;
  readonly #exitTimers = new Map<DecoyRecord, () => void>();
  #waiters: Waiter[] = [];
  /** The children whose pipes their descendants keep open, and the way to close them. */
  readonly #openPipes = new Map<DecoyRecord, () => void>();

  constructor(engine: ProcessesEngine, context: SideContext) {
    this.engine = engine;
    this.context = context;
    this.decoys = new DecoyTable(engine, context);
    if (context.strict) {
      this.variations = new Variations(engine, this.decoys, context, () => this.changed());
      this.endings = this.#endingsWith(this.variations);
    }
    this.reuse = new Reuse(engine, this.decoys, this.variations);
  }

  #endingsWith(variations: Variations): Endings {
    return new Endings(this.decoys, {
      isDoomed: (record) =>
        this.#exitTimers.has(record) || variations.isSlow(record) || this.decoys.isDying(record),
      isAwaited: ({ pid }) => this.#waiters.some((it) => it.pid === OUT_OF_REACH.toEngine(pid)),
      wasStruck: (record) => this.reuse.struck.has(record),
      ownTimers: () => variations.pendingTimers + this.#exitTimers.size,
      deedsOf: (record) => variations.deedsOf(record),
    });
  }

  review(moment: ReviewMoment): Objection[] | undefined {
    const objections = this.endings?.review(moment);
    // They would count as timers that the code left running.
    if (moment === 'ended') this.variations?.cancelTimers(true);
    return moment === 'ended' && this.forks
      ? [...(objections ?? []), ...this.forks.leaks()]
      : objections;
  }

  /** Calls `close` once nothing is left that could write to the pipes of a child that has exited. */
  closePipes(child: DecoyRecord, close: () => void): void {
    const holder = child.heirs.find((it) => !it.hasExited && !this.decoys.isFork(it));
    if (holder) {
      const text = `has exited, but ${titleOf(holder)} keeps its output open`;
      this.context.note(titleOf(child), text);
    }
    const isKept = holder ?? (!this.reuse.struck.has(child) && this.variations?.keepsPipes(child));
    if (isKept) this.#openPipes.set(child, close);
    else close();
  }

  openForks(): Forks {
    return (this.forks ??= new Forks(this));
  }

  /** `pid` is in the engine's numbering. */
  wait(pid: number, keep: boolean): Promise<ExitStatus> {
    return new Promise((resolve, reject) => {
      this.#waiters.push({ pid, keep, resolve, reject });
      this.settle();
    });
  }

  /** Follows up whatever may have changed the table. */
  settle(): void {
    for (const { id, signal } of this.engine.takeReceipts()) {
      const record = this.decoys.byId(id);
      this.signalLog.noteReceipt(record, signalName(signal));
      if (signal === SIGTERM) this.#beginSlowExit(record);
      if (signal === SIGTERM) this.forks?.noteTerm(record);
    }
    this.forks?.settle();
    if (this.#waiters.length > 0) this.#waiters = this.#waiters.filter((it) => !this.#answer(it));
    this.reuse.retry();
    this.variations?.cancelTimers();
    for (const [child, close] of this.#openPipes) {
      if (child.heirs.every((it) => it.hasExited) && this.#openPipes.delete(child)) close();
    }
  }

  /** The same, for a change that no call made. */
  changed(): void {
    this.settle();
    this.context.wake();
  }

  events(): readonly SideEvent[] {
    return this.forks ? [...this.#exits(), ...this.forks.events()] : this.#exits();
  }

  #exits(): readonly SideEvent[] {
    const events = this.engine.events();
    if (events.length === 0) return NO_EVENTS;
    const due = events.filter(({ id }) => !this.variations?.isHeldBack(this.decoys.byId(id)));
    return due.map((event) => {
      return {
        actor: titleOf(this.decoys.byId(event.id)),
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
    this.forks?.table.close();
    this.variations?.cancelTimers(true);
    for (const cancel of this.#exitTimers.values()) cancel();
    try {
      for (const record of this.decoys.records) record.freeze();
    } finally {
      this.engine.dispose();
    }
  }

  #answer(waiter: Waiter): boolean {
    const status = this.engine.wait(waiter.pid, waiter.keep);
    if (status >= 0) waiter.resolve(exitStatusOf(status));
    else if (status !== Errno.EAGAIN) waiter.reject(new ProcessError('wait', status));
    return status !== Errno.EAGAIN;
  }

  /** On the test's own clock, be that real or virtual. */
  #beginSlowExit(record: DecoyRecord): void {
    const { exitDelayMs } = record.spec;
    if (exitDelayMs === undefined || this.#exitTimers.has(record)) return;
    const timer = setTimeout(() => {
      this.#exitTimers.delete(record);
      this.engine.exit(record.id, 0);
      this.changed();
    }, exitDelayMs);
    this.#exitTimers.set(record, clearTimeout.bind(undefined, timer));
  }
}
