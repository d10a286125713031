/** Turns what a failed run recorded into the contents of a trace file. */
import { stripVTControlCharacters } from 'node:util';
import type { CallRecord } from '../../core/declare/stand-in.ts';
import { type Finding, UNKNOWN_ORIGIN } from '../../core/findings.ts';
import type { Lifetime, TraceEntry } from '../../core/ledger/trace.ts';
import { clip, count } from '../../support/text.ts';
import { entryText, faultOf } from '../calls.ts';
import { failingEntry, isFrom } from '../failing-entry.ts';
import {
  EVENT_LIMIT,
  TRACE_FORMAT,
  TRACE_VERSION,
  type TraceEvent,
  type TraceFile,
  type TraceFinding,
  type TraceHandle,
} from './format.ts';
import { Numbering } from './numbering.ts';
import { Sites } from './sites.ts';

/** With these, no trace reaches the limit on a file's size. */
const TEXT_WIDTH = 200;
const NAME_WIDTH = 80;
const MESSAGE_WIDTH = 10_000;
const FINDING_LIMIT = 100;
const HANDLES_PER_EVENT = 16;
/** What a run that is too long keeps of the events after its failure. */
const EVENTS_PAST_THE_FAILURE = 1000;

export interface RecordedRun {
  readonly findings: readonly Finding[];
  readonly entries: readonly TraceEntry[];
  readonly dropped: number;
  readonly live: readonly Lifetime[];
  readonly summary: string;
  readonly report: string;
  /** The rest is known only of an explored run. */
  readonly steps?: number;
  readonly offsets?: ReadonlyMap<number, number>;
  readonly token?: string;
  readonly replay?: string;
}

export function documentOf(run: RecordedRun): TraceFile {
  return new Builder(run).build();
}

class Builder {
  readonly #run: RecordedRun;
  readonly #entries: readonly TraceEntry[];
  readonly #omitted: number;
  readonly #actors = new Numbering<string>();
  readonly #words = new Numbering<string>();
  readonly #handles = new Numbering<Lifetime>();
  readonly #sites = new Sites();
  readonly #times = new Map<TraceEntry, number>();
  /** Each call's latest event. */
  readonly #eventOf = new Map<CallRecord, number>();

  constructor(run: RecordedRun) {
    const { findings, steps = 0, dropped } = run;
    const entries = this.#condensed(run);
    const failing = failingEntry(entries, findings[0]!, steps) ?? entries.length;
    const end = Math.min(entries.length, Math.max(EVENT_LIMIT, failing + EVENTS_PAST_THE_FAILURE));
    const first = Math.max(0, end - EVENT_LIMIT);
    this.#run = run;
    this.#entries = entries.slice(first, end);
    this.#omitted = dropped + first;
  }

  #condensed({ entries, findings, steps = 0 }: RecordedRun): TraceEntry[] {
    const offender = failingEntry(entries, findings[0]!, steps);
    return entries.filter((entry, at) => {
      const next = entries[at + 1];
      // Past the failure of an endless run, the explorer no longer says who did what.
      if (entry.step > steps && entry.origin === UNKNOWN_ORIGIN) return false;
      if (next?.what !== entry.what || at === offender) return true;
      // A call that ends as the very next thing needs no event for its start.
      if (entry.starts) return false;
      // Nor does each firing of a timer that fires again, with nothing in between.
      const recurs =
        next.step === entry.step &&
        next.elapsedMs > entry.elapsedMs &&
        next.origin.actor === entry.origin.actor;
      if (recurs) this.#times.set(next, (this.#times.get(entry) ?? 1) + 1);
      return !recurs;
    });
  }

  build(): TraceFile {
    const { findings, summary, report, token, replay, steps, live } = this.#run;
    // The findings come first, so that their lines are among those that get their source.
    const described = findings.slice(0, FINDING_LIMIT).map((finding) => this.#finding(finding));
    const events = this.#entries.map((entry, at) => this.#event(entry, at));
    // Without the run's beginning, a handle that no event touches may still be the one that leaks.
    if (this.#omitted > 0) this.#number(live);
    return {
      format: TRACE_FORMAT,
      version: TRACE_VERSION,
      test: undefined,
      summary,
      report,
      token,
      replay,
      findings: described,
      failingEvent: failingEntry(this.#entries, findings[0]!, steps ?? 0),
      failingStep: steps,
      omitted: this.#omitted,
      actors: this.#actors.items.map((name) => clip(name, NAME_WIDTH)),
      words: this.#words.items.map((name) => clip(name, NAME_WIDTH)),
      handles: this.#handles.items.map((lifetime) => this.#handle(lifetime)),
      sites: this.#sites.items,
      events,
    };
  }

  #finding(finding: Finding): TraceFinding {
    const entries = this.#entries;
    const failing = failingEntry(entries, finding, this.#run.steps ?? 0) ?? entries.length;
    const evidence = finding.evidence.map(({ role, origin, note }) => {
      const event = entries.findLastIndex((entry, at) => at <= failing && isFrom(entry, origin));
      return {
        role: clip(role, NAME_WIDTH),
        note: note && clip(note, TEXT_WIDTH),
        actor: origin.actor && clip(origin.actor, NAME_WIDTH),
        site: this.#sites.indexOf(origin.site),
        event: event < 0 ? undefined : event,
      };
    });
    const message = clip(stripVTControlCharacters(finding.message), MESSAGE_WIDTH);
    return { kind: finding.kind, message, evidence };
  }

  #event(entry: TraceEntry, at: number): TraceEvent {
    const { step, elapsedMs, origin, what, starts, opens, word } = entry;
    const record = typeof what === 'string' ? undefined : what;
    const start = record && this.#eventOf.get(record);
    if (record) this.#eventOf.set(record, at);
    const handles = [...entry.handles.slice(0, HANDLES_PER_EVENT), ...(opens ? [opens] : [])];
    const times = this.#times.get(entry);
    const beginsStep = step !== this.#entries[at - 1]?.step;
    return {
      step,
      ms: elapsedMs || undefined,
      actor: this.#actors.indexOf(origin === UNKNOWN_ORIGIN ? 'unknown' : (origin.actor ?? 'main')),
      text: clip(entryText(entry), TEXT_WIDTH) + (times ? `, ${count(times, 'time')}` : ''),
      site: this.#sites.indexOf(origin.site),
      call: record && (starts || record.status === 'pending' ? 'starts' : record.status),
      start,
      fault: faultOf(entry),
      handles: handles.length > 0 ? this.#number(handles) : undefined,
      word: word && this.#words.indexOf(word.name),
      access: word && (word.writes ? 'store' : 'load'),
      microtasks: beginsStep ? this.#run.offsets?.get(step) : undefined,
    };
  }

  #number(lifetimes: readonly Lifetime[]): number[] {
    const handles = this.#handles;
    return [...new Set(lifetimes)].flatMap((lifetime) =>
      handles.items.length < EVENT_LIMIT
        ? handles.indexOf(lifetime)
        : (handles.find(lifetime) ?? []),
    );
  }

  #handle({ name, backend, parent, openedBy, releasedBy }: Lifetime): TraceHandle {
    return {
      name,
      backend,
      parent: this.#handles.find(parent),
      opened: this.#eventOf.get(openedBy),
      released: releasedBy && this.#eventOf.get(releasedBy),
    };
  }
}
