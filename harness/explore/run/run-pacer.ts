/** The pacer of an explored run. Each request becomes a step that waits, or a recorded choice. */
import type { Access, AccessLog } from '../../core/ledger/progress.ts';
import type {
  Decider,
  EventSource,
  Pacer,
  PollLog,
  Probe,
  StepRequest,
} from '../../core/seam/pacer.ts';
import type { VirtualClock } from '../shims/clock.ts';
import { CutOffs, type RunBounds } from './bounds.ts';
import { Choices, type Chooser } from './choices.ts';
import { observed, type RunObserver } from './observer.ts';
import type { RunParts } from './parts.ts';
import { ReadySet } from './ready-set.ts';
import { Scheduler } from './scheduler.ts';

/** What only the run as a whole can do. */
export interface RunHooks {
  readonly clock: VirtualClock;
  setup(): void;
  onError(error: unknown): void;
  /** Throws, to break out of the loop. */
  breakSyncLoop(calls: number): never;
  waitFor<T>(work: Promise<T>): Promise<T>;
  drop(target: object): void;
  collect(): Promise<void>;
}

/** Sync calls in one step, for each step that a run may take, before they count as endless. */
const SYNC_CALLS_PER_STEP = 10;
/** Stacks are too slow for a sync loop that may never end. */
const DETAILED_CALLS = 2000;
const END_OF_FAULTS = 'the end of the scenario';
const IDLE_ORDER = { scope: 'the order of waits for quiet', part: undefined, write: true };

export class RunPacer implements Pacer, Decider, AccessLog, PollLog {
  readonly explores = true;
  readonly decider: Decider = this;
  readonly polls: PollLog = this;
  readonly accesses: AccessLog | undefined;
  readonly answer: Pacer['answer'];
  readonly readySet: ReadySet;
  readonly choices: Choices;
  readonly scheduler: Scheduler;
  readonly parts: RunParts;
  readonly #bounds: RunBounds;
  readonly #clock: VirtualClock;
  readonly #hooks: RunHooks;
  readonly #detailedSteps: number;
  readonly #observer: RunObserver | undefined;
  readonly #orderedLists: Set<string> | undefined;
  #faults = 0;
  #stopped = false;
  /** The step that the next three describe. */
  #callsAt = -1;
  #calls = 0;
  #polls = 0;
  #isPolling = false;
  #ticksAt = -1;
  #ticks = 0;

  constructor(
    bounds: RunBounds,
    chooser: Chooser,
    hooks: RunHooks,
    detailedSteps: number,
    observer: RunObserver | undefined,
  ) {
    const { clock } = hooks;
    this.accesses = chooser.tracksAccesses ? this : undefined;
    this.#orderedLists = chooser.orderedLists;
    this.#observer = observer;
    this.answer =
      observer &&
      ((call, deliver) => {
        observer.answered(call);
        deliver();
      });
    this.readySet = new ReadySet(this.accesses !== undefined, () => hooks.setup());
    this.choices = new Choices(chooser);
    const { readySet, choices } = this;
    const loops = { polls: 0, timers: 0 };
    this.parts = { bounds, readySet, choices, clock, cutOffs: new CutOffs(), loops };
    this.scheduler = new Scheduler(this.parts, (error) => hooks.onError(error));
    this.#bounds = bounds;
    this.#clock = clock;
    this.#hooks = hooks;
    this.#detailedSteps = detailedSteps;
  }

  get detailed(): boolean {
    return this.readySet.position < this.#detailedSteps && this.#calls < DETAILED_CALLS;
  }

  get step(): number {
    return this.scheduler.step;
  }

  get position(): number {
    return this.readySet.position;
  }

  get elapsedMs(): number {
    return this.#clock.elapsedMs;
  }

