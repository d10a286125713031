/** The side panel's parts: the findings, and one event or line of evidence with its source. */
import type { TraceEvidence, TraceFile, TraceSite } from '../../report/trace/format.ts';
import { count, duration } from '../../support/text.ts';
import { button, type DomChild, hueOf, lines, make } from './dom.ts';

const SHOWN_LIVE_HANDLES = 12;
const TAB = '  ';

export function findingsPanel(
  trace: TraceFile,
  onPick: (evidence: TraceEvidence) => void,
): HTMLElement {
  const findings = trace.findings.map(({ kind, message, evidence }, at) => {
    // The page's heading is the first line of the first finding.
    const rest = at === 0 ? message.split(/\r?\n/).slice(1).join('\n').trim() : message;
    return make(
      'div',
      'finding',
      at > 0 && make('span', 'tag kind', kind),
      rest !== '' && lines('message', rest),
      ...evidence.map((it) => button('evidence', () => onPick(it), ...evidenceCells(trace, it))),
    );
  });
  const title = findings.length > 1 ? count(findings.length, 'finding') : 'Finding';
  const panel = make('section', 'findings', make('h2', '', title), ...findings);
  panel.hidden = findings.every((finding) => !finding.hasChildNodes());
  return panel;
}

function evidenceCells(
  { sites }: TraceFile,
  { role, note, actor, site }: TraceEvidence,
): DomChild[] {
  const where = site === undefined ? undefined : sites[site]!;
  const by = actor === undefined ? '' : `by ${actor.replace(/^the timer set at .*/, 'a timer')}`;
  const what = [where?.name, by].filter(Boolean).join(' ');
  return [
    make('span', 'role', role),
    make('span', 'what', what, note !== undefined && make('span', 'note', note)),
    make('span', 'place', where && `${where.file.replace(/^.*[\\/]/, '')}:${where.line}`),
  ];
}

export function evidenceDetail(trace: TraceFile, { role, note, site }: TraceEvidence): DomChild[] {
  return [
    make('h2', '', role),
    note !== undefined && make('p', 'said', note),
    ...sourceOf(trace, site),
  ];
}

export function eventDetail(
  trace: TraceFile,
  at: number,
  onPick: (at: number) => void,
): DomChild[] {
  const { step, ms, actor, text, site, start, microtasks } = trace.events[at]!;
  const when = ms === undefined ? '' : `, at ${duration(ms)}`;
  const link = (label: string, to: number | undefined): DomChild =>
    to === undefined ? make('span', 'chip', label) : button('chip', () => onPick(to), label);
  const live = trace.handles.filter(
    ({ opened = -1, released = Infinity }) => opened <= at && at < released,
  );
  const more = live.length - SHOWN_LIVE_HANDLES;
  const title = trace.failingStep === undefined ? `Event ${at + 1}` : `Step ${step}${when}`;
  const tick =
    microtasks !== undefined &&
    `In the tick of the step before, ${count(microtasks, 'microtask')} later.`;
  return [
    make('h2', '', title),
    make('p', ['who', hueOf(actor)], trace.actors[actor]),
    make('p', 'said', text),
    tick && make('p', 'note', tick),
    ...sourceOf(trace, site),
    start !== undefined && make('p', 'chips', link('Go to its start', start)),
    live.length > 0 &&
      make(
        'p',
        'chips',
        make('span', 'note', 'Live after this'),
        ...live.slice(-SHOWN_LIVE_HANDLES).map(({ name, opened }) => link(name, opened)),
        more > 0 && make('span', 'note', `and ${count(more, 'other')}`),
      ),
  ];
}

function sourceOf({ sites }: TraceFile, index: number | undefined): DomChild[] {
  if (index === undefined) return [make('p', 'note', 'No line of source was recorded for this.')];
  const site = sites[index]!;
  return [excerpt(site, ''), site.via !== undefined && excerpt(sites[site.via]!, 'from ')];
}

function excerpt({ file, line, name, source }: TraceSite, prefix: string): HTMLElement {
  const caption = make(
    'figcaption',
    '',
    `${prefix}${file}:${line}`,
    name && make('span', 'note', ` ${name}`),
  );
  if (source === undefined) {
    return make(
      'figure',
      'source',
      caption,
      make('p', 'note', 'The trace does not hold this file.'),
    );
  }
  const texts = source.lines.map((text) => text.replaceAll('\t', TAB));
  const indent = Math.min(...texts.map((text) => text.search(/\S/)).filter((it) => it >= 0));
  const rows = texts.map((text, offset) => {
    const number = source.firstLine + offset;
    return make(
      'div',
      ['line', number === line && 'current'],
      make('span', 'number', String(number)),
      make('code', '', text.slice(indent)),
    );
  });
  return make('figure', 'source', caption, ...rows);
}
