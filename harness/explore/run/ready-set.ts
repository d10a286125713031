/** Everything that is waiting for its turn, timers aside, and which task each belongs to. */
import type { SideEvent } from '../../core/declare/side.ts';
import type { EventSource, Probe, StepRequest } from '../../core/seam/pacer.ts';
import { hashText, mixWide } from '../../support/hash.ts';
import { Immediates } from './immediates.ts';
import { Step, type StepKind } from './step.ts';
import { Task } from './task.ts';

const IMMEDIATE_ORDER = { scope: 'the order of immediates', part: undefined, write: true };

/** One actor inside a fake. */
interface Lane {
  readonly task: Task;
  step: Step | undefined;
  /** Only while it is on offer, since it may keep objects alive. */
  event: SideEvent | undefined;
  fired: number;
  seenAt: number;
}

export class ReadySet {
  /** In the order in which they arrived, which is what a token's choices index. */
  readonly ready: Step[] = [];
  /** How many of them cannot be the second of a same-tick pair. */
  unpairable = 0;
  readonly main = new Task(1);
  /** The step being run, and its position in the run. */
  current: Step;
  position = 0;
  lastNonTimerAt = 0;
  /** Counts the steps that did more than poll. */
  progress = 0;
  /** Made when the first is queued. */
  immediates: Immediates | undefined;

  readonly #tracks: boolean;
  /** The tasks that were released in this tick and have nothing pending yet. */
  #free: Task | undefined;
  #alsoFree: Task | undefined;
  #threads: Map<object, Task> | undefined;
  #caused = 0;
  #created = 0;
  /** The first start of each group of actors that has yet to join. */
  readonly #starts: {
    readonly request: StepRequest;
    readonly step: Step;
    readonly starter: Task;
  }[] = [];
  #sources: { readonly source: EventSource; lanes: Map<string, Lane> | undefined }[] | undefined;
  #refreshes = 0;

  constructor(tracks: boolean, setup: () => void) {
    this.#tracks = tracks;
    this.current = this.create('setup', '', this.main, setup);
  }

  /** What is created from now on was caused by this step. */
  begin(step: Step, position: number, sameTick: boolean): void {
    this.current = step;
    this.position = position;
    if (step.kind !== 'timer') this.lastNonTimerAt = position;
    if (this.immediates?.queue.length) this.immediates.noteStep(step, position);
    this.#caused = 0;
    step.task.steps++;
    if (sameTick && this.#free) {
      this.#alsoFree = step.task;
    } else {
      this.#free = step.task;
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

  /** The serial number of the next step to be made. */
  get nextSerial(): number {
    return this.#created;
  }

  create(kind: StepKind, name: string, task: Task, run: () => void): Step {
    return new Step(this.#created++, kind, name, task, run);
  }

  /** Makes a step that the current one causes. It is not ready until it is added. */
  make(kind: StepKind, name: string, run: () => void, task = this.#claimTask()): Step {
    const step = this.create(kind, name, task, run);
    step.progress = this.progress;
    if (this.#tracks) {
      step.id = this.nextId();
      step.causes = [this.position];
    }
    return step;
  }

  /** A thread needs no guess at its task. A new one takes the current step's if it `ownsStep`. */
  continueThread(thread: object, ownsStep: boolean): void {
    const { task } = this.current;
    this.#free = this.#threads?.get(thread) ?? (ownsStep ? task : task.child(true));
    (this.#threads ??= new Map()).set(thread, this.#free);
  }

  #claimTask(): Task {
    const task = this.#free ?? this.current.task.child(false);
    this.#free = this.#alsoFree;
    this.#alsoFree = undefined;
    return task;
  }

  addRequest(request: StepRequest, run: () => void): Step {
    const { kind, name } = request;
    const first = request.joins && this.#takeStart(request.joins.firstStart);
    const task = kind === 'start' ? this.current.task.child(true) : first?.starter;
    const step = this.make(kind, name, run, task);
    step.location = request.location;
    step.probe = request.probe;
    if (request.leads) this.#starts.push({ request, step, starter: this.current.task });
    if (first && this.#tracks) {
      // It is the same step whichever actor finishes last.
      step.id = mixWide(first.step.id, 0);
      step.causes = request.joins.finishes;
    }
    this.add(step);
    return step;
  }

  #takeStart(request: StepRequest): { readonly step: Step; readonly starter: Task } {
    const at = this.#starts.findLastIndex((start) => start.request === request);
    const start = this.#starts[at]!;
    this.#starts[at] = this.#starts.at(-1)!;
    this.#starts.pop();
    return start;
  }

  add(step: Step): void {
    this.ready.push(step);
    if (!step.canPair) this.unpairable++;
  }

  remove(step: Step): void {
    const { ready } = this;
    let at = ready.length - 1;
    while (at >= 0 && ready[at] !== step) at--;
    if (at >= 0) {
      for (let next = at + 1; next < ready.length; next++) ready[next - 1] = ready[next]!;
      ready.pop();
      if (!step.canPair) this.unpairable--;
    }
    const queue = step.kind === 'immediate' ? this.immediates!.queue : undefined;
    if (!queue?.includes(step)) return;
    queue.splice(queue.indexOf(step), 1);
    if (at < 0 || queue.length === 0) return;
    const head = queue[0]!;
    if (this.#tracks) head.causes = [this.position, ...(head.causes as number[])];
    this.add(head);
  }

  addImmediate(run: () => void): Step {
    const step = this.make('immediate', '', run);
    step.probe = this.#probeOfOthers(step.task);
    // Two steps that each queue one decide their order.
    if (this.#tracks) (this.current.accesses ??= []).push(IMMEDIATE_ORDER);
    (this.immediates ??= new Immediates()).add(step, this.current, this.position);
    if (this.immediates.queue.length === 1) this.add(step);
    return step;
  }

  /** An immediate sees plain variables, which any other task's step may have changed. */
  #probeOfOthers(task: Task): Probe {
    return { key: 0, version: () => this.foreignSteps(task) };
  }

  addSource(source: EventSource): void {
    (this.#sources ??= []).push({ source, lanes: undefined });
  }

  /** Brings the set into line with what the fakes offer now. */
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
        lane.step ??= this.#addEvent(source, lane);
      }
      for (const lane of lanes.values()) {
        if (lane.seenAt === now || lane.step === undefined) continue;
        this.remove(lane.step);
        lane.step = lane.event = undefined;
      }
    }
  }

  #laneFor(source: EventSource, lanes: Map<string, Lane>, event: SideEvent): Lane {
    let lane = lanes.get(event.actor);
    if (lane === undefined) {
      const task = this.main.peer(hashText(event.actor, hashText(source.name)));
      lanes.set(event.actor, (lane = { task, event, step: undefined, fired: 0, seenAt: 0 }));
    }
    return lane;
  }

  #addEvent(source: EventSource, lane: Lane): Step {
    const fire = (): void => {
      const event = lane.event!;
      lane.step = lane.event = undefined;
      lane.fired++;
      source.fire(event);
    };
    const step = this.make('event', lane.event!.actor, fire, lane.task);
    step.location = source.name;
    if (this.#tracks) step.id = mixWide(lane.task.key, lane.fired);
    this.add(step);
    return step;
  }
}
