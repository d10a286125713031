import type { Rig } from '../../core/rig/rig.ts';
import { messageOf, UsageError } from '../../support/errors.ts';
import { VirtualClock } from './clock.ts';
import { currentContext, currentRun, enterContext } from './context.ts';
import { installShims } from './install.ts';

/** The explorer's clock, moved by hand. */
export interface Clock {
  /** Virtual time since the clock was installed. */
  readonly elapsedMs: number;
  /** Fires the timers that fall due, in order, and lets the rig go idle after each. */
  advance(durationMs: number): Promise<void>;
}

/** Puts a plain test on virtual time until its rig closes. A search is on virtual time already. */
export function useClock(rig: Rig): Clock {
  if (currentRun()) {
    throw new UsageError(
      'A search moves its own clock: await a timer instead of calling useClock.',
    );
  }
  if (currentContext()) {
    throw new UsageError(
      'Another test is on the virtual clock. Timers are global, so such tests cannot be concurrent.',
    );
  }
  const clock = new VirtualClock(Date.now());
  rig.onClose(() => {
    leave();
    uninstall();
  });
  const uninstall = installShims();
  const leave = enterContext({ clock, run: undefined });
  return {
    get elapsedMs() {
      return clock.elapsedMs;
    },
    async advance(durationMs) {
      if (!(Number.isFinite(durationMs) && durationMs >= 0)) {
        throw new UsageError(`clock.advance needs milliseconds, not ${messageOf(durationMs)}.`);
      }
      await rig.idle();
      const endMs = clock.elapsedMs + Math.round(durationMs);
      while ((clock.upcoming[0]?.dueMs ?? Infinity) <= endMs) {
        clock.take(clock.upcoming[0]!).run();
        await rig.idle();
        clock.yielded();
      }
      clock.passTo(endMs);
    },
  };
}
