/**
 * Tells a loop that polls from one that makes progress. A task that keeps getting the same answer
 * yields until the answer can change, or a search would never end.
 *
 * That would hide the late tries of a loop which gives up. So once in a run a poller may persist
 * while all else waits. If its loop then ends, it was counting, and the search widens its bounds.
 */
import type { Probe } from '../../core/seam/pacer.ts';
import { COUNTED_TRIES } from './bounds.ts';
import type { RunParts } from './parts.ts';
import type { Step } from './step.ts';

/** How many more times a poller may read when it persists. */
const PERSISTENT_POLLS = 128;
const LONGEST_POLL_MS = 60_000;

export class Polling {
  /** Whether any task has polled in this run. */
  hasBegun = false;
  readonly #parts: RunParts;
  #persistentPolls = 0;
  /** The virtual time that has passed with everybody polling. */
  #polledMs = 0;
  /** The read that showed the current step to be polling. */
  #probe: Probe | undefined;
  /** If the current step runs although it only repeats itself: which try that is. */
  #forcedTry = 0;
  /** For a sync loop that persists: its tries when it began to, and by now. */
  #syncTries: { readonly from: number; most: number } | undefined;

  constructor(parts: RunParts) {
    this.#parts = parts;
  }

  /** Returns whether the current task is now polling. */
  noteRead(probe: Probe, result: unknown): boolean {
    const { current } = this.#parts.readySet;
    const repeats = current.task.noteRead(probe, result);
    if (this.#syncTries) this.#syncTries.most = Math.max(this.#syncTries.most, repeats);
    if (repeats < this.#parts.bounds.polls) return false;
    this.#probe = probe;
    return (this.hasBegun = current.polls = true);
  }

  noteWrite(): void {
    this.#parts.readySet.current.task.noteWrite();
    this.#probe = undefined;
  }

  /** A `rig.step` that follows a poll is only the loop's way to yield. */
  noteYield(step: Step): void {
    const { readySet, bounds } = this.#parts;
    if (this.#probe === undefined || step.task !== readySet.current.task) return;
    if (bounds.version === 1) return;
    step.probe = this.#probe;
    step.polls = true;
  }

  /** Whether the step would only repeat what its task has just done. */
  #spins({ task, probe, kind, progress }: Step): boolean {
    return (
      probe !== undefined &&
      // After a `rig.step` the loop may look at plain variables, which any progress may have changed.
      (kind !== 'step' || progress === this.#parts.readySet.progress) &&
      task.repeatsOf(probe) >= this.#parts.bounds.polls &&
      task.seesNoChange
    );
  }

  /** Gives the same array if none of them spins. */
  withoutSpinning(steps: readonly Step[]): readonly Step[] {
    const spins = (step: Step): boolean => this.#spins(step);
    return steps.some(spins) ? steps.filter((step) => !spins(step)) : steps;
  }

  /** Called once the code has gone quiet after a step. Returns its task's next poll, if it has one. */
  endStep(): Step | undefined {
    const { ready, current } = this.#parts.readySet;
    const poller = ready.find((it) => it.task === current.task && this.#spins(it));
    if (poller === undefined) {
      this.#noteEnded(this.#forcedTry);
      this.#endSyncLoop();
    }
    this.#forcedTry = 0;
    this.#probe = this.#syncTries = undefined;
    return poller;
  }

  persist(): void {
    this.#parts.readySet.current.task.hasPersisted = true;
    this.#persistentPolls = PERSISTENT_POLLS;
  }

  /** Whether that poll is to be taken with no choice, because its task persists. */
  goesOn(poller: Step | undefined): poller is Step {
    if (poller && this.#persistentPolls-- > 0) return true;
    this.#persistentPolls = 0;
    return false;
  }

  /** The step is about to run although it spins. */
  noteForced(step: Step): void {
    if (step.progress !== this.#parts.readySet.progress || step.probe === undefined) return;
    this.#forcedTry = step.task.repeatsOf(step.probe) + 1;
  }

  /** Whether a loop of sync calls may still choose to persist, with no event of a fake coming. */
  get mayPersistInStep(): boolean {
    const { readySet, bounds } = this.#parts;
    return bounds.version > 1 && !readySet.current.task.hasPersisted;
  }

  persistInStep(): void {
    const from = this.#parts.readySet.current.task.repeatsOf(this.#probe!);
    this.#parts.readySet.current.task.hasPersisted = true;
    this.#syncTries = { from, most: from };
  }

  /** Whether the next sync call belongs to a loop that persists. */
  holdsEvents(isPolling: boolean): boolean {
    const tries = this.#syncTries;
    if (tries === undefined) return false;
    if (isPolling && tries.most < tries.from + PERSISTENT_POLLS) return true;
    this.#endSyncLoop();
    return false;
  }

  #endSyncLoop(): void {
    const tries = this.#syncTries;
    if (tries && tries.most > tries.from) this.#noteEnded(tries.most);
    this.#syncTries = undefined;
  }

  #noteEnded(tries: number): void {
    const { loops } = this.#parts;
    // Its last try may be a yield, which counts as one more.
    if (tries <= COUNTED_TRIES + 1) loops.polls = Math.max(loops.polls, tries);
  }

  noteProgress(): void {
    this.#polledMs = 0;
  }

  /** The time that the next poll takes. Ever longer, so that an hour takes some hundred polls. */
  nextPollMs(): number {
    const passMs = growingMs(this.#polledMs);
    this.#polledMs += passMs;
    return passMs;
  }
}

/** A share of the time that has been let pass so far. */
export function growingMs(passedMs: number): number {
  return Math.min(Math.ceil((passedMs + 1) / 8), LONGEST_POLL_MS);
}
