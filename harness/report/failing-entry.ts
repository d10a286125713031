/** Ties a finding to the entries of its run's trace. */
import { type Finding, type Origin, UNKNOWN_ORIGIN } from '../core/findings.ts';
import type { TraceEntry } from '../core/ledger/trace.ts';

/** Found when the run ends, and about nothing that it did. */
const ABOUT_NO_ENTRY = new Set(['unfired', 'no-choice', 'incomplete', 'cleanup', 'leftover-timer']);
const HANGS = new Set(['deadlock', 'livelock']);

export function isHang({ kind }: Finding): boolean {
  return HANGS.has(kind);
}

/** Whether the entry is the call that a line of evidence speaks of: they share one origin. */
export function isFrom(entry: TraceEntry, origin: Origin): boolean {
  return entry.origin === origin && origin !== UNKNOWN_ORIGIN;
}

/**
 * The index of the entry to point at: the offending call, for a leak the call that left the handle
 * live, and otherwise the last thing that happened up to `lastStep`.
 */
export function failingEntry(
  entries: readonly TraceEntry[],
  finding: Finding,
  lastStep: number,
): number | undefined {
  if (ABOUT_NO_ENTRY.has(finding.kind)) return undefined;
  const origin = isHang(finding) ? undefined : finding.evidence.at(-1)?.origin;
  const isOffender = (entry: TraceEntry): boolean => origin !== undefined && isFrom(entry, origin);
  let at: number;
  if (finding.kind === 'leak') {
    at = entries.findLastIndex(isOffender);
  } else {
    at = entries.findLastIndex((entry) => entry.step === finding.step && isOffender(entry));
    if (at < 0) at = entries.findLastIndex((entry) => entry.step <= lastStep);
  }
  return at < 0 ? undefined : at;
}
