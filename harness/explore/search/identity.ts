/** When two findings, of different runs, are the same bug. */
import type { Finding } from '../../core/findings.ts';
import { isHang } from '../../report/failing-entry.ts';
import { siteText } from '../../support/call-site.ts';
import type { Run } from '../run/run.ts';

/** What any run knows of it: its kind, and its message without the numbers, which vary. */
export function shapeOf(finding: Finding): string {
  if (isHang(finding)) return finding.kind;
  return `${finding.kind}: ${finding.message.replaceAll(/-?\b\d[\d.,]*|\d+/g, '0')}`;
}

/** The lines that it is about, which only a detailed run knows. */
export function placesOf(finding: Finding): string[] {
  const evidence = finding.evidence.filter(
    ({ role }) => role !== 'hint' && !role.startsWith('live: '),
  );
  return [...new Set(evidence.map(({ origin }) => siteText(origin.site)))].toSorted();
}

/** For findings of detailed runs. A hang stays the same when fewer actors take part in it. */
export function isSameBug(simpler: Finding, other: Finding): boolean {
  if (shapeOf(simpler) !== shapeOf(other)) return false;
  const [few, many] = [placesOf(simpler), placesOf(other)];
  return (
    few.every((place) => many.includes(place)) && (isHang(other) || few.length === many.length)
  );
}

/** What a simpler run must keep, to show the same bug. */
export class Bug {
  readonly key: string;
  readonly hasShape: (finding: Finding) => boolean;
  readonly is: (finding: Finding) => boolean;
  readonly #faults: readonly string[];

  /** The finding must be of a detailed run. */
  constructor(found: Finding, { faults, causes }: Run) {
    const shape = shapeOf(found);
    this.key = JSON.stringify([shape, placesOf(found), causes.toSorted()]);
    this.hasShape = (finding) => shapeOf(finding) === shape;
    this.is = (finding) => isSameBug(finding, found);
    this.#faults = faults;
  }

  hasFaultsOf(run: Run): boolean {
    return run.faults.every((fault) => this.#faults.includes(fault));
  }
}
