import type { Finding } from '../core/findings.ts';
import type { TraceEntry } from '../core/trace.ts';
import { entryText } from './calls.ts';
import { findingParagraphs } from './findings.ts';
import { printable, siteText, table } from './text.ts';

const SHOWN_CALLS = 8;

/** The report of a plain test: its findings, its last calls, and the real sides that it ran on. */
export function rigReport(
  findings: readonly Finding[],
  trace: readonly TraceEntry[],
  sides: readonly string[],
): string {
  const paragraphs = findingParagraphs(findings);
  const rows = trace
    .filter(
      ({ what, starts }) => !starts || (typeof what !== 'string' && what.status === 'pending'),
    )
    .slice(-SHOWN_CALLS)
    .map((entry) => [entry.origin.actor ?? '', entryText(entry), siteText(entry.origin.site)]);
  if (rows.length > 0) paragraphs.push(['Last calls:', ...table(rows)].join('\n'));
  if (sides.length > 0) paragraphs.push(`Ran on: ${printable(sides.join('; '))}`);
  return paragraphs.join('\n\n');
}
