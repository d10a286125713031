/** The `Pacer` of a run on the real sides: it holds everything, and draws what the fake drew. */
import type { CallRecord } from '../../core/declare/stand-in.ts';
import type { Decider, EventSource, Pacer, StepRequest } from '../../core/seam/pacer.ts';
import type { VirtualClock } from '../../explore/shims/clock.ts';
import type { Matcher } from './matcher.ts';
import { drawNaming, type Expected, namingOf, type Time } from './recording.ts';

/** What only the run as a whole can do. */
export interface ForcingHooks {
  beforeCall(source: EventSource, sync: boolean): void;
  drop(target: object): void;
  collect(): Promise<void>;
}

export class ForcingPacer implements Pacer, Decider {
  readonly explores = true;
  readonly forces = true;
  readonly detailed = true;
  readonly decider: Decider = this;
  step = 0;
  /** The calls that stand for one of the fake's, in the order made. */
  readonly expectations = new Map<CallRecord, Expected>();
  /** Real work that is under way. */
  readonly work = new Set<Promise<unknown>>();
  /** Of what is held, the waits for `rig.idle()`. */
  readonly idlers = new WeakSet<() => void>();
  /** Called when there may be something new to act on. */
  onChange: () => void = () => {};
  readonly #matcher: Matcher;
  readonly #clock: VirtualClock;
  readonly #hooks: ForcingHooks;
  #stopped = false;

  constructor(matcher: Matcher, clock: VirtualClock, hooks: ForcingHooks) {
    this.#matcher = matcher;
    this.#clock = clock;
    this.#hooks = hooks;
  }

  get position(): number {
    return this.#matcher.tick;
  }

  get elapsedMs(): number {
    return this.#clock.elapsedMs;
  }

  get mayInject(): boolean {
    return this.#matcher.isFollowing;
  }

  goTo({ step, elapsedMs }: Time): void {
    this.step = step;
    this.#clock.passTo(elapsedMs);
    this.#clock.yielded();
  }

  depart(reason: string): void {
    this.#matcher.stop({ step: this.step, reason });
  }

  schedule(request: StepRequest): void {
    if (this.#stopped) return;
    const naming = namingOf({ kind: 'request', request });
    const expected = this.#matcher.claim(naming, true);
    if (expected === undefined) this.depart(`${naming.text} came, which on the fakes did not`);
    else if (request.call) this.expectations.set(request.call, expected);
    this.#matcher.hold(expected, request.run);
    this.onChange();
  }

  /** It is held under the fake's record of the call, since the call itself has been released. */
  answer(call: CallRecord, deliver: () => void): void {
    this.#matcher.held.set(this.expectations.get(call)?.call ?? call, deliver);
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
    const draw = this.#matcher.claim(naming)?.draw;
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
      const naming = namingOf({ kind: 'idle' });
      const expected = this.#matcher.claim(naming, true);
      if (expected === undefined) this.depart(`${naming.text} came, which on the fakes did not`);
      this.idlers.add(resolve);
      this.#matcher.hold(expected, resolve);
      this.onChange();
    });
  }

  collect(): Promise<void> {
    return this.#hooks.collect();
  }

  drop(target: object): void {
    this.#hooks.drop(target);
  }

  stop(): void {
    this.#stopped = true;
  }
}
