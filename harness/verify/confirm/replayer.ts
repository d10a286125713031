/** Makes the recording's moves on a real run, and then lets that run go on by itself to its end. */
import { callText } from '../../report/calls.ts';
import { nextTurn, realNowMs, settlesWithin } from '../../support/real-time.ts';
import type { Matcher } from './matcher.ts';
import type { RealRun } from './real-run.ts';
import type { Move, Tick } from './recording.ts';

/** How long a run that has no real work under way must stand still to count as stuck. */
export const QUIET_MS = 2000;
const NAP_MS = 20;
const MANY_STEPS = 200;

export class Replayer {
  readonly #run: RealRun;
  readonly #matcher: Matcher;
  readonly #patienceMs: number;
  readonly #signals: readonly AbortSignal[];

  constructor(run: RealRun, matcher: Matcher, patienceMs: number, signals: readonly AbortSignal[]) {
    this.#run = run;
    this.#matcher = matcher;
    this.#patienceMs = patienceMs;
    this.#signals = signals;
  }

  /** The first tick is the scenario's start, which the caller has made. */
  async follow(ticks: readonly Tick[]): Promise<void> {
    const matcher = this.#matcher;
    for (const [index, tick] of ticks.entries()) {
      if (!matcher.isFollowing) break;
      matcher.tick = index;
      await this.#makeCalls(tick);
      await this.#play(tick);
      await this.#awaitExpected(tick);
    }
    matcher.stop();
  }

  /** Real calls take time, so they go first: the code can then get its answers in one tick. */
  async #makeCalls({ moves }: Tick): Promise<void> {
    for (const move of moves) {
      if (move.kind !== 'release' || !move.expected.call || !this.#matcher.isFollowing) continue;
      this.#make(move);
      const isAnswered = moves.some((it) => it.kind === 'answer' && it.expected === move.expected);
      if (isAnswered) await this.#awaitAnswer(move);
    }
  }

  async #play({ moves }: Tick): Promise<void> {
    let microtask: number | undefined;
    for (const move of moves) {
      if (move.kind === 'release' && move.expected.call) continue;
      for (microtask ??= move.microtask; microtask < move.microtask; microtask++)
        await Promise.resolve();
      if (move.kind === 'answer' && !this.#matcher.held.has(move.expected.call!)) {
        await this.#awaitAnswer(move);
      }
      if (!this.#matcher.isFollowing) return;
      this.#make(move);
      if (move.kind === 'event') await this.#awaitEvent();
    }
  }

