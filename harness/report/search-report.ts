/** The report of a failed search: the findings, the schedule that leads to them, how to replay it. */
import type { Trace } from '../core/trace.ts';
import { faultOf } from './calls.ts';
import { findingParagraphs } from './findings.ts';
import { replayCommand, type ReplayHint } from './replay-command.ts';
import { type Schedule, scheduleLines } from './schedule.ts';
import { clip, count, printable } from './text.ts';
import { recordRun } from './trace/write.ts';

/** The findings and the schedule share these lines. With the rest, that makes 40. */
const ROOM = 35;
const LEAST_ROWS = 10;
const FAULTS_WIDTH = 80;

export interface FailureFacts extends Schedule {
  /** False when the failure is the whole search's and not one run's. */
  readonly isOneRuns: boolean;
  readonly trace: Trace | undefined;
  readonly shrunkFrom: number | undefined;
  readonly faults: readonly string[];
  readonly run: number;
  readonly replayed?: boolean;
  readonly token: string;
  readonly hint: ReplayHint | undefined;
}

/** Gives the text, and keeps the run for whoever asks for the trace of these findings. */
export function searchReport(facts: FailureFacts): string {
  const { findings, trace, steps, offsets, token } = facts;
  const found = findingParagraphs(findings).join('\n\n');
  if (!facts.isOneRuns) {
    const summary = `Judged over ${count(facts.run, 'run')}`;
    const report = `${found}\n\n${summary}.`;
    recordRun(undefined, { findings, summary, report });
    return report;
  }
  const summary = heading(facts);
  const room = Math.max(LEAST_ROWS, ROOM - found.split('\n').length);
  const schedule = [summary, ...scheduleLines(trace?.entries ?? [], facts, room)].join('\n');
  const how = facts.replayed ? 'Replayed.' : `Found on run ${facts.run.toLocaleString('en-US')}.`;
  const replay = replayCommand({ STUNTRIG_REPLAY: token }, facts.hint);
  const report = [found, schedule, `${how} Replay: ${replay}`].join('\n\n');
  recordRun(trace, { findings, summary, report, steps, offsets, token, replay });
  return report;
}

function heading({ steps, shrunkFrom, faults, trace }: FailureFacts): string {
  const title = shrunkFrom === undefined ? 'Schedule' : 'Shortest schedule found';
  const from = shrunkFrom === undefined || shrunkFrom === steps ? '' : ` (from ${shrunkFrom})`;
  const fired = trace?.entries.filter((entry) => entry.step <= steps && faultOf(entry)).length ?? 0;
  let injected = fired === 0 ? 'no faults' : `${count(fired, 'fault')} of the test's own`;
  if (faults.length > 0) {
    injected = `${count(faults.length, 'fault')} (${clip(faults.join(', '), FAULTS_WIDTH)})`;
  }
  return printable(`${title}: ${count(steps, 'step')}${from}, ${injected}`);
}
