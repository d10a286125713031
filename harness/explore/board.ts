/** Everything that is waiting for its turn, timers aside, and which task each belongs to. */
import type { EventSource, Point, Probe } from '../core/driver.ts';
import type { SideEvent } from '../core/side.ts';
import { hashText, mixWide } from '../core/hash.ts';
import { Offer, type OfferKind } from './offer.ts';
import { Task } from './task.ts';

const IMMEDIATE_ORDER = { scope: 'the order of immediates', part: undefined, write: true };

/** One actor inside a fake. */
interface Lane {
  readonly task: Task;
  offer: Offer | undefined;
  event: SideEvent;
  fired: number;
  seenAt: number;
}

export class Board {
  /** In the order in which they arrived, which is what a token's choices index. */
  readonly ready: Offer[] = [];
  /** How many of them cannot be the second of a same-tick pair. */
  unpairable = 0;
  readonly main = new Task(1, undefined, false);
  /** The step being run, and its position in the run. */
  current: Offer;
  position = 0;
  lastNonTimerAt = 0;

  readonly #tracks: boolean;
  /** The tasks that were released in this tick and have nothing pending yet. */
  #free: Task | undefined;
  #alsoFree: Task | undefined;
  #caused = 0;
  /** The first start of each group of actors that has yet to join. */
  readonly #starts: { readonly point: Point; readonly offer: Offer; readonly starter: Task }[] = [];
  /** Node runs immediates in order, so only the first is on offer. */
  readonly #immediates: Offer[] = [];
  #sources: { readonly source: EventSource; lanes: Map<string, Lane> | undefined }[] | undefined;
  #refreshes = 0;

  constructor(tracks: boolean, setup: () => void) {
    this.#tracks = tracks;
    this.current = new Offer('setup', '', this.main, setup);
  }

  /** What is created from now on was caused by this step. */
  begin(offer: Offer, position: number, sameTick: boolean): void {
    this.current = offer;
    this.position = position;
    if (offer.kind !== 'timer') this.lastNonTimerAt = position;
    this.#caused = 0;
    offer.task.steps++;
    if (sameTick && this.#free) {
      this.#alsoFree = offer.task;
    } else {
      this.#free = offer.task;
      this.#alsoFree = undefined;
    }
  }

  /** How many steps the other tasks have taken. */
  foreignSteps(task: Task): number {
    return this.position - task.steps;
  }

  /** An identity for the next thing that the current step causes. */
  nextId(): number {
    return this.#tracks ? mixWide(this.current.id, ++this.#caused) : 0;
  }

  /** Makes an offer that the current step causes, without putting it on the board. */
  make(kind: OfferKind, name: string, run: () => void, task = this.#claimTask()): Offer {
    const offer = new Offer(kind, name, task, run);
    if (this.#tracks) {
      offer.id = this.nextId();
      offer.causes = [this.position];
    }
    return offer;
  }

  #claimTask(): Task {
    const task = this.#free ?? this.current.task.child(false);
    this.#free = this.#alsoFree;
    this.#alsoFree = undefined;
    return task;
  }

  addPoint(point: Point): void {
    const { kind, name } = point;
    const first = point.joins && this.#takeStart(point.joins.firstStart);
    const task = kind === 'start' ? this.current.task.child(true) : first?.starter;
    const offer = this.make(kind, name, point.run, task);
    offer.location = point.location;
    offer.probe = point.probe;
    if (point.leads) this.#starts.push({ point, offer, starter: this.current.task });
    if (first && this.#tracks) {
      // It is the same step whichever actor finishes last.
      offer.id = mixWide(first.offer.id, 0);
      offer.causes = point.joins.finishes;
    }
    this.add(offer);
  }

  #takeStart(point: Point): { readonly offer: Offer; readonly starter: Task } {
    const at = this.#starts.findLastIndex((start) => start.point === point);
    const start = this.#starts[at]!;
    this.#starts[at] = this.#starts.at(-1)!;
    this.#starts.pop();
    return start;
  }

  add(offer: Offer): void {
    this.ready.push(offer);
    if (!offer.canPair) this.unpairable++;
  }

  remove(offer: Offer): void {
    const { ready } = this;
    const at = ready.indexOf(offer);
    if (at >= 0) {
      for (let next = at + 1; next < ready.length; next++) ready[next - 1] = ready[next]!;
      ready.pop();
      if (!offer.canPair) this.unpairable--;
    }
    if (offer.kind !== 'immediate' || !this.#immediates.includes(offer)) return;
    this.#immediates.splice(this.#immediates.indexOf(offer), 1);
    if (at < 0 || this.#immediates.length === 0) return;
    const head = this.#immediates[0]!;
    if (this.#tracks) head.causes = [this.position, ...(head.causes as number[])];
    this.add(head);
  }

  addImmediate(run: () => void, probe: Probe): Offer {
    const offer = this.make('immediate', '', run);
    offer.probe = probe;
    // Two steps that each queue one decide their order.
    if (this.#tracks) (this.current.accesses ??= []).push(IMMEDIATE_ORDER);
    if (this.#immediates.push(offer) === 1) this.add(offer);
    return offer;
  }

  addSource(source: EventSource): void {
    (this.#sources ??= []).push({ source, lanes: undefined });
  }

  /** Brings the board into line with what the fakes offer now. */
  refreshEvents(): void {
    if (this.#sources === undefined) return;
    const now = ++this.#refreshes;
    for (const entry of this.#sources) {
      const { source } = entry;
      const events = source.events();
      if (events.length === 0 && entry.lanes === undefined) continue;
      const lanes = (entry.lanes ??= new Map<string, Lane>());
      for (const event of events) {
        const lane = this.#laneFor(source, lanes, event);
        if (lane.seenAt === now) continue;
        lane.seenAt = now;
        lane.event = event;
        lane.offer ??= this.#offerEvent(source, lane);
      }
      for (const lane of lanes.values()) {
        if (lane.seenAt === now || lane.offer === undefined) continue;
        this.remove(lane.offer);
        lane.offer = undefined;
      }
    }
  }

  #laneFor(source: EventSource, lanes: Map<string, Lane>, event: SideEvent): Lane {
    let lane = lanes.get(event.actor);
    if (lane === undefined) {
      const task = new Task(hashText(event.actor, hashText(source.name)), undefined, false);
      lanes.set(event.actor, (lane = { task, event, offer: undefined, fired: 0, seenAt: 0 }));
    }
    return lane;
  }

  #offerEvent(source: EventSource, lane: Lane): Offer {
    const fire = (): void => {
      lane.offer = undefined;
      lane.fired++;
      source.fire(lane.event);
    };
    const offer = this.make('event', lane.event.actor, fire, lane.task);
    offer.location = source.name;
    if (this.#tracks) offer.id = mixWide(lane.task.key, lane.fired);
    this.add(offer);
    return offer;
  }
}
