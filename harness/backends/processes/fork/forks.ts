/** One table's forked children. It keeps each one's script in step with its process. */
import { constants } from 'node:os';
import type { Evidence, IsolateTable, Objection, SideEvent } from '../../../backend.ts';
import type { DecoyRecord, DecoyTable } from '../decoy-table.ts';
import type { ProcessesEngine } from '../engine.ts';
import { ForkedChild, type ForkHost, type NodeChild } from './child.ts';
import type { ForkOptions } from './command.ts';
import { isolates } from './kit.ts';

interface Table {
  readonly engine: ProcessesEngine;
  readonly decoys: DecoyTable;
  readonly context: ForkHost['context'];
  changed(): void;
}

/** A child that `spawn` has yet to start. */
export interface PendingFork {
  fail(): void;
  start(pid: number): void;
  drainOutput(): void;
}

export class Forks implements ForkHost {
  readonly table: IsolateTable;
  readonly context: ForkHost['context'];
  readonly #processes: Table;
  readonly #children = new Map<DecoyRecord, { child: ForkedChild; birth: Evidence | undefined }>();
  #count = 0;
  /** The last call of `spawn`. */
  birth: Evidence | undefined;

  constructor(processes: Table) {
    this.#processes = processes;
    this.context = processes.context;
    this.table = new isolates.IsolateTable(this.context);
  }

  prepare(nodeChild: NodeChild, options: ForkOptions): PendingFork {
    const child = new ForkedChild(this, nodeChild, options, ++this.#count);
    return {
      fail: () => child.failToStart(),
      start: (pid) => {
        const record = this.#processes.decoys.byPid(pid)!;
        record.runsScript = true;
        this.#children.set(record, { child, birth: this.birth });
        child.start(record);
        this.settle();
      },
      drainOutput: () => child.drainOutput(),
    };
  }

  exit(record: DecoyRecord, code: number): void {
    if (this.#isOver(record)) return;
    this.#processes.engine.exit(record.id, code);
    this.#processes.changed();
  }

  catchTerm(record: DecoyRecord): void {
    if (!this.#isOver(record)) this.#processes.engine.surviveTerm(record.id);
  }

  /** The table can only let a process survive TERM, so any other handler is served here. */
  catches(pid: number, signal: number): boolean {
    const child = this.#children.get(this.#processes.decoys.byPid(pid)!)?.child;
    const name = Object.entries(constants.signals).find((it) => it[1] === signal)?.[0] ?? '';
    if (['SIGTERM', 'SIGKILL', 'SIGSTOP'].includes(name) || !child?.handles(name)) return false;
    child.signal(name);
    return true;
  }

  noteTerm(record: DecoyRecord): void {
    const child = this.#children.get(record)?.child;
    if (child === undefined || this.#isOver(record)) return;
    if (child.handles('SIGTERM')) child.signal('SIGTERM');
    // It has removed its handler, and the table cannot make TERM fatal again.
    else if (child.isolate!.process && !record.spec.ignoresTerm && !record.spec.exitDelayMs)
      child.isolate!.stop(SIGNAL_EXIT_BASE + constants.signals.SIGTERM);
  }

  /** Ends the scripts of the processes that have died, or are about to. */
  settle(): void {
    for (const [record, { child }] of this.#children) {
      const isolate = child.isolate!;
      if (record.hasExited) isolate.discard();
      else if (!isolate.isEnding && this.#isOver(record)) isolate.terminate();
    }
  }

  events(): readonly SideEvent[] {
    return this.table.events();
  }

  leaks(): Objection[] {
    return [...this.#children]
      .filter(([it, { child }]) => !this.#isOver(it) && !child.options.detached)
      .map(([{ pid }, { child, birth }]) => ({
        kind: 'leak',
        message: `${child.isolate!.name} (${pid}) was forked, and left running`,
        handle: child.isolate!.name,
        evidence: birth ? [birth] : [],
      }));
  }

  #isOver(record: DecoyRecord): boolean {
    return record.hasExited || this.#processes.decoys.isDying(record);
  }
}

/** A shell reports death by a signal as this plus its number. */
const SIGNAL_EXIT_BASE = 128;
