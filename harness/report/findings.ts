import { stripVTControlCharacters } from 'node:util';
import { type Finding, kindsOf, type Origin } from '../core/findings.ts';
import { siteText } from '../support/call-site.ts';
import { clip, count, printable, table } from '../support/text.ts';

const SHOWN_FINDINGS = 4;
/** Past this many lines, a further finding gets only its first. */
const FULL_LINES = 18;
const MESSAGE_LINES = 8;
const MESSAGE_WIDTH = 400;

/** The findings as paragraphs, the first one first. Repeats from one line are counted, not listed. */
export function findingParagraphs(findings: readonly Finding[]): string[] {
  // Code that has thrown seldom cleans up, so its leaks are seldom the point.
  const thrown = findings.findIndex(({ kind }) => kind === 'assertion');
  const leaks = new Set(
    findings.filter(({ kind }, at) => kind === 'leak' && thrown >= 0 && at > thrown),
  );
  const [leak] = leaks;
  const paragraphs = paragraphsOf(findings.filter((finding) => !leaks.has(finding)));
  if (leak === undefined) return paragraphs;
  const more = leaks.size > 1 ? ` (and ${count(leaks.size - 1, 'more leak')})` : '';
  return [...paragraphs, printable(`leak: ${leak.message}${more}, perhaps because of the throw`)];
}

function paragraphsOf(findings: readonly Finding[]): string[] {
  const groups = new Map<string, Finding[]>();
  for (const finding of findings) {
    const key = `${placeOf(finding)}\n${finding.message.replaceAll(/#\d+/g, '')}`;
    const group = groups.get(key);
    if (group) group.push(finding);
    else groups.set(key, [finding]);
  }
  // However many there are of one kind, each kind gets a paragraph.
  const all = [...groups.values()];
  const firsts = kindsOf(findings).map((kind) => all.find(([it]) => it!.kind === kind));
  // Next come the lines of code that no paragraph has named yet.
  const byPlace = new Map(all.toReversed().map((group) => [placeOf(group[0]!), group]));
  const isNew = (group: Finding[]): number => Number(byPlace.get(placeOf(group[0]!)) === group);
  const others = all.filter((it) => !firsts.includes(it)).toSorted((a, b) => isNew(b) - isNew(a));
  const hidden = others.slice(Math.max(0, SHOWN_FINDINGS - firsts.length));
  const hiddenGroups = new Set(hidden);
  const paragraphs: string[] = [];
  for (const group of all.filter((it) => !hiddenGroups.has(it))) {
    const full = describe(group);
    const height = [...paragraphs, ...full].join('\n\n').split('\n').length;
    const fits = paragraphs.length === 0 || height <= FULL_LINES;
    paragraphs.push(...(fits ? full : [full[0]!.split('\n')[0]!]));
  }
  if (hidden.length > 0) paragraphs.push(`And ${count(hidden.flat().length, 'more finding')}.`);
  return paragraphs;
}

function placeOf({ kind, evidence }: Finding): string {
  return [kind, ...evidence.map(({ origin }) => siteText(origin.site))].join('\n');
}

function describe([finding, ...repeats]: Finding[]): string[] {
  const { kind, message, evidence } = finding!;
  const lines = stripVTControlCharacters(message).trimEnd().split(/\r?\n/);
  const shown = lines.slice(0, MESSAGE_LINES).map((line) => clip(printable(line), MESSAGE_WIDTH));
  if (lines.length > MESSAGE_LINES) shown.push('…');
  const more = repeats.length > 0 ? ` (and ${repeats.length} more like it)` : '';
  const headline = `${printable(kind)}: ${shown.join('\n  ')}${more}`;
  const rows = evidence.map(({ role, origin, note = '' }) =>
    origin.site || origin.actor ? [role, ...originCells(origin), note] : [role, note],
  );
  return rows.length > 0 ? [headline, table(rows).join('\n')] : [headline];
}

/** The cells that say where and who. */
function originCells({ site, actor }: Origin): string[] {
  const vias = [site?.via, site?.via?.via].map((via) => via && `from ${siteText(via)}`);
  const by = actor === undefined ? '' : `by ${actor}`;
  return [siteText(site), site?.name ?? '', [by, ...vias].filter(Boolean).join(', ')];
}
