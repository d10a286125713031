/** The `Driver` of a run on the real sides: it holds everything, and draws what the fake drew. */
import type { CallRecord } from '../../core/calls.ts';
import type { Driver, EventSource, Point } from '../../core/driver.ts';
import type { VirtualClock } from '../../explore/ambient/clock.ts';
import type { Prompter } from './prompter.ts';
import { type Cue, drawNaming, IDLE, pointNaming, type Time } from './script.ts';

/** What only the run as a whole can do. */
export interface ForcingHooks {
  beforeCall(source: EventSource, sync: boolean): void;
  drop(target: object): void;
}

export class ForcingDriver implements Driver {
  readonly explores = true;
  readonly forces = true;
  readonly detailed = true;
  readonly tracksAccesses = false;
  step = 0;
  /** The calls that stand for one of the fake's, in the order made. */
  readonly cues = new Map<CallRecord, Cue>();
  /** Real work that is under way. */
  readonly work = new Set<Promise<unknown>>();
  /** Of what is held, the waits for `rig.idle()`. */
  readonly idlers = new WeakSet<() => void>();
  /** Called when there may be something new to act on. */
  onChange: () => void = () => {};
  readonly #prompter: Prompter;
  readonly #clock: VirtualClock;
  readonly #hooks: ForcingHooks;
  #stopped = false;

  constructor(prompter: Prompter, clock: VirtualClock, hooks: ForcingHooks) {
    this.#prompter = prompter;
    this.#clock = clock;
    this.#hooks = hooks;
  }

  get position(): number {
    return this.#prompter.beat;
  }

  get elapsedMs(): number {
    return this.#clock.elapsedMs;
  }

  get mayInject(): boolean {
    return this.#prompter.isFollowing;
  }

  goTo({ step, elapsedMs }: Time): void {
    this.step = step;
    this.#clock.pass(Math.max(0, elapsedMs - this.#clock.elapsedMs));
    this.#clock.yielded();
  }

  depart(reason: string): void {
    this.#prompter.stop({ step: this.step, reason });
  }

  schedule(point: Point): void {
    if (this.#stopped) return;
    const naming = pointNaming(point);
    const cue = this.#prompter.claim(naming, true);
    if (cue === undefined) this.depart(`${naming.text} came, which on the fakes did not`);
    else if (point.call) this.cues.set(point.call, cue);
    this.#prompter.hold(cue, point.run);
    this.onChange();
  }

  /** It is held under the fake's record of the call, since the call's own cue has been released. */
  answer(call: CallRecord, deliver: () => void): void {
    this.#prompter.held.set(this.cues.get(call)?.call ?? call, deliver);
    this.onChange();
  }

  choose(label: string, count: number): number {
    return this.#draw('choice', label, count);
  }

  chooseFault(label: string, count: number): number {
    return this.#draw('fault', label, count);
  }

  #draw(kind: 'choice' | 'fault', label: string, count: number): number {
    const naming = drawNaming(kind, label);
    const draw = this.#prompter.claim(naming)?.draw;
    if (draw?.count === count) return draw.value;
    if (kind === 'choice' || draw?.value) this.depart(`${naming.text} is not as on the fakes`);
    return 0;
  }

  beforeCall(source: EventSource, sync: boolean): void {
    this.#hooks.beforeCall(source, sync);
  }

  wake(): void {
    this.onChange();
  }

  outside<T>(work: Promise<T>): Promise<T> {
    const done = (): void => {
      this.work.delete(work);
      this.onChange();
    };
    this.work.add(work);
    work.then(done, done);
    return work;
  }

  idle(): Promise<void> {
    return new Promise((resolve) => {
      const cue = this.#prompter.claim(IDLE, true);
      if (cue === undefined) this.depart(`${IDLE.text} came, which on the fakes did not`);
      this.idlers.add(resolve);
      this.#prompter.hold(cue, resolve);
      this.onChange();
    });
  }

  collect(): Promise<void> {
    return this.idle();
  }

  drop(target: object): void {
    this.#hooks.drop(target);
  }

  stop(): void {
    this.#stopped = true;
  }

  // Only a search has a use for the rest.
  addSource(): void {}
  touch(): void {}
  noteRead(): void {}
  noteWrite(): void {}
  stableKey(): string {
    return '';
  }
}
