/** Makes the script's moves on a real run, and then lets that run go on by itself to its end. */
import { nextTurn, realNowMs, settlesWithin } from '../../core/real-time.ts';
import { callText } from '../../report/calls.ts';
import type { Prompter } from './prompter.ts';
import type { RealRun } from './real-run.ts';
import type { Beat, Move } from './script.ts';

/** How long a run that has no real work under way must stand still to count as stuck. */
export const QUIET_MS = 2000;
const NAP_MS = 20;
const MANY_STEPS = 200;

export class Director {
  readonly #run: RealRun;
  readonly #prompter: Prompter;
  readonly #patienceMs: number;
  readonly #signals: readonly AbortSignal[];

  constructor(
    run: RealRun,
    prompter: Prompter,
    patienceMs: number,
    signals: readonly AbortSignal[],
  ) {
    this.#run = run;
    this.#prompter = prompter;
    this.#patienceMs = patienceMs;
    this.#signals = signals;
  }

  /** The first beat is the scenario's start, which the caller has made. */
  async follow(beats: readonly Beat[]): Promise<void> {
    const prompter = this.#prompter;
    for (const [index, beat] of beats.entries()) {
      if (!prompter.isFollowing) break;
      prompter.beat = index;
      await this.#makeCalls(beat);
      await this.#play(beat);
      await this.#awaitCues(beat);
    }
    prompter.stop();
  }

  /** Real calls take time, so they go first: the code can then get its answers in one tick. */
  async #makeCalls({ moves }: Beat): Promise<void> {
    for (const move of moves) {
      if (move.kind !== 'release' || !move.cue.call || !this.#prompter.isFollowing) continue;
      this.#make(move);
      const isAnswered = moves.some((it) => it.kind === 'answer' && it.cue === move.cue);
      if (isAnswered) await this.#awaitAnswer(move);
    }
  }

  async #play({ moves }: Beat): Promise<void> {
    let tick: number | undefined;
    for (const move of moves) {
      if (move.kind === 'release' && move.cue.call) continue;
      for (tick ??= move.tick; tick < move.tick; tick++) await Promise.resolve();
      if (move.kind === 'answer' && !this.#prompter.held.has(move.cue.call!)) {
        await this.#awaitAnswer(move);
      }
      if (!this.#prompter.isFollowing) return;
      this.#make(move);
      if (move.kind === 'event') await this.#awaitEvent();
    }
  }

