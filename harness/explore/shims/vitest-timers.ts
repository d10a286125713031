/**
 * `vi.waitFor`, `vi.waitUntil` and `expect.poll` take their timers from a set that Vitest saves at
 * its start. Within a run these shims put them on the virtual clock.
 */
import type { Patches } from '../../support/patches.ts';
import type { AnyFunction } from '../../support/values.ts';
import type { VirtualClock, VirtualTimer } from './clock.ts';
import { currentContext, type ShimContext, type ShimmedRun } from './context.ts';
import { shim } from './shim.ts';
import { isResolver } from './timers.ts';

type SavedTimers = Record<`${'set' | 'clear'}${'Timeout' | 'Interval'}`, AnyFunction>;

/**
 * A helper's timeout. It counts only the time in which nothing else can run: a search makes calls
 * slow on purpose, and the test's patience is not what it is testing.
 */
class Patience {
  #timer: VirtualTimer | undefined;
  #isClosed = false;

  async wait(run: ShimmedRun, clock: VirtualClock, leftMs: number, end: () => void): Promise<void> {
    for (await run.idle(); !this.#isClosed; await run.idle()) {
      if (!(leftMs >= 1)) return end();
      const quietMs = (clock.upcoming[0]?.dueMs ?? Infinity) - clock.elapsedMs;
      const sliceMs = Math.max(1, Math.min(leftMs, quietMs));
      await new Promise<void>((resolve) => (this.#timer = clock.set(resolve, sliceMs, 'sleep')));
      leftMs -= sliceMs;
    }
  }

  close(): void {
    this.#isClosed = true;
    this.#timer?.close();
  }
}

export function patchVitestTimers(patches: Patches): void {
  const key = Object.getOwnPropertySymbols(globalThis).find(
    ({ description }) => description === 'vitest:SAFE_TIMERS',
  );
  if (key === undefined) return;
  const saved = Reflect.get(globalThis, key) as SavedTimers;
  const inRun = (): ShimContext | undefined => {
    const context = currentContext();
    // Vitest makes the saved timers the global ones while it sends a message of its own.
    return context?.run && globalThis.setTimeout !== saved.setTimeout ? context : undefined;
  };
  patches.replace(saved, 'setTimeout', shim(inRun, timeout));
  patches.replace(
    saved,
    'setInterval',
    shim(inRun, ({ clock }, poll: () => void, ms: number) => clock.set(poll, ms, 'interval')),
  );
  // Node's own functions can clear a virtual timer.
  patches.replace(saved, 'clearTimeout', (real) => (handle: unknown): void => {
    if (handle instanceof Patience) handle.close();
    else real(handle);
  });
}

function timeout({ run, clock }: ShimContext, callback: () => void, delayMs: number): unknown {
  if (isResolver(callback)) return clock.set(callback, delayMs, 'sleep');
  const patience = new Patience();
  void patience.wait(run!, clock, delayMs, callback);
  return patience;
}
