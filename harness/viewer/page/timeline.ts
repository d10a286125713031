/** The scrolling list of events. Only the rows in sight exist, so its length costs nothing. */
import type { TraceFile } from '../../report/trace/format.ts';
import { make, placed } from './dom.ts';
import { Drawing, ROW_PX } from './drawing.ts';
import type { Layout } from './layout.ts';

const SPARE_ROWS = 10;
/** How much of a selected event's text must be in sight. */
const IN_SIGHT_PX = 370;
const LEAST_LANES_PX = 280;

export class Timeline {
  readonly element = make('div', 'timeline');
  readonly #head = make('div', 'head');
  readonly #marginHead = make('div', 'margin');
  readonly #lanesHead = make('div', 'lanes');
  readonly #body = make('div', 'body');
  readonly #margin = make('div', 'margin');
  readonly #lanes = make('div', 'lanes');
  readonly #trace: TraceFile;
  readonly #layout: Layout;
  #drawing!: Drawing;
  #selected = -1;

  constructor(trace: TraceFile, layout: Layout, onPick: (at: number) => void) {
    const { element } = this;
    this.#trace = trace;
    this.#layout = layout;
    element.tabIndex = 0;
    element.role = 'listbox';
    element.ariaLabel = 'Events';
    this.#head.ariaHidden = this.#margin.ariaHidden = 'true';
    this.#head.append(this.#marginHead, this.#lanesHead);
    this.#body.append(this.#margin, this.#lanes);
    element.append(this.#head, placed(this.#body, { height: (trace.events.length + 1) * ROW_PX }));
    element.addEventListener('scroll', () => this.#draw());
    this.#body.addEventListener('mousedown', ({ clientY }) => {
      const at = Math.floor((clientY - this.#body.getBoundingClientRect().top) / ROW_PX);
      if (at >= trace.events.length) return;
      element.focus();
      onPick(at);
    });
  }

  /** Call it once the element is in the document. */
  start(): void {
    this.#fit();
    new ResizeObserver(() => this.#fit()).observe(this.element);
  }

  get rowsInSight(): number {
    return Math.max(1, Math.floor((this.element.clientHeight - this.#head.offsetHeight) / ROW_PX));
  }

  select(at: number): void {
    const { element, rowsInSight } = this;
    const isJump = Math.abs(at - this.#selected) > 1;
    this.#selected = at;
    const [most, least] = [at * ROW_PX, (at + 1 - rowsInSight) * ROW_PX];
    if (element.scrollTop > most || element.scrollTop < least) {
      // What led to an event matters more than what follows it.
      const nearest = Math.min(Math.max(element.scrollTop, least), most);
      element.scrollTop = isJump ? most - Math.floor(0.7 * rowsInSight) * ROW_PX : nearest;
    }
    const x = this.#drawing.laneX(this.#trace.events[at]!.actor);
    const leftmost = x + IN_SIGHT_PX + this.#drawing.marginPx - element.clientWidth;
    const rightmost = x - ROW_PX + (this.#isMarginPinned ? 0 : this.#drawing.marginPx);
    element.scrollLeft = Math.min(Math.max(element.scrollLeft, leftmost), rightmost);
    this.#draw();
    element.setAttribute('aria-activedescendant', `event-${at}`);
  }

  /** In a narrow window, a wide margin scrolls away with the rest. */
  get #isMarginPinned(): boolean {
    return this.element.clientWidth - this.#drawing.marginPx >= LEAST_LANES_PX;
  }

  #fit(): void {
    const drawing = new Drawing(this.#trace, this.#layout, this.element.clientWidth);
    this.#drawing = drawing;
    this.element.classList.toggle('pinned', this.#isMarginPinned);
    placed(this.#head, { height: drawing.headingsPx });
    this.element.style.setProperty('--margin-width', `${drawing.marginPx}px`);
    this.element.style.setProperty('--lanes-width', `${drawing.lanesPx}px`);
    this.#lanesHead.replaceChildren(...drawing.laneHeadings());
    this.#draw();
  }

  #draw(): void {
    const top = Math.floor(this.element.scrollTop / ROW_PX);
    const bottom = top + this.rowsInSight;
    const range = {
      first: Math.max(0, top - SPARE_ROWS),
      end: Math.min(this.#trace.events.length, bottom + SPARE_ROWS),
    };
    const selected = this.#selected;
    const row = selected >= top && selected <= bottom ? selected : top;
    const inSight = { first: top, end: bottom + 1 };
    this.#marginHead.replaceChildren(...this.#drawing.marginHeadings(row, inSight));
    this.#margin.replaceChildren(...this.#drawing.margin(range, selected));
    this.#lanes.replaceChildren(...this.#drawing.lanes(range, selected));
  }
}
