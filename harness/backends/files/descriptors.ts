/**
 * The real descriptors that the code has opened. The system gives out the lowest free number, so a
 * stale one would soon name somebody else's file. A closed number is therefore kept for a while.
 */
import type { Stats } from 'node:fs';
import { devNull } from 'node:os';
import { callRealFs } from '../../backend.ts';
import { accessOf, isSameFile, tryReal } from './entries.ts';

/** `reads` and `writes` hold only for an ordinary file, which is what a disk can fail. */
interface OpenDescriptor {
  readonly reads: boolean;
  readonly writes: boolean;
  readonly stats: Stats;
  /** Its worker or child has stopped, so nobody else will close it. */
  isOrphan?: boolean;
}

const KEPT_NUMBERS = 128;

export class Descriptors {
  readonly #open = new Map<unknown, OpenDescriptor>();
  /** Oldest first. Each is open on the null device. */
  readonly #kept = new Set<unknown>();

  get(fd: unknown): OpenDescriptor | undefined {
    return this.#open.get(fd);
  }

  isClosed(fd: unknown): boolean {
    return this.#kept.has(fd);
  }

  noteOpen(fd: number, flags: unknown): void {
    const stats = callRealFs('fstatSync', fd) as Stats;
    const { reads, writes } = accessOf(flags);
    this.#open.set(fd, { reads: reads && stats.isFile(), writes: writes && stats.isFile(), stats });
  }

  noteOrphan(fd: unknown): void {
    const open = this.#open.get(fd);
    if (open) open.isOrphan = true;
  }

  noteClosed(fd: number): void {
    if (!this.#open.delete(fd)) return;
    const lower: number[] = [];
    let taken = tryReal<number>('openSync', devNull, 'r');
    for (; taken !== undefined && taken < fd; taken = tryReal('openSync', devNull, 'r')) {
      lower.push(taken);
    }
    if (taken === fd) this.#kept.add(fd);
    else if (taken !== undefined) lower.push(taken);
    const [oldest] = this.#kept;
    if (this.#kept.size > KEPT_NUMBERS && this.#kept.delete(oldest)) lower.push(oldest as number);
    for (const it of lower) callRealFs('closeSync', it);
  }

  /** An addon may have closed a leaked one, and its number may be another file's by now. */
  release(leaksToo: boolean): void {
    for (const fd of this.#kept) tryReal('closeSync', fd);
    for (const [fd, { stats, isOrphan }] of this.#open) {
      if (!leaksToo && !isOrphan) continue;
      if (isSameFile(stats, tryReal('fstatSync', fd))) tryReal('closeSync', fd);
    }
    this.#kept.clear();
    this.#open.clear();
  }
}
