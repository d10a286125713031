/**
 * Lets a call take time: it may end just before the next timer, or under `strict` much later.
 *
 * Time that nobody looks at changes nothing. So the choice is put off until the code next reads the
 * clock or sets a timer, and the time passes then. Most calls therefore add no choice at all.
 */
import type { AccessLog } from '../../core/ledger/progress.ts';
import type { RigState } from '../../core/seam/rig-state.ts';
import { duration } from '../../support/text.ts';
import type { RunParts } from './parts.ts';
import type { Step } from './step.ts';
import type { TimerSteps } from './timer-steps.ts';

/** Each is past one common size of lease, and short of the next. */
const JUMPS_MS = [1500, 90_000, 900_000, 90_000_000];
const CLOCK = 'the clock';
const MAY_BE_SLOW = { scope: CLOCK, part: undefined, write: false };
const SETS_LIMIT = { ...MAY_BE_SLOW, write: true };

const isCall = ({ kind }: Step): boolean => kind === 'step' || kind === 'call' || kind === 'event';

export class SlowCalls {
  /** The position at which the code last read the clock, or -1. */
  lastReadAt = -1;
  readonly #parts: RunParts;
  #left: number;
  /** The latest time at which the last call can have ended with no timer firing first. */
  #latestMs = 0;
  #mayJump = false;

  constructor(parts: RunParts) {
    this.#parts = parts;
    this.#left = parts.bounds.slowCalls;
  }

  /** The other steps, such as an immediate, keep the chance of the call before them. */
  noteStep(step: Step, timers: TimerSteps | undefined): void {
    const { kind, isBeat } = step;
    const { clock, readySet } = this.#parts;
    if (kind === 'timer') {
      // A reaper that looks at the clock would need too many beats to see a call outlast its limit.
      this.#mayJump = isBeat && readySet.ready.some(isCall) && !timers!.hasDeadline;
      this.#latestMs = 0;
      return;
    }
    if ((!isCall(step) && kind !== 'word') || readySet.immediates?.queue.length) return;
    this.#latestMs = clock.size > 0 ? clock.upcoming[0]!.dueMs - 1 : 0;
    // For `dpor`: a reading of the clock may differ with which side of this step it falls on.
    if (this.lastReadAt >= 0) (step.accesses ??= []).push(MAY_BE_SLOW);
    // A word is never slow itself, but it does not hide the call before it.
    this.#mayJump =
      (kind !== 'word' || this.#mayJump) && (clock.size === 0 || !timers!.hasDeadline);
  }

  /** A sync call may block for any time, since no timer can fire meanwhile. */
  noteSyncCall(): void {
    this.#mayJump = true;
  }

  /** A timer has come or gone, and the next one limits how long a call can take. */
  noteTimers(accesses: AccessLog | undefined): void {
    if (this.#parts.bounds.timers === 'race') accesses?.touch(SETS_LIMIT);
  }

  forget(): void {
    this.#latestMs = 0;
    this.#mayJump = false;
  }

  /** The code is about to read the clock or set a timer. Returns whether time has passed. */
  beforeUse(reads: boolean, state: RigState): boolean {
    const { bounds, choices, clock, cutOffs, readySet } = this.#parts;
    const wasRead = this.lastReadAt >= 0;
    if (reads) this.lastReadAt = readySet.position;
    const gapMs = wasRead || clock.size > 0 ? this.#latestMs - clock.elapsedMs : 0;
    const couldJump = this.#mayJump && wasRead && state.faultPauses === 0;
    this.forget();
    if (bounds.version === 1 || bounds.timers === 'last') return false;

    cutOffs.jumps ||= couldJump && !bounds.strict;
    const delays = [...(gapMs > 0 ? [gapMs] : []), ...(couldJump && bounds.strict ? JUMPS_MS : [])];
    const couldDiffer = reads && wasRead && (bounds.strict || clock.size > 0);
    state.pacer.accesses?.touch({ ...MAY_BE_SLOW, write: delays.length > 0 || couldDiffer });
    cutOffs.slowCalls ||= delays.length > 0 && this.#left === 0;
    const drawn = this.#left > 0 ? choices.draw('slow', '', delays.length + 1) : 0;
    if (drawn === 0) return false;
    this.#left--;
    clock.pass(delays[drawn - 1]!);
    state.trace?.add(
      state.origin(),
      `the last call turns out to have taken ${duration(delays[drawn - 1]!)}`,
    );
    return true;
  }
}
