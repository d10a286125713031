/** Draws the headings, and any range of rows, of the timeline. */
import type { TraceEvent, TraceFile } from '../../report/trace/format.ts';
import { count, duration, printable } from '../../support/text.ts';
import { hueOf, make, placed } from './dom.ts';
import type { Layout, RowSpan } from './layout.ts';

export const ROW_PX = 26;
const STEP_PX = 56;
const TIME_PX = 64;
const COLUMN_PX = 16;
const GAP_PX = 14;
const LANE_PX = { least: 22, named: 72, most: 190 };
/** So few lanes keep their level headings, even if the window must then scroll. */
const FEW_LANES = 5;
/** Room for the last lane's text. */
const LABEL_PX = 370;
const LANE_INSET_PX = 18;
const HEADINGS_PX = { least: 36, most: 136 };
const CHARACTER_PX = 7.5;

/** Rows `first` up to, but without, `end`. */
export interface RowRange {
  readonly first: number;
  readonly end: number;
}

export class Drawing {
  /** The part that stays put: steps, time, handles and words. */
  readonly marginPx: number;
  readonly lanesPx: number;
  readonly #trace: TraceFile;
  readonly #layout: Layout;
  readonly #hasTime: boolean;
  readonly #columnsLeft: number;
  readonly #wordsLeft: number;
  readonly #lanePx: number;

  constructor(trace: TraceFile, layout: Layout, widthPx: number) {
    const { columns, words, lanes } = layout;
    const groupPx = (size: number): number => (size > 0 ? size * COLUMN_PX + GAP_PX : 0);
    this.#trace = trace;
    this.#layout = layout;
    this.#hasTime = trace.events.some(({ ms }) => ms);
    this.#columnsLeft = STEP_PX + (this.#hasTime ? TIME_PX : 0) + GAP_PX;
    this.#wordsLeft = this.#columnsLeft + groupPx(columns.length);
    this.marginPx = this.#wordsLeft + groupPx(words.length);
    const gaps = Math.max(lanes.length - 1, 1);
    const fitPx = Math.floor((widthPx - this.marginPx - LABEL_PX - LANE_INSET_PX) / gaps);
    const leastPx = lanes.length > FEW_LANES ? LANE_PX.least : LANE_PX.named;
    this.#lanePx = Math.min(Math.max(fitPx, leastPx), LANE_PX.most);
    this.lanesPx = LANE_INSET_PX + gaps * this.#lanePx + LABEL_PX;
  }

  /** Enough for the longest heading that stands on end, within reason. */
  get headingsPx(): number {
    const { handles, words, actors } = this.#trace;
    const names = [
      ...handles.map(({ name }) => name),
      ...words,
      ...(this.#isCrowded ? actors : []),
    ];
    const longest = names.reduce((most, { length }) => Math.max(most, length), 0);
    return Math.min(Math.max(longest * CHARACTER_PX + GAP_PX, HEADINGS_PX.least), HEADINGS_PX.most);
  }

  get #isCrowded(): boolean {
    return this.#lanePx < LANE_PX.named;
  }

  laneX(actor: number): number {
    return LANE_INSET_PX + this.#layout.laneOf.get(actor)! * this.#lanePx;
  }

