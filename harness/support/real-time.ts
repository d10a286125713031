/** Node's own timers, taken at load, so that no fake clock can stall the kit. */
import timers from 'node:timers';

export const realSetImmediate: typeof setImmediate = timers.setImmediate;
export const realSetTimeout: typeof setTimeout = timers.setTimeout;
export const realClearTimeout: typeof clearTimeout = timers.clearTimeout;
export const realNowMs: () => number = performance.now.bind(performance);
export const wallClockMs: () => number = Date.now;

/** Node fires a longer timer at once. */
export const LONGEST_TIMER_MS: number = 2 ** 31 - 1;

export function nextTurn(): Promise<void> {
  return new Promise((resolve) => realSetImmediate(resolve));
}

/** Resolves to whether `work` settled within the time. */
export function settlesWithin(work: Promise<unknown>, limitMs: number): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = realSetTimeout(resolve, limitMs, false);
    const settled = (): void => {
      realClearTimeout(timer);
      resolve(true);
    };
    work.then(settled, settled);
  });
}

/** What keeps the event loop alive. An immediate no longer counts once its callback has returned. */
export function countResources(): { immediates: number; others: number } {
  const resources = process.getActiveResourcesInfo();
  let immediates = 0;
  for (const type of resources) if (type === 'Immediate') immediates++;
  return { immediates, others: resources.length - immediates };
}
