import type { Finding } from '../core/findings.ts';
import type { Trace } from '../core/ledger/trace.ts';
import { siteText, tellingSite } from '../support/call-site.ts';
import { printable, table } from '../support/text.ts';
import { entryText } from './calls.ts';
import { findingParagraphs } from './findings.ts';
import { recordRun } from './trace/write.ts';

const SHOWN_CALLS = 8;

/**
 * The report of a plain test: its findings, its last calls, and the real sides that it ran on.
 * It keeps the run for whoever asks for the trace of these findings.
 */
export function rigReport(
  findings: readonly Finding[],
  trace: Trace | undefined,
  sides: readonly string[],
): string {
  const paragraphs = findingParagraphs(findings);
  const rows = (trace?.entries ?? [])
    .filter(
      ({ what, starts }) => !starts || (typeof what !== 'string' && what.status === 'pending'),
    )
    .slice(-SHOWN_CALLS)
    .map((entry) => [
      entry.origin.actor ?? '',
      entryText(entry),
      siteText(tellingSite(entry.origin.site)),
    ]);
  if (rows.length > 0) paragraphs.push(['Last calls:', ...table(rows)].join('\n'));
  const ranOn = sides.length > 0 ? `Ran on: ${printable(sides.join('; '))}` : undefined;
  const report = [...paragraphs, ...(ranOn ? [ranOn] : [])].join('\n\n');
  recordRun(trace, { findings, summary: ranOn ?? 'A plain test', report });
  return report;
}