  #columnX(column: number): number {
    return this.#columnsLeft + (column + 0.5) * COLUMN_PX;
  }

  #wordX(column: number): number {
    return this.#wordsLeft + (column + 0.5) * COLUMN_PX;
  }

  /** A column that handles share is headed by the one that it holds at `row`, or else in sight. */
  marginHeadings(row: number, inSight: RowRange): HTMLElement[] {
    const { columns, words, blamed } = this.#layout;
    const unit = this.#trace.failingStep === undefined ? 'event' : 'step';
    return [
      placed(make('div', 'heading number', unit), { left: 0, width: STEP_PX }),
      placed(make('div', 'heading number', this.#hasTime && 'time'), {
        left: STEP_PX,
        width: TIME_PX,
      }),
      ...columns.flatMap((spans, column) => {
        const shown = spans.length > 1 ? spans.filter(reaches(inSight)) : spans;
        const index = (shown.find(({ to }) => to >= row) ?? shown.at(-1))?.index;
        if (index === undefined) return [];
        const look = blamed.has(index) ? 'blamed' : 'handle';
        return heading(`upright ${look}`, this.#trace.handles[index]!.name, this.#columnX(column));
      }),
      ...words.map((word, at) =>
        heading('upright word', this.#trace.words[word]!, this.#wordX(at)),
      ),
    ];
  }

  laneHeadings(): HTMLElement[] {
    return this.#layout.lanes.map((actors, lane) => {
      const actor = actors[0]!;
      const name = actors.length > 1 ? count(actors.length, 'other') : this.#trace.actors[actor]!;
      const look = `actor ${hueOf(actor)} ${this.#isCrowded ? 'upright' : 'level'}`;
      const element = heading(look, shortActor(name), this.laneX(actor));
      const isLast = lane === this.#layout.lanes.length - 1;
      if (!this.#isCrowded) element.style.maxWidth = `${isLast ? LABEL_PX : this.#lanePx - 6}px`;
      return element;
    });
  }

  margin(range: RowRange, selected: number): HTMLElement[] {
    const { columns, words, blamed } = this.#layout;
    const bars = columns.flatMap((spans, column) =>
      spans.filter(reaches(range)).map((span) => {
        const look = blamed.has(span.index) ? 'bar blamed' : 'bar handle';
        const bar = this.#stretch(look, span, range, this.#columnX(column));
        bar.title = printable(this.#trace.handles[span.index]!.name);
        bar.dataset['handle'] = String(span.index);
        return bar;
      }),
    );
    const rules = words.map((_, column) => rule('word', this.#wordX(column), range));
    return [
      ...rules,
      ...bars,
      ...this.#rows(range, (event, at) => this.#marginRow(event, at, selected)),
    ];
  }

  lanes(range: RowRange, selected: number): HTMLElement[] {
    const { lanes, calls } = this.#layout;
    // However many calls of one actor are pending all through the range, one line shows them.
    const shown = new Map(
      calls
        .filter(reaches(range))
        .map((span) => [
          [
            this.laneX(span.index),
            Math.max(span.from, range.first - 1),
            Math.min(span.to, range.end),
          ].join(),
          span,
        ]),
    );
    const decoration = [
      ...lanes.map(([actor]) => rule(hueOf(actor!), this.laneX(actor!), range)),
      ...[...shown.values()].map((span) =>
        this.#stretch(`call ${hueOf(span.index)}`, span, range, this.laneX(span.index)),
      ),
    ];
    for (const element of decoration) element.ariaHidden = 'true';
    return [...decoration, ...this.#rows(range, (event, at) => this.#laneRow(event, at, selected))];
  }

  #rows(
    { first, end }: RowRange,
    draw: (event: TraceEvent, at: number) => HTMLElement,
  ): HTMLElement[] {
    return this.#trace.events.slice(first, end).map((event, offset) => draw(event, first + offset));
  }

  #row(event: TraceEvent, at: number, selected: number): HTMLElement {
    const { failingEvent, failingStep = Infinity } = this.#trace;
    const row = make('div', [
      'row',
      at === selected && 'selected',
      at === failingEvent && 'failing',
      event.fault !== undefined && 'faulted',
      event.step > failingStep && 'after',
      this.#beginsStep(at) && 'begins',
    ]);
    row.dataset['event'] = String(at);
    return placed(row, { top: at * ROW_PX, height: ROW_PX });
  }

  #beginsStep(at: number): boolean {
    const { events, failingStep } = this.#trace;
    return failingStep === undefined || events[at]!.step !== events[at - 1]?.step;
  }

  #marginRow(event: TraceEvent, at: number, selected: number): HTMLElement {
    const { events, failingStep } = this.#trace;
    const { step, ms = 0, handles = [], word = -1, access } = event;
    const row = this.#row(event, at, selected);
    if (this.#beginsStep(at)) {
      const number = String(failingStep === undefined ? at + 1 : step);
      row.append(placed(make('span', 'number', number), { left: 0, width: STEP_PX }));
    }
    if (this.#hasTime && (at === 0 || ms !== (events[at - 1]!.ms ?? 0))) {
      row.append(placed(make('span', 'number', duration(ms)), { left: STEP_PX, width: TIME_PX }));
    }
    for (const handle of handles) {
      const column = this.#layout.columnOf.get(handle);
      if (column === undefined) continue;
      const look = this.#layout.blamed.has(handle) ? 'blamed' : 'handle';
      const mark = make('span', ['mark', look, event.call === 'refused' && 'refused']);
      row.append(placed(mark, { left: this.#columnX(column) }));
    }
    const column = this.#layout.words.indexOf(word);
    if (column >= 0)
      row.append(placed(make('span', ['mark word', access]), { left: this.#wordX(column) }));
    return row;
  }

  #laneRow(event: TraceEvent, at: number, selected: number): HTMLElement {
    const { actors, events, failingEvent, findings } = this.#trace;
    const { actor, text, call, fault, access, microtasks } = event;
    const left = this.laneX(actor);
    const label = make(
      'span',
      ['label', call],
      make('span', this.#isCrowded ? 'who' : 'spoken', `${shortActor(actors[actor]!)} `),
      make('span', 'text', fault === undefined ? text : text.replace(` [fault: ${fault}]`, '')),
      fault !== undefined && make('span', 'tag fault', `fault: ${fault}`),
      access && make('span', 'tag word', access),
      microtasks !== undefined && make('span', 'tag', `same tick +${microtasks}`),
      at === failingEvent && make('span', 'tag kind', findings[0]?.kind ?? 'failure'),
    );
    label.style.maxWidth = `calc(100% - ${left + GAP_PX}px)`;
    const row = this.#row(event, at, selected);
    row.classList.add(hueOf(actor));
    row.append(placed(make('span', ['node', call]), { left }), placed(label, { left }));
    row.id = `event-${at}`;
    row.role = 'option';
    row.ariaSelected = String(at === selected);
    row.ariaPosInSet = String(at + 1);
    row.ariaSetSize = String(events.length);
    return row;
  }

  /** From the middle of its first row to the middle of its last, as far as that is in the range. */
  #stretch(
    look: string,
    { from, to }: RowSpan,
    { first, end }: RowRange,
    left: number,
  ): HTMLElement {
    const top = Math.max(from + 0.5, first) * ROW_PX;
    const bottom = (to >= end ? end + 0.75 : to + 0.5) * ROW_PX;
    const element = make('div', [look, to >= this.#trace.events.length && 'endless']);
    return placed(element, { left, top, height: Math.max(bottom - top, 0) });
  }
}

function shortActor(name: string): string {
  return name.replace(/^the timer set at (.*[\\/])?/, 'timer ');
}

function reaches({ first, end }: RowRange): (span: RowSpan) => boolean {
  return ({ from, to }) => from < end && to >= first;
}

function rule(look: string, left: number, { first, end }: RowRange): HTMLElement {
  return placed(make('div', ['rule', look]), {
    left,
    top: first * ROW_PX,
    height: (end - first) * ROW_PX,
  });
}

function heading(look: string, name: string, left: number): HTMLElement {
  const element = placed(make('div', ['heading', look], name), { left });
  element.title = printable(name);
  return element;
}
