/**
 * The trace file, as docs/learning/viewer.md describes it. Whatever a released version wrote must go on
 * opening. The page shares these types, so this file imports nothing.
 */

export const TRACE_FORMAT = 'stuntrig-trace';
export const TRACE_VERSION = 1;
/** The most events in a trace, and the most items in any other list of it. */
export const EVENT_LIMIT = 50_000;
export const FILE_LIMIT_MIB = 128;

export const CALL_STAGES = ['starts', 'returned', 'threw', 'refused'] as const;
export const ACCESSES = ['load', 'store'] as const;

/** A number that refers to an actor, an event, a handle, a site or a word is its index from 0. */
export interface TraceFile {
  format: typeof TRACE_FORMAT;
  version: typeof TRACE_VERSION;
  test?: string | undefined;
  summary: string;
  report: string;
  token?: string | undefined;
  replay?: string | undefined;
  findings: TraceFinding[];
  failingEvent?: number | undefined;
  /** The step of the first finding. A plain test has no steps, and so none. */
  failingStep?: number | undefined;
  /** How many events before the first were left out. */
  omitted: number;
  actors: string[];
  words: string[];
  handles: TraceHandle[];
  sites: TraceSite[];
  events: TraceEvent[];
}

export interface TraceFinding {
  kind: string;
  message: string;
  evidence: TraceEvidence[];
}

export interface TraceEvidence {
  role: string;
  note?: string | undefined;
  actor?: string | undefined;
  site?: number | undefined;
  event?: number | undefined;
}

export interface TraceHandle {
  name: string;
  backend: string;
  parent?: number | undefined;
  /** Absent if it was opened before the first event. */
  opened?: number | undefined;
  /** Absent if it was still live after the last event. */
  released?: number | undefined;
}

export interface TraceSite {
  file: string;
  line: number;
  name?: string | undefined;
  /** For a line in a dependency: the project's own line that led there. */
  via?: number | undefined;
  source?: { firstLine: number; lines: string[] } | undefined;
}

export interface TraceEvent {
  step: number;
  /** Virtual time, if any has passed. */
  ms?: number | undefined;
  actor: number;
  text: string;
  site?: number | undefined;
  call?: (typeof CALL_STAGES)[number] | undefined;
  /** For the end of a call: the event of its start, if that has one of its own. */
  start?: number | undefined;
  fault?: string | undefined;
  handles?: number[] | undefined;
  word?: number | undefined;
  access?: (typeof ACCESSES)[number] | undefined;
  /** Its step landed in the tick of the one before, this many microtasks later. */
  microtasks?: number | undefined;
}
