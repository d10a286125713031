/** Shims for `node:timers/promises`. */
import timerPromises from 'node:timers/promises';
import { onAbort } from '../../support/abort.ts';
import type { Patches } from '../../support/patches.ts';
import { isRecord } from '../../support/values.ts';
import type { VirtualClock } from './clock.ts';
import { currentRun, type ShimmedRun } from './context.ts';
import { clockNow, isOptional, REFUSED, shim } from './shim.ts';

interface TimerOptions {
  readonly signal?: AbortSignal | undefined;
  readonly ref?: boolean | undefined;
}

/** Node does not export its class of this name. */
class AbortError extends Error {
  readonly code = 'ABORT_ERR';
  override readonly name = 'AbortError';

  constructor(signal: AbortSignal) {
    super('The operation was aborted', { cause: signal.reason });
  }
}

export function patchTimerPromises(patches: Patches): void {
  const { scheduler } = timerPromises;
  const wait = (clock: VirtualClock, delay: unknown, options?: TimerOptions): unknown =>
    sleep(clock, delay, undefined, options);
  patches.replace(timerPromises, 'setTimeout', shim(clockNow, sleep));
  patches.replace(timerPromises, 'setInterval', shim(clockNow, interval));
  patches.replace(timerPromises, 'setImmediate', shim(currentRun, immediate));
  patches.replace(scheduler, 'wait', shim(clockNow, wait, { owner: scheduler }));
  patches.replace(
    scheduler,
    'yield',
    shim(currentRun, (run) => immediate(run), { owner: scheduler }),
  );
}

function isRefused(options: unknown, delay?: unknown): boolean {
  if (!isOptional(delay, 'number') || !isRecord(options)) return true;
  const { signal, ref } = options;
  if (!isOptional(ref, 'boolean')) return true;
  if (signal === undefined) return false;
  return typeof signal !== 'object' || !signal || !('aborted' in signal) || Boolean(signal.aborted);
}

/** `start` returns the way to cancel what it started. */
function abortable<T>(
  start: (done: () => void) => () => void,
  value: T,
  signal: AbortSignal | undefined,
): Promise<T> {
  return new Promise((resolve, reject) => {
    const stopListening =
      signal &&
      onAbort(signal, () => {
        cancel();
        reject(new AbortError(signal));
      });
    const cancel = start(() => {
      stopListening?.();
      resolve(value);
    });
  });
}

function sleep(
  clock: VirtualClock,
  delay: unknown,
  value?: unknown,
  options: TimerOptions = {},
): unknown {
  if (isRefused(options, delay)) return REFUSED;
  const start = (done: () => void): (() => void) => {
    const timer = clock.set(done, delay, 'sleep');
    if (options.ref === false) timer.unref();
    return () => timer.close();
  };
  return abortable(start, value, options.signal);
}

function immediate(run: ShimmedRun, value?: unknown, options: TimerOptions = {}): unknown {
  if (isRefused(options)) return REFUSED;
  return abortable((done) => run.queueImmediate(done), value, options.signal);
}

function interval(
  clock: VirtualClock,
  delay: unknown,
  value?: unknown,
  options: TimerOptions = {},
): unknown {
  return isRefused(options, delay) ? REFUSED : ticks(clock, delay, value, options);
}

/** As in Node, an abort stops the timer at once, but a backlog that is being read is finished. */
async function* ticks(
  clock: VirtualClock,
  delay: unknown,
  value: unknown,
  { signal, ref }: TimerOptions,
): AsyncGenerator {
  if (signal?.aborted) throw new AbortError(signal);
  let unread = 0;
  let wake: (() => void) | undefined;
  const tick = (): void => {
    unread++;
    wake?.();
  };
  const timer = clock.set(tick, delay, 'interval');
  if (ref === false) timer.unref();
  const stopListening =
    signal &&
    onAbort(signal, () => {
      timer.close();
      wake?.();
    });
  try {
    for (;;) {
      if (unread === 0 && !signal?.aborted) await new Promise<void>((done) => (wake = done));
      if (unread === 0) throw new AbortError(signal!);
      unread--;
      yield value;
    }
  } finally {
    timer.close();
    stopListening?.();
  }
}
