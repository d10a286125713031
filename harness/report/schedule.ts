/** A run's steps as the lines of a table, folded to the room that a report has for them. */
import { basename } from 'node:path';
import type { Finding } from '../core/findings.ts';
import type { TraceEntry } from '../core/ledger/trace.ts';
import { type Site, siteText, tellingSite } from '../support/call-site.ts';
import { clip, count, duration, table } from '../support/text.ts';
import { entryText, faultOf } from './calls.ts';
import { failingEntry, isFrom, isHang } from './failing-entry.ts';

const REPEAT_REACH = 8;
const ACTOR_WIDTH = 24;
const TEXT_WIDTH = 120;
const FIRST_ROWS = 4;
const LAST_ROWS = 4;
/** More calls than this before the first step are the scenario's setup, and are left out. */
const SETUP_ROWS = 3;

export interface Schedule {
  readonly findings: readonly Finding[];
  readonly steps: number;
  /** For each step that landed in the tick of the one before: how many microtasks later. */
  readonly offsets: ReadonlyMap<number, number>;
}

interface Line {
  /** More than one if it repeats. */
  readonly entries: [TraceEntry, ...TraceEntry[]];
  readonly text: string;
}

export function scheduleLines(
  trace: readonly TraceEntry[],
  { steps, offsets, findings }: Schedule,
  room: number,
): string[] {
  const finding = findings[0]!;
  const at =
    finding.kind === 'leak' || isHang(finding) ? undefined : failingEntry(trace, finding, steps);
  const failing = at === undefined ? undefined : trace[at];
  // What the code does about a refusal is a consequence, and no part of the way there.
  const isRefused = typeof failing?.what === 'object' && failing.what.status === 'refused';
  const entries = trace.filter(({ step }, index) => step <= steps && !(isRefused && index > at!));
  // A call's start is worth a line only if the schedule does not go on to show its end.
  const ended = new Set(entries.filter((entry) => !entry.starts).map((entry) => entry.what));
  const shown = entries.filter((entry) => !entry.starts || !ended.has(entry.what));
  const hasTime = shown.some((entry) => entry.elapsedMs > 0);
  const lines = withRepeatsCounted(shown, offsets);
  const placeOf = shortPlaces(shown);

  const matters = (entry: TraceEntry): boolean =>
    entry === failing ||
    faultOf(entry) !== undefined ||
    offsets.has(entry.step) ||
    finding.evidence.some(({ origin }) => isFrom(entry, origin));
  const rowOf = (line: Line, before: Line | undefined): string[] => {
    const [{ step, origin }] = line.entries;
    const isFirst = step !== before?.entries[0].step;
    const offset = isFirst ? offsets.get(step) : undefined;
    const tick = offset === undefined ? '' : ` (same tick, ${count(offset, 'microtask')} later)`;
    const times = line.entries.length > 1 ? `, ${count(line.entries.length, 'time')}` : '';
    return [
      isFirst && step > 0 ? String(step) : '',
      hasTime && (isFirst || lastMs(line) !== lastMs(before)) ? duration(lastMs(line)) : '',
      clip(origin.actor?.replace(/^the timer\b.*/, 'timer') ?? 'main', ACTOR_WIDTH),
      `${clip(line.text, TEXT_WIDTH)}${times}${tick}`,
      placeOf(tellingSite(origin.site)),
      failing && line.entries.includes(failing) ? '<- here' : '',
    ];
  };

  const setup = lines.findIndex(({ entries: [{ step }] }) => step > 0);
  const kept = keptLines(
    lines.map((line) => line.entries.some(matters)),
    setup > SETUP_ROWS ? setup : 0,
    room,
  );
  const rows = kept.flatMap((index, place) => {
    const hidden = index - (kept[place - 1] ?? -1) - 1;
    const row = (to: number): string[] => rowOf(lines[to]!, hidden > 1 ? undefined : lines[to - 1]);
    if (hidden <= 1) return hidden === 0 ? [row(index)] : [row(index - 1), row(index)];
    const what = index <= setup ? 'lines of setup' : 'more lines';
    return [['', '', '', `… ${count(hidden, '', what)}`], row(index)];
  });
  return table(rows, [0, 1]);
}

/** The findings give whole paths. Here a file's name will do, unless two files have it. */
function shortPlaces(entries: readonly TraceEntry[]): (site: Site | undefined) => string {
  const files = new Set(entries.flatMap(({ origin }) => tellingSite(origin.site)?.file ?? []));
  const names = [...files].map((file) => basename(file));
  return (site) => {
    const name = basename(site?.file ?? '');
    const isUnique = site && names.indexOf(name) === names.lastIndexOf(name);
    return isUnique ? `${name}:${site.line}` : siteText(site);
  };
}

/** A line that only repeats the one before, or a timer that fires again in its step, is counted. */
function withRepeatsCounted(entries: TraceEntry[], offsets: Schedule['offsets']): Line[] {
  const lines: Line[] = [];
  for (const entry of entries) {
    const text = entryText(entry);
    const { actor, site } = entry.origin;
    const isAlike = ({ entries: [{ origin }], text: earlierText }: Line): boolean =>
      earlierText === text &&
      origin.actor === actor &&
      origin.site?.file === site?.file &&
      origin.site?.line === site?.line;
    const sameStep = (line: Line): boolean =>
      line.entries[0].step === entry.step && typeof entry.what === 'string';
    const earlier = lines
      .slice(-REPEAT_REACH)
      .find((line) => (line === lines.at(-1) || sameStep(line)) && isAlike(line));
    if (earlier === undefined || offsets.has(entry.step)) lines.push({ entries: [entry], text });
    else earlier.entries.push(entry);
  }
  return lines;
}

/** The indexes to show: the end, the lines that matter, the start past the setup, and the rest. */
function keptLines(matters: readonly boolean[], setup: number, room: number): number[] {
  const all = matters.map((_, index) => index);
  const steps = all.slice(setup);
  const wanted = [
    ...steps.slice(-LAST_ROWS),
    ...steps.slice(0, 1),
    ...all.filter((index) => matters[index]).toReversed(),
    ...steps.slice(0, FIRST_ROWS),
    ...steps.slice(-room).toReversed(),
  ];
  const kept = new Set<number>();
  // Each gap takes a line too.
  const height = (): number =>
    kept.size + [...kept].filter((index) => index > 0 && !kept.has(index - 1)).length;
  for (const index of wanted) {
    if (!kept.has(index) && kept.add(index) && height() > room) kept.delete(index);
  }
  return [...kept].toSorted((a, b) => a - b);
}

function lastMs({ entries }: Line): number {
  return entries.at(-1)!.elapsedMs;
}
