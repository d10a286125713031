/** The explorer's end of the core's `Driver`: it turns each request into an offer or a choice. */
import type { Access, Driver, EventSource, Point, Probe } from '../core/driver.ts';
import type { VirtualClock } from './ambient/clock.ts';
import { Board } from './board.ts';
import { Choices } from './choices.ts';
import type { Rules } from './options.ts';
import { Scheduler } from './scheduler.ts';
import type { Chooser } from './strategies/strategy.ts';

/** What only the run as a whole can do. */
export interface RunHooks {
  setup(): void;
  onError(error: unknown): void;
  /** Throws, to break out of the loop. */
  onSyncLivelock(calls: number): never;
  waitFor<T>(work: Promise<T>): Promise<T>;
  drop(target: object): void;
}

/** Sync calls in one step, for each step that a run may take, before they count as endless. */
const SYNC_CALLS_PER_STEP = 10;
const END_OF_FAULTS = 'the end of the scenario';

export class RunDriver implements Driver {
  readonly explores = true;
  readonly tracksAccesses: boolean;
  readonly board: Board;
  readonly choices: Choices;
  readonly scheduler: Scheduler;
  readonly #rules: Rules;
  readonly #clock: VirtualClock;
  readonly #hooks: RunHooks;
  readonly #detailedSteps: number;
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
    rules: Rules,
    chooser: Chooser,
    clock: VirtualClock,
    detailedSteps: number,
    hooks: RunHooks,
  ) {
    this.tracksAccesses = chooser.tracksAccesses ?? false;
    this.board = new Board(this.tracksAccesses, () => hooks.setup());
    this.choices = new Choices(chooser);
    this.scheduler = new Scheduler(rules, this.board, this.choices, clock, (error) =>
      hooks.onError(error),
    );
    this.#rules = rules;
    this.#clock = clock;
    this.#hooks = hooks;
    this.#detailedSteps = detailedSteps;
  }

  get detailed(): boolean {
    return this.board.position < this.#detailedSteps && this.#calls < DETAILED_CALLS;
  }

  get step(): number {
    return this.scheduler.step;
  }

  get position(): number {
    return this.board.position;
  }

  get elapsedMs(): number {
    return this.#clock.elapsedMs;
  }

  get mayInject(): boolean {
    if (this.tracksAccesses) this.touch({ scope: END_OF_FAULTS, part: undefined, write: false });
    return this.#faults < this.#rules.faults && !this.scheduler.draining;
  }

  noteReturn(): void {
    this.scheduler.draining = true;
    if (this.tracksAccesses) this.touch({ scope: END_OF_FAULTS, part: undefined, write: true });
  }

  schedule(point: Point): void {
    if (!this.#stopped) this.board.addPoint(point);
  }

  choose(label: string, count: number): number {
    return this.#stopped ? 0 : this.choices.draw('value', label, count);
  }

  chooseFault(label: string, count: number): number {
    const choice = this.choices.draw('fault', label, count + 1);
    if (choice > 0) this.#faults++;
    return choice;
  }

  addSource(source: EventSource): void {
    this.board.addSource(source);
  }

  /** The board asks every source before each step. */
  wake(): void {}

  beforeCall(source: EventSource, sync: boolean): void {
    const { current, position } = this.board;
    if (this.#callsAt !== position) {
      this.#callsAt = position;
      this.#calls = this.#polls = 0;
      this.#isPolling = false;
    }
    // Before a step's first call, an event could as well have been a step of its own.
    if ((this.#calls++ === 0 && current.kind !== 'event') || !sync) return;
    const { maxSteps } = this.#rules;
    if (this.#polls > maxSteps || this.#calls > SYNC_CALLS_PER_STEP * maxSteps) {
      this.#hooks.onSyncLivelock(this.#calls - 1);
    }
    this.scheduler.interleaveEvents(source, this.#isPolling);
  }

  /** Returns how many the current step has queued. */
  countTick(): number {
    if (this.#ticksAt !== this.position) this.#ticks = 0;
    this.#ticksAt = this.position;
    return ++this.#ticks;
  }

  touch(access: Access): void {
    if (this.tracksAccesses) (this.board.current.accesses ??= []).push(access);
  }

  stableKey(): string {
    return this.tracksAccesses ? String(this.board.nextId()) : '';
  }

  noteRead(probe: Probe, result: unknown): void {
    this.#isPolling = this.scheduler.noteRead(this.board.current.task, probe, result);
    if (!this.#isPolling) return;
    this.#polls++;
    this.board.current.polls = true;
  }

  noteWrite(): void {
    this.board.current.task.noteWrite();
    this.#isPolling = false;
    this.#polls = 0;
  }

  outside<T>(work: Promise<T>): Promise<T> {
    return this.#hooks.waitFor(work);
  }

  idle(): Promise<void> {
    return new Promise((resolve) =>
      this.scheduler.idlers.push(this.board.make('idle', '', resolve)),
    );
  }

  drop(target: object): void {
    this.#hooks.drop(target);
  }

  /** Dropped objects' finalizers are pending steps, so this is all that is left to wait for. */
  collect(): Promise<void> {
    return this.idle();
  }

  stop(): void {
    this.#stopped = true;
  }
}

/** Stacks are too slow for a sync loop that may never end. */
const DETAILED_CALLS = 2000;
