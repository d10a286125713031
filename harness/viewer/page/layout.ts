/** Decides which lane or column each actor, handle and word gets. It knows nothing of pixels. */
import type { TraceFile } from '../../report/trace/format.ts';

const LANE_LIMIT = 200;
/** Up to this many handles get a column each. More than that share columns, one after another. */
const OWN_COLUMNS = 12;
const COLUMN_LIMIT = 20;
const WORD_LIMIT = 12;

/** A run of rows. It starts at -1, or ends at the number of events, if it reaches past the trace. */
export interface RowSpan {
  readonly index: number;
  readonly from: number;
  readonly to: number;
}

export interface Layout {
  /** Each lane's actors. Only the last may have several. */
  readonly lanes: readonly (readonly number[])[];
  readonly laneOf: ReadonlyMap<number, number>;
  /** The lifetimes in each column, in order. */
  readonly columns: readonly (readonly RowSpan[])[];
  readonly columnOf: ReadonlyMap<number, number>;
  /** The handles that the first finding is about. */
  readonly blamed: ReadonlySet<number>;
  /** The words that have a column. */
  readonly words: readonly number[];
  /** Each async call from its start to its end. The index is its actor. */
  readonly calls: readonly RowSpan[];
}

export function layOut(trace: TraceFile): Layout {
  const { events, findings, failingEvent } = trace;
  const cited = [failingEvent, ...(findings[0]?.evidence ?? []).map(({ event }) => event)].flatMap(
    (at) => (at === undefined ? [] : events[at]!),
  );
  // What is nearest before the failure is what gets room when there is not enough for all.
  const nearest = [
    ...cited,
    ...events.slice(0, (failingEvent ?? Infinity) + 1).toReversed(),
    ...events,
  ];
  const lanes = lanesFor([...nearest.map(({ actor }) => actor), ...trace.actors.keys()]);
  const blamed = blamedHandles(
    trace,
    cited.flatMap(({ handles = [] }) => handles),
  );
  const columns = columnsFor(trace, blamed);
  return {
    lanes,
    laneOf: new Map(lanes.flatMap((actors, lane) => actors.map((actor) => [actor, lane]))),
    columns,
    columnOf: new Map(
      columns.flatMap((spans, column) => spans.map(({ index }) => [index, column])),
    ),
    blamed,
    words: firstInOrder(
      nearest.flatMap(({ word }) => word ?? []),
      WORD_LIMIT,
    ),
    calls: callSpans(trace),
  };
}

function firstInOrder(indexes: readonly number[], limit: number): number[] {
  return [...new Set(indexes)].slice(0, limit).toSorted((a, b) => a - b);
}

function lanesFor(actors: readonly number[]): number[][] {
  const others = [...new Set(actors)].slice(LANE_LIMIT);
  const lanes = firstInOrder(actors, LANE_LIMIT).map((actor) => [actor]);
  return others.length > 0 ? [...lanes, others] : lanes;
}

function blamedHandles({ findings, handles }: TraceFile, cited: readonly number[]): Set<number> {
  const named = new Set(findings[0]?.message.match(/[^\s,]+#\d+/g));
  const isNamed = (index: number): boolean => named.has(handles[index]!.name);
  const both = cited.filter(isNamed);
  return new Set(both.length > 0 ? both : [...handles.keys()].filter(isNamed));
}

function columnsFor({ handles, events }: TraceFile, blamed: ReadonlySet<number>): RowSpan[][] {
  const spans = handles
    .map(({ opened = -1, released = events.length }, index) => ({
      index,
      from: opened,
      to: released,
    }))
    .toSorted((a, b) => a.from - b.from);
  if (spans.length <= OWN_COLUMNS) return spans.map((span) => [span]);
  const own = spans.filter(({ index }) => blamed.has(index)).slice(0, OWN_COLUMNS);
  const shared: RowSpan[][] = [];
  for (const span of spans.filter((it) => !own.includes(it))) {
    const column = shared.find((earlier) => earlier.at(-1)!.to < span.from);
    if (column) column.push(span);
    else if (own.length + shared.length < COLUMN_LIMIT) shared.push([span]);
  }
  return [...shared, ...own.map((span) => [span])];
}

function callSpans({ events }: TraceFile): RowSpan[] {
  const ends = new Map(events.map(({ start }, at) => [start, at]));
  return events.flatMap(({ call, actor }, from) =>
    call === 'starts' ? { index: actor, from, to: ends.get(from) ?? events.length } : [],
  );
}
