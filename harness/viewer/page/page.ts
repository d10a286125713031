/** The viewer's page: it reads the trace that `stuntrig view` put beside it, and draws it. */
import type { TraceEvidence, TraceFile } from '../../report/trace/format.ts';
import { count, printable } from '../../support/text.ts';
import { Cursor } from './cursor.ts';
import { button, type DomChild, lines, make } from './dom.ts';
import { keyHelp, listenToKeys } from './keys.ts';
import { layOut } from './layout.ts';
import { eventDetail, evidenceDetail, findingsPanel } from './panels.ts';
import { Timeline } from './timeline.ts';

const trace = JSON.parse(document.querySelector('#trace')!.textContent) as TraceFile;
const layout = layOut(trace);
const [finding] = trace.findings;
const headline = finding?.message.split(/\r?\n/)[0] ?? 'A trace';

const status = make('span', 'status');
const command = make('code', 'command', trace.replay);
const search = make('input', 'search');
const detail = make('section', 'detail');
const cursor = new Cursor(trace, showEvent, say);
const timeline = new Timeline(trace, layout, (at) => cursor.moveTo(at));

function say(news: string): void {
  status.textContent = news;
}

function show(children: DomChild[]): void {
  // The button that led here is about to go, and the focus must not go with it.
  if (detail.contains(document.activeElement)) timeline.element.focus();
  detail.replaceChildren(make('div', '', ...children));
}

function showEvent(at: number): void {
  timeline.select(at);
  show(eventDetail(trace, at, (to) => cursor.moveTo(to)));
}

function showEvidence(evidence: TraceEvidence): void {
  if (evidence.event === undefined) show(evidenceDetail(trace, evidence));
  else cursor.moveTo(evidence.event);
}

/** Copies just what the page shows, so that a trace cannot slip anything else into a terminal. */
async function copyCommand(): Promise<void> {
  if (trace.replay === undefined) return say('This trace has no replay command');
  try {
    await navigator.clipboard.writeText(command.textContent);
    say('Copied');
  } catch {
    getSelection()?.selectAllChildren(command);
    say('The browser refused. The command is selected for you to copy.');
  }
}

function extent(): string {
  const { events, handles, words, omitted } = trace;
  const [undrawn, unmarked] = [
    handles.length - layout.columnOf.size,
    words.length - layout.words.length,
  ];
  const notes = [
    count(events.length, 'event'),
    omitted > 0 && `${count(omitted, 'earlier one')} left out`,
    undrawn > 0 && `${count(undrawn, 'handle')} without a bar`,
    unmarked > 0 && `${count(unmarked, 'word')} without a column`,
  ];
  return notes.filter(Boolean).join(', ');
}

function header(): HTMLElement {
  const kinds = [...new Set(trace.findings.map(({ kind }) => kind))];
  return make(
    'header',
    '',
    make('h1', '', ...kinds.map((kind) => make('span', 'tag kind', kind)), headline),
    make(
      'p',
      'about',
      trace.test !== undefined && make('strong', '', trace.test),
      `${trace.summary} · ${extent()}`,
    ),
    trace.replay !== undefined &&
      make(
        'div',
        'replay',
        command,
        button('copy', () => void copyCommand(), 'Copy replay command'),
      ),
  );
}

function toolbar(): HTMLElement {
  const { events, handles, words, failingEvent } = trace;
  const key = (look: string, meaning: string): HTMLElement =>
    make('span', 'key', make('span', look), meaning);
  return make(
    'div',
    'toolbar',
    search,
    failingEvent !== undefined && button('', () => cursor.toFailure(), 'Failure'),
    events.some(({ fault }) => fault !== undefined) &&
      button('', () => cursor.toFault(1), 'Next fault'),
    status,
    handles.length > 0 && key('sample handle', 'handle is live'),
    layout.calls.length > 0 && key('sample call', 'call is pending'),
    words.length > 0 && key('mark word load', 'load'),
    words.length > 0 && key('mark word store', 'store'),
  );
}

function sidePanel(): HTMLElement {
  const keys = make('details', '', make('summary', '', 'Keys'), keyHelp());
  keys.open = true;
  const report = make(
    'details',
    '',
    make('summary', '', 'Text report'),
    lines('report', trace.report),
  );
  return make('aside', '', findingsPanel(trace, showEvidence), detail, keys, report);
}

document.title = printable([finding?.kind, trace.test ?? headline].filter(Boolean).join(': '));
status.role = 'status';
search.placeholder = search.ariaLabel = 'Find text or a step';
const isEmpty = trace.events.length === 0;
timeline.element.hidden = isEmpty;
const nothing = isEmpty && make('p', 'empty', 'This failure has no events to show.');
document.body.append(header(), make('main', '', toolbar(), timeline.element, nothing), sidePanel());
timeline.start();
listenToKeys({ cursor, timeline, search, copy: () => void copyCommand() });
if (trace.failingEvent === undefined && finding?.evidence[0]) showEvidence(finding.evidence[0]);
else cursor.toFailure();
timeline.element.focus();
