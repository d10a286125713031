/** The report of a failed search: the findings, the schedule that leads to them, how to replay it. */
import type { Finding } from '../core/findings.ts';
import type { Trace } from '../core/ledger/trace.ts';
import { clip, count, printable } from '../support/text.ts';
import { faultOf } from './calls.ts';
import { findingParagraphs } from './findings.ts';
import { replayCommand, type ReplayHint } from './replay-command.ts';
import { type Schedule, scheduleLines } from './schedule.ts';
import { recordRun } from './trace/write.ts';

/** The findings and the schedule share these lines. With the rest, that makes 40. */
const ROOM = 35;
const LEAST_ROWS = 10;
const FAULTS_WIDTH = 80;
const MESSAGE_WIDTH = 120;

export interface FailureFacts extends Schedule {
  /** False when the failure is the whole search's and not one run's. */
  readonly isOneRuns: boolean;
  readonly trace: Trace | undefined;
  readonly shrunkFrom: number | undefined;
  /** The first finding as it was before shrinking. */
  readonly foundAs?: Finding | undefined;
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
  const report = [found, schedule, `${beforeShrinking(facts)}${how} Replay: ${replay}`].join(
    '\n\n',
  );
  recordRun(trace, { findings, summary, report, steps, offsets, token, replay });
  return report;
}

/** Shrinking keeps a message but for its numbers, and those of an assertion may be the point. */
function beforeShrinking({ foundAs, findings }: FailureFacts): string {
  if (foundAs?.kind !== 'assertion') return '';
  const [was, is] = [foundAs, findings[0]!].map(({ message }) => message.split('\n')[0]!);
  return was === is ? '' : `Before shrinking it read: ${clip(printable(was!), MESSAGE_WIDTH)}\n`;
}

/** For a search that kept going: a list of its findings, and then each one's report. */
export function combinedReport(
  verdicts: readonly {
    readonly findings: readonly Finding[];
    readonly failure: { readonly faults: readonly string[]; readonly report: string };
  }[],
): string {
  if (verdicts.length <= 1) return verdicts[0]?.failure.report ?? '';
  const items = verdicts.map(({ findings: [lead], failure }, index) => {
    const what = clip(lead!.message.split('\n')[0]!, MESSAGE_WIDTH);
    const cause = failure.faults.join(', ') || 'no fault';
    return printable(`  ${index + 1}. ${lead!.kind}: ${what} (${cause})`);
  });
  const reports = verdicts.map(({ failure }, index) => `--- ${index + 1} ---\n${failure.report}`);
  return [`${verdicts.length} distinct findings:\n${items.join('\n')}`, ...reports].join('\n\n');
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