  #make(move: Move): void {
    const run = this.#run;
    run.pacer.goTo(move);
    run.inside(() => {
      if (move.kind === 'event') return run.take(move.event);
      const timer = run.timers.get(move.expected)?.deref();
      if (timer) run.fire(timer);
      else this.#matcher.release(move.kind === 'answer' ? move.expected.call! : move.expected);
    });
  }

  async #awaitAnswer(move: Move & { kind: 'release' | 'answer' }): Promise<void> {
    const call = move.expected.call!;
    if (await this.#until(() => this.#matcher.held.has(call), this.#patienceMs)) return;
    const reason = `${callText(call)} had no answer after ${this.#patienceMs} ms`;
    this.#matcher.stop({ step: move.step, reason, isBlocked: true });
  }

  async #awaitEvent(): Promise<void> {
    const run = this.#run;
    if (await this.#until(() => run.untaken.size === 0, this.#patienceMs)) return;
    const [{ actor, label } = {}] = run.untaken;
    const reason = `${actor} had not done this after ${this.#patienceMs} ms: ${label}`;
    this.#matcher.stop({ step: run.pacer.step, reason, isBlocked: true });
  }

  /** Lets the code come to rest, and checks that it has done what it did on the fakes. */
  async #awaitExpected({ expectations }: Tick): Promise<void> {
    const [run, matcher] = [this.#run, this.#matcher];
    const missing = (): (typeof expectations)[number] | undefined =>
      expectations.find((expected) => !expected.optional && !matcher.isClaimed(expected));
    await this.#rest();
    // The promise of a control, such as a hold's, may take real time to settle.
    const isDone = (): boolean => missing() === undefined || run.hasReturned;
    if (!isDone()) {
      await this.#until(() => isDone() || run.pacer.work.size === 0, this.#patienceMs);
      await this.#until(isDone, Math.min(QUIET_MS, this.#patienceMs));
      await this.#rest();
    }
    const expected = missing();
    if (expected) matcher.stop({ step: expected.step, reason: `${expected.text} did not come` });
    if (!matcher.isFollowing) return;
    // A read that the real side's haste made needless may have had events before it.
    for (const skipped of expectations.filter((it) => it.events && !matcher.isClaimed(it))) {
      for (const event of skipped.events!) run.take(event);
    }
    await this.#awaitEvent();
  }

  /**
   * Releases everything as it comes, and resolves to how the run hung, if it did. It is endless once
   * it has taken many steps and `limitMs`, since a few steps may only be slow.
   */
  async finish(limitMs: number): Promise<'deadlock' | 'livelock' | undefined> {
    const { pacer, clock } = this.#run;
    const startMs = realNowMs();
    const firstStep = pacer.step;
    for (let activeMs = startMs; ;) {
      await this.#rest();
      const nowMs = realNowMs();
      if (this.#releaseOne()) activeMs = nowMs;
      else if (this.#run.hasReturned && pacer.work.size === 0) return undefined;
      else if (nowMs - activeMs > this.#quietLimitMs()) {
        return this.#run.hasReturned ? undefined : 'deadlock';
      } else {
        await this.#nap();
        // A timeout must not expire only because a real call is slower than virtual time.
        clock.pass(Math.round(realNowMs() - nowMs));
      }
      const isLong = pacer.step - firstStep >= MANY_STEPS;
      if (activeMs - startMs > (isLong ? limitMs : this.#patienceMs)) return 'livelock';
    }
  }

  #quietLimitMs(): number {
    return this.#run.pacer.work.size > 0 ? this.#patienceMs : Math.min(QUIET_MS, this.#patienceMs);
  }

  #releaseOne(): boolean {
    const run = this.#run;
    const { pacer, clock, rig } = run;
    const held = [...this.#matcher.held];
    const isBusy = (): boolean =>
      pacer.work.size > 0 ||
      rig.seams.some(({ records }) => records.some((call) => call.status === 'pending'));
    const [timer] = run.hasReturned ? [] : clock.upcoming;
    const [ready] = held.find(([, release]) => !pacer.idlers.has(release)) ?? [];
    const [idler] = (pacer.work.size === 0 && held[0]) || [];
    const fired = run.sides.free(rig.seams);
    let release: () => void;
    if (timer && timer.dueMs <= clock.elapsedMs) release = () => run.fire(timer);
    else if (ready) release = () => this.#matcher.release(ready);
    else if (fired) return true;
    else if (idler) release = () => this.#matcher.release(idler);
    else if (timer && !isBusy()) release = () => run.fire(timer);
    else return false;
    // Each step takes a moment, so that a loop which polls until a deadline does end.
    pacer.goTo({ step: pacer.step + 1, elapsedMs: clock.elapsedMs + 1 });
    run.inside(release);
    return true;
  }

  async #rest(): Promise<void> {
    do {
      if (this.#run.blockers.size > 0) await this.#nap();
      await nextTurn();
      this.#check();
    } while (this.#run.blockers.size > 0);
  }

  /** Resolves to whether it became true in time, or the recording was left meanwhile. */
  async #until(isTrue: () => boolean, limitMs: number): Promise<boolean> {
    const deadlineMs = realNowMs() + limitMs;
    while (!isTrue() && this.#matcher.isFollowing) {
      if (realNowMs() >= deadlineMs) return false;
      await this.#nap();
      this.#check();
    }
    return true;
  }

  async #nap(): Promise<void> {
    await settlesWithin(
      new Promise<void>((resolve) => (this.#run.pacer.onChange = resolve)),
      NAP_MS,
    );
  }

  #check(): void {
    for (const signal of this.#signals) signal.throwIfAborted();
    if (this.#run.usageError) throw this.#run.usageError;
  }
}
