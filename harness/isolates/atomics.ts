/** Isolates share the test's thread, so one that blocked would stop whoever could wake it. */
import { UsageError } from '../support/errors.ts';
import { currentIsolate, insistOn } from './isolate.ts';

type Wait = (array: never, index: number, value: never, timeoutMs?: number) => string;

export function blockingError(what: string): UsageError {
  return insistOn(
    new UsageError(
      `${what} in ${currentIsolate()?.name ?? 'the main thread'} would block for good, since ` +
        'intercepted workers share one thread with the test. Wait for a message instead, or run ' +
        'the test on real threads with STUNTRIG_MODE=hardware. A pool has an option for it: ' +
        "`useAtomics: false` in tinypool and piscina 4, `atomics: 'disabled'` in piscina 5.",
    ),
  );
}

/** An `Atomics.wait` that answers whenever it need not block. */
export function refusingWait(wait: Wait, mayBlock: () => boolean = () => false): Wait {
  return (array, index, value, timeoutMs) => {
    if (mayBlock()) return wait(array, index, value, timeoutMs);
    const answer = wait(array, index, value, 0);
    if (answer !== 'timed-out' || Number(timeoutMs) <= 0) return answer;
    throw blockingError('Atomics.wait');
  };
}
