/** Which event is selected, and the ways to move from it. */
import type { TraceEvent, TraceFile } from '../../report/trace/format.ts';
import { printable } from '../../support/text.ts';

export type Direction = 1 | -1;

export class Cursor {
  at = 0;
  readonly #trace: TraceFile;
  readonly #onMove: (at: number) => void;
  readonly #say: (news: string) => void;

  constructor(trace: TraceFile, onMove: (at: number) => void, say: (news: string) => void) {
    this.#trace = trace;
    this.#onMove = onMove;
    this.#say = say;
  }

  moveTo(at: number): void {
    const { length } = this.#trace.events;
    if (length === 0) return;
    this.at = Math.min(Math.max(at, 0), length - 1);
    this.#say('');
    this.#onMove(this.at);
  }

  toFailure(): void {
    this.moveTo(this.#trace.failingEvent ?? Infinity);
  }

  toSameActor(direction: Direction): void {
    this.#seek(direction, 'No other event by this actor', (it, from) => it.actor === from.actor);
  }

  toFault(direction: Direction): void {
    this.#seek(direction, 'No other fault', ({ fault }) => fault !== undefined);
  }

  /** From an event that has none, any word will do; and so for handles. */
  toSameWord(direction: Direction): void {
    this.#seek(
      direction,
      'No other access',
      (it, from) => it.word !== undefined && it.word === (from.word ?? it.word),
    );
  }

  toSameHandle(direction: Direction): void {
    this.#seek(direction, 'No other call on this handle', ({ handles = [] }, from) =>
      handles.some((handle) => handle === (from.handles?.at(-1) ?? handle)),
    );
  }

  /** A number is a step to go to. Anything else is sought in each event's actor, text and line. */
  find(query: string, direction: Direction): void {
    const { actors, sites, events, failingStep } = this.#trace;
    const wanted = query.trim().toLowerCase();
    if (wanted === '') return;
    if (/^\d[\d,]*$/.test(wanted)) {
      const number = Number(wanted.replaceAll(',', ''));
      const at =
        failingStep === undefined ? number - 1 : events.findIndex(({ step }) => step >= number);
      if (events[at]) return this.moveTo(at);
    }
    this.#seek(direction, 'No other match', ({ actor, text, site }) => {
      const place = site === undefined ? '' : `${sites[site]!.file}:${sites[site]!.line}`;
      return printable(`${actors[actor]!} ${text} ${place}`).toLowerCase().includes(wanted);
    });
  }

  /** Goes round the end. */
  #seek(
    direction: Direction,
    none: string,
    matches: (event: TraceEvent, from: TraceEvent) => boolean,
  ): void {
    const { events } = this.#trace;
    for (let distance = 1; distance < events.length; distance++) {
      const at = (this.at + direction * distance + events.length) % events.length;
      if (matches(events[at]!, events[this.at]!)) return this.moveTo(at);
    }
    this.#say(none);
  }
}
