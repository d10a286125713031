/** The report of a failed search: the findings, the schedule that leads to them, how to replay it. */
import type { Finding } from '../core/findings.ts';
import type { TraceEntry } from '../core/trace.ts';
import { entryText } from './calls.ts';
import { findingParagraphs } from './findings.ts';
import { count, printable, shellWord, shortPath, siteText, table } from './text.ts';

const FIRST_ROWS = 8;
const LAST_ROWS = 22;
const REPEAT_REACH = 8;

/** The Vitest test that a search ran in. */
export interface ReplayHint {
  readonly file: string;
  readonly test: string;
}

export interface FailureFacts {
  readonly findings: readonly Finding[];
  /** Absent when the failure is the whole search's and not one run's. */
  readonly trace: readonly TraceEntry[] | undefined;
  readonly steps: number;
  readonly shrunkFrom: number | undefined;
  /** For each step that landed in the tick of the one before: how many microtasks later. */
  readonly offsets: ReadonlyMap<number, number>;
  readonly faults: readonly string[];
  readonly run: number;
  readonly replayed?: boolean;
  readonly token: string;
  readonly hint: ReplayHint | undefined;
}

export function searchReport(facts: FailureFacts): string {
  const paragraphs = findingParagraphs(facts.findings);
  if (facts.trace === undefined) {
    return [...paragraphs, `Judged over ${count(facts.run, 'run')}.`].join('\n\n');
  }
  const { steps, shrunkFrom, faults } = facts;
  const title = shrunkFrom === undefined ? 'Schedule' : 'Shortest schedule found';
  const from = shrunkFrom === undefined || shrunkFrom === steps ? '' : ` (from ${shrunkFrom})`;
  const injected =
    faults.length === 0 ? 'no faults' : `${count(faults.length, 'fault')} (${faults.join(', ')})`;
  const heading = printable(`${title}: ${count(steps, 'step')}${from}, ${injected}`);
  paragraphs.push([heading, ...table(folded(scheduleRows(facts.trace, facts)), [0, 1])].join('\n'));
  const found = facts.replayed ? 'Replayed.' : `Found on run ${facts.run.toLocaleString('en-US')}.`;
  paragraphs.push(`${found} Replay: ${replayCommand(facts)}`);
  return paragraphs.join('\n\n');
}

function scheduleRows(
  trace: readonly TraceEntry[],
  { steps, offsets, findings }: FailureFacts,
): string[][] {
  const entries = trace.filter((entry) => entry.step <= steps);
  // A call's start is worth a line only if the schedule does not go on to show its end.
  const ended = new Set(entries.filter((entry) => !entry.starts).map((entry) => entry.what));
  const shown = entries.filter((entry) => !entry.starts || !ended.has(entry.what));
  const hasTime = shown.some((entry) => entry.elapsedMs > 0);
  const refused = shown.findIndex(
    ({ what, step }) => step === steps && typeof what !== 'string' && what.status === 'refused',
  );
  const isInstant = !['leak', 'deadlock', 'livelock', 'leftover-timer'].includes(findings[0]!.kind);
  const lines = withRepeatsCounted(shown.slice(0, refused >= 0 ? refused + 1 : undefined), offsets);

  return lines.map(({ entry, text, times, lastMs }, at) => {
    const isFirst = entry.step !== lines[at - 1]?.entry.step;
    const offset = isFirst ? offsets.get(entry.step) : undefined;
    const tick = offset === undefined ? '' : ` (same tick, ${count(offset, 'microtask')} later)`;
    return [
      isFirst && entry.step > 0 ? String(entry.step) : '',
      hasTime && (isFirst || lastMs !== lines[at - 1]?.lastMs) ? duration(lastMs) : '',
      entry.origin.actor?.replace(/^the timer\b.*/, 'timer') ?? 'main',
      `${text}${times > 1 ? `, ${count(times, 'time')}` : ''}${tick}`,
      siteText(entry.origin.site),
      at === lines.length - 1 && (refused >= 0 || isInstant) ? '<- here' : '',
    ];
  });
}

interface Line {
  readonly entry: TraceEntry;
  readonly text: string;
  times: number;
  lastMs: number;
}

/** A line that only repeats the one before, or a timer that fires again in its step, is counted. */
function withRepeatsCounted(entries: TraceEntry[], offsets: FailureFacts['offsets']): Line[] {
  const lines: Line[] = [];
  for (const entry of entries) {
    const text = entryText(entry);
    const { actor, site } = entry.origin;
    const isAlike = (line: Line): boolean =>
      line.text === text &&
      line.entry.origin.actor === actor &&
      siteText(line.entry.origin.site) === siteText(site);
    const sameStep = (line: Line): boolean =>
      line.entry.step === entry.step && typeof entry.what === 'string';
    const earlier = lines
      .slice(-REPEAT_REACH)
      .find((line) => (line === lines.at(-1) || sameStep(line)) && isAlike(line));
    if (earlier === undefined || offsets.has(entry.step)) {
      lines.push({ entry, text, times: 1, lastMs: entry.elapsedMs });
    } else {
      earlier.times++;
      earlier.lastMs = entry.elapsedMs;
    }
  }
  return lines;
}

function folded(rows: string[][]): string[][] {
  const hidden = rows.length - FIRST_ROWS - LAST_ROWS;
  return hidden > 1
    ? rows.toSpliced(FIRST_ROWS, hidden, ['', '', '', `… ${count(hidden, 'more line')}`])
    : rows;
}

function duration(elapsedMs: number): string {
  return elapsedMs === 0 || elapsedMs >= 1000 ? `${elapsedMs / 1000}s` : `${elapsedMs}ms`;
}

function replayCommand({ token, hint }: FailureFacts): string {
  const setting = `STUNTRIG_REPLAY=${token}`;
  if (hint === undefined) return setting;
  // The filter is a pattern. A character that a terminal would act on is matched by a dot.
  const pattern = hint.test
    .replaceAll(/[$()*+.?[\\\]^{|}]/g, String.raw`\$&`)
    .replaceAll(/\p{C}/gu, String.raw`[^]`);
  const filter = shellWord(`${pattern.replace(/^-/, '[-]')}$`);
  return `${setting} npx vitest run ${printable(shellWord(shortPath(hint.file)))} -t ${filter}`;
}