  #make(move: Move): void {
    const run = this.#run;
    run.driver.goTo(move);
    run.inside(() => {
      if (move.kind === 'event') return run.take(move.event);
      const timer = run.timers.get(move.cue);
      if (timer) run.fire(timer);
      else this.#prompter.release(move.kind === 'answer' ? move.cue.call! : move.cue);
    });
  }

  async #awaitAnswer(move: Move & { kind: 'release' | 'answer' }): Promise<void> {
    const call = move.cue.call!;
    if (await this.#until(() => this.#prompter.held.has(call), this.#patienceMs)) return;
    const reason = `${callText(call)} had no answer after ${this.#patienceMs} ms`;
    this.#prompter.stop({ step: move.step, reason, isBlocked: true });
  }

  async #awaitEvent(): Promise<void> {
    const run = this.#run;
    if (await this.#until(() => run.untaken.size === 0, this.#patienceMs)) return;
    const [{ actor, label } = {}] = run.untaken;
    const reason = `${actor} had not done this after ${this.#patienceMs} ms: ${label}`;
    this.#prompter.stop({ step: run.driver.step, reason, isBlocked: true });
  }

  /** Lets the code come to rest, and checks that it has done what it did on the fakes. */
  async #awaitCues({ cues }: Beat): Promise<void> {
    const [run, prompter] = [this.#run, this.#prompter];
    const missing = (): (typeof cues)[number] | undefined =>
      cues.find((cue) => !cue.optional && !prompter.isClaimed(cue));
    await this.#rest();
    // The promise of a control, such as a hold's, may take real time to settle.
    const isDone = (): boolean => missing() === undefined || run.hasReturned;
    if (!isDone()) {
      await this.#until(() => isDone() || run.driver.work.size === 0, this.#patienceMs);
      await this.#until(isDone, Math.min(QUIET_MS, this.#patienceMs));
      await this.#rest();
    }
    const cue = missing();
    if (cue) prompter.stop({ step: cue.step, reason: `${cue.text} did not come` });
    if (!prompter.isFollowing) return;
    // A read that the real side's haste made needless may have had events before it.
    for (const skipped of cues.filter((it) => it.events && !prompter.isClaimed(it))) {
      for (const event of skipped.events!) run.take(event);
    }
    await this.#awaitEvent();
  }

  /**
   * Releases everything as it comes, and resolves to how the run hung, if it did. It is endless once
   * it has taken many steps and `limitMs`, since a few steps may only be slow.
   */
  async finish(limitMs: number): Promise<'deadlock' | 'livelock' | undefined> {
    const { driver, clock } = this.#run;
    const startMs = realNowMs();
    const firstStep = driver.step;
    for (let activeMs = startMs; ;) {
      await this.#rest();
      const nowMs = realNowMs();
      if (this.#releaseOne()) activeMs = nowMs;
      else if (this.#run.hasReturned && driver.work.size === 0) return undefined;
      else if (nowMs - activeMs > this.#quietLimitMs()) {
        return this.#run.hasReturned ? undefined : 'deadlock';
      } else {
        await this.#nap();
        // A timeout must not expire only because a real call is slower than virtual time.
        clock.pass(Math.round(realNowMs() - nowMs));
      }
      const isLong = driver.step - firstStep >= MANY_STEPS;
      if (activeMs - startMs > (isLong ? limitMs : this.#patienceMs)) return 'livelock';
    }
  }

  #quietLimitMs(): number {
    return this.#run.driver.work.size > 0 ? this.#patienceMs : Math.min(QUIET_MS, this.#patienceMs);
  }

  #releaseOne(): boolean {
    const run = this.#run;
    const { driver, clock, rig } = run;
    const held = [...this.#prompter.held];
    const isBusy = (): boolean =>
      driver.work.size > 0 ||
      rig.seams.some(({ records }) => records.some((call) => call.status === 'pending'));
    const [timer] = run.hasReturned ? [] : clock.upcoming;
    const [ready] = held.find(([, release]) => !driver.idlers.has(release)) ?? [];
    const [idler] = (driver.work.size === 0 && held[0]) || [];
    const fired = run.sides.free(rig.seams);
    let release: () => void;
    if (timer && timer.dueMs <= clock.elapsedMs) release = () => run.fire(timer);
    else if (ready) release = () => this.#prompter.release(ready);
    else if (fired) return true;
    else if (idler) release = () => this.#prompter.release(idler);
    else if (timer && !isBusy()) release = () => run.fire(timer);
    else return false;
    // Each step takes a moment, so that a loop which polls until a deadline does end.
    driver.goTo({ step: driver.step + 1, elapsedMs: clock.elapsedMs + 1 });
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

  /** Resolves to whether it became true in time, or the script was left meanwhile. */
  async #until(isTrue: () => boolean, limitMs: number): Promise<boolean> {
    const deadlineMs = realNowMs() + limitMs;
    while (!isTrue() && this.#prompter.isFollowing) {
      if (realNowMs() >= deadlineMs) return false;
      await this.#nap();
      this.#check();
    }
    return true;
  }

  async #nap(): Promise<void> {
    await settlesWithin(
      new Promise<void>((resolve) => (this.#run.driver.onChange = resolve)),
      NAP_MS,
    );
  }

  #check(): void {
    for (const signal of this.#signals) signal.throwIfAborted();
    if (this.#run.usageError) throw this.#run.usageError;
  }
}
