import { isObject } from '../../support/values.ts';
import type { CallRecord } from '../declare/stand-in.ts';
import type { Origin } from '../findings.ts';
import type { Handle, LedgerCall } from './handles.ts';
import type { Progress } from './progress.ts';

/** What a trace remembers of a handle. Unlike a `Handle`, it leads to none of the caller's objects. */
export interface Lifetime {
  readonly name: string;
  readonly backend: string;
  /** The handle itself, if it is a number or the like. */
  readonly value: unknown;
  readonly parent: Lifetime | undefined;
  readonly openedBy: CallRecord;
  releasedBy: CallRecord | undefined;
}

export interface WordAccess {
  readonly name: string;
  readonly writes: boolean;
}

export interface TraceEntry {
  readonly step: number;
  readonly elapsedMs: number;
  readonly origin: Origin;
  /** A call appears twice if it is async: when it `starts`, and when it has its result. */
  readonly what: string | CallRecord;
  readonly starts: boolean;
  /** The handles that a call uses or closes, and the one that it opens. */
  readonly handles: readonly Lifetime[];
  readonly opens: Lifetime | undefined;
  readonly word: WordAccess | undefined;
}

/** A plain test may make millions of calls, so it keeps only the last 10,000 or more. */
const PLAIN_LIMIT = 20_000;
const NO_HANDLES: readonly Lifetime[] = [];

/** What happened, in order. Only a detailed run has one. */
export class Trace {
  readonly entries: TraceEntry[] = [];
  /** How many entries before the first were let go. */
  dropped = 0;
  /** The handles that still need a release, in the order opened. */
  readonly live = new Set<Lifetime>();
  readonly #progress: Progress;
  readonly #lifetimes = new WeakMap<Handle | LedgerCall, Lifetime>();

  constructor(progress: Progress) {
    this.#progress = progress;
  }

  add(origin: Origin, what: string, word?: WordAccess): void {
    this.#push(origin, what, false, NO_HANDLES, undefined, word);
  }

  addCall(call: LedgerCall, starts = false): void {
    const { op, used, closing } = call;
    const handles: Lifetime[] = [];
    for (const handle of [...used, ...closing]) {
      // An object has none until the method that opens it has succeeded.
      const lifetime = this.#lifetimes.get(handle);
      if (lifetime) handles.push(lifetime);
    }
    const opens = op.opens === undefined ? undefined : this.#lifetimes.get(call);
    const { word, readOnly } = op.declared;
    const access =
      word === undefined || starts || call.record.status !== 'returned'
        ? undefined
        : { name: used[0] ? `${used[0].name}.${word}` : word, writes: !readOnly };
    this.#push(call.origin, call.record, starts, handles, opens, access);
  }

  noteOpen(call: LedgerCall, handle: Handle, value: unknown, backend: string): void {
    // A library may hand out a live handle again.
    const lifetime = this.#lifetimes.get(handle) ?? {
      name: handle.name,
      backend,
      value: isObject(value) ? undefined : value,
      parent: handle.parent && this.#lifetimes.get(handle.parent),
      openedBy: call.record,
      releasedBy: undefined,
    };
    this.#lifetimes.set(handle, lifetime).set(call, lifetime);
    if (handle.declared.collected !== true) this.live.add(lifetime);
  }

  /** Without a call, the handle has ended by itself. */
  noteRelease(call: LedgerCall | undefined, handle: Handle): void {
    const lifetime = this.#lifetimes.get(handle);
    if (lifetime === undefined) return;
    lifetime.releasedBy = call?.record;
    this.live.delete(lifetime);
  }

  #push(
    origin: Origin,
    what: string | CallRecord,
    starts: boolean,
    handles: readonly Lifetime[],
    opens: Lifetime | undefined,
    word: WordAccess | undefined,
  ): void {
    const { step, elapsedMs, explores } = this.#progress;
    this.entries.push({ step, elapsedMs, origin, what, starts, handles, opens, word });
    if (explores || this.entries.length < 2 * PLAIN_LIMIT) return;
    this.entries.splice(0, PLAIN_LIMIT);
    this.dropped += PLAIN_LIMIT;
  }
}