  get mayInject(): boolean {
    this.accesses?.touch({ scope: END_OF_FAULTS, part: undefined, write: false });
    if (this.scheduler.draining) return false;
    if (this.#faults < this.#bounds.faults) return true;
    this.parts.cutOffs.faults = true;
    return false;
  }

  noteReturn(): void {
    this.scheduler.draining = true;
    this.accesses?.touch({ scope: END_OF_FAULTS, part: undefined, write: true });
  }

  schedule(request: StepRequest): void {
    if (this.#stopped) return;
    const observer = this.#observer;
    const run = observer
      ? observed(observer, { kind: 'request', request }, request.run)
      : request.run;
    const step = this.readySet.addRequest(request, run);
    if (request.kind === 'step') this.scheduler.polling.noteYield(step);
  }

  continueThread(thread: object, ownsStep: boolean): void {
    this.readySet.continueThread(thread, ownsStep);
  }

  choose(label: string, count: number): number {
    const choice = this.#stopped ? 0 : this.choices.draw('value', label, count);
    this.#observer?.drew('choice', label, count, choice);
    return choice;
  }

  chooseFault(label: string, count: number): number {
    const choice = this.choices.draw('fault', label, count + 1);
    if (choice > 0) this.#faults++;
    this.#observer?.drew('fault', label, count, choice);
    return choice;
  }

  addSource(source: EventSource): void {
    this.readySet.addSource(this.#observed(source));
  }

  #observed(source: EventSource): EventSource {
    const observer = this.#observer;
    if (observer === undefined) return source;
    const fire: EventSource['fire'] = (event) => {
      observer.event(source, event);
      source.fire(event);
    };
    return { name: source.name, events: () => source.events(), fire };
  }

  beforeCall(source: EventSource, sync: boolean): void {
    const eventsAreOver = sync ? this.#observer?.syncCall(source) : undefined;
    try {
      this.#letEventsHappen(source, sync);
    } finally {
      eventsAreOver?.();
    }
    if (sync) this.scheduler.slowCalls.noteSyncCall();
  }

  #letEventsHappen(source: EventSource, sync: boolean): void {
    const { current, position } = this.readySet;
    if (this.#callsAt !== position) {
      this.#callsAt = position;
      this.#calls = this.#polls = 0;
      this.#isPolling = false;
    }
    // Before a step's first call, an event could as well have been a step of its own.
    if ((this.#calls++ === 0 && current.kind !== 'event') || !sync) return;
    const { maxSteps } = this.#bounds;
    if (this.#polls > maxSteps || this.#calls > SYNC_CALLS_PER_STEP * maxSteps) {
      this.#hooks.breakSyncLoop(this.#calls - 1);
    }
    this.scheduler.interleaveEvents(this.#observed(source), this.#isPolling);
  }

  /** Returns how many the current step has queued. */
  countTick(): number {
    if (this.#ticksAt !== this.position) this.#ticks = 0;
    this.#ticksAt = this.position;
    return ++this.#ticks;
  }

  touch(access: Access): void {
    const accesses = (this.readySet.current.accesses ??= []);
    if (accesses.at(-1) !== access) accesses.push(access);
  }

  append(list: string): void {
    if (this.#orderedLists!.has(list)) this.touch({ scope: 'a list', part: list, write: true });
  }

  watchOrder<T>(list: string, items: T[]): T[] {
    const ordered = this.#orderedLists!;
    if (items.length < 2 || ordered.has(list)) return items;
    for (let [at, item] of items.entries()) {
      const get = (): T => (ordered.add(list), item);
      const set = (next: T): void => void (item = next);
      Object.defineProperty(items, at, { get, set });
    }
    return items;
  }

  stableKey(): string {
    return String(this.readySet.nextId());
  }

  noteRead(probe: Probe, result: unknown): void {
    this.#isPolling = this.scheduler.polling.noteRead(probe, result);
    if (this.#isPolling) this.#polls++;
  }

  noteWrite(): void {
    this.scheduler.polling.noteWrite();
    this.#isPolling = false;
    this.#polls = 0;
  }

  outside<T>(work: Promise<T>): Promise<T> {
    return this.#hooks.waitFor(work);
  }

  idle(): Promise<void> {
    this.accesses?.touch(IDLE_ORDER);
    const ended = new Promise<void>((resolve) =>
      this.scheduler.idlers.push(this.readySet.make('idle', '', resolve)),
    );
    if (this.#observer) void ended.then(this.#observer.waiting({ kind: 'idle' }));
    return ended;
  }

  drop(target: object): void {
    this.#hooks.drop(target);
  }

  collect(): Promise<void> {
    return this.#hooks.collect();
  }

  stop(): void {
    this.#stopped = true;
  }
}
