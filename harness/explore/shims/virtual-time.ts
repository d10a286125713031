import { currentContext } from './context.ts';

/** A view of a virtual clock, which goes on following that clock. */
export interface VirtualTime {
  readonly elapsedMs: number;
  /** What `Date.now()` would give. Unlike that, reading it is no event of the run. */
  readonly nowMs: number;
  /** The timers that are set and have not fired, whoever set them. */
  readonly pendingTimers: number;
  /**
   * Lets timers fire after the scenario has returned, for as long as the backend's verdict depends
   * on them. Returns false in a plain test, where only the test moves the clock.
   */
  runOnWhile(isUndecided: () => boolean): boolean;
}

/** The clock of the search or of `useClock`. A test on real time has none. */
export function virtualTime(): VirtualTime | undefined {
  const clock = currentContext()?.clock;
  return (
    clock && {
      get elapsedMs() {
        return clock.elapsedMs;
      },
      get nowMs() {
        return clock.epochMs + clock.elapsedMs;
      },
      get pendingTimers() {
        return clock.size;
      },
      runOnWhile: (isUndecided) => clock.runOnWhile(isUndecided),
    }
  );
}
