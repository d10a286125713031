/** An isolate's timers. They run on the test's clock, keep the isolate alive, and end with it. */
import timers from 'node:timers';
import promises from 'node:timers/promises';
import { promisify } from 'node:util';
import { currentRun } from '../explore/shims/context.ts';
import { isResolver } from '../explore/shims/timers.ts';
import type { AnyFunction } from '../support/values.ts';
import type { Isolate } from './isolate.ts';

interface Timer {
  hasRef(): boolean;
  ref(): unknown;
  refresh?(): unknown;
  readonly _onTimeout?: unknown;
  readonly _destroyed?: boolean;
}

type Fate = 'firing' | 'fired' | 'cleared';

interface Options {
  readonly ref?: boolean;
  readonly signal?: AbortSignal;
}

const CLEARERS = {
  setTimeout: 'clearTimeout',
  setInterval: 'clearInterval',
  setImmediate: 'clearImmediate',
} as const;
/** Spent timers are forgotten each time that there are this many. */
const PRUNE_AT = 256;

/** Puts `around` in place of one timer's method, if it has that method. */
function extend(timer: Timer, name: 'ref' | 'refresh', around: (own: () => unknown) => void): void {
  const own = timer[name]?.bind(timer);
  if (own === undefined) return;
  const value = (): Timer => (around(own), timer);
  Object.defineProperty(timer, name, { value, writable: true, configurable: true });
}

/** What stands for `node:timers` and `node:timers/promises`. */
export function timersOf(isolate: Isolate): { timers: typeof timers; promises: object } {
  const pending = new Map<Timer, { isAlive(): boolean; clear(): void }>();
  /** For Vitest's fake timers, which do not say so themselves. */
  const fates = new WeakMap<Timer, Fate>();
  const mark = (timer: Timer, fate: Fate): void => {
    if (typeof timer === 'object' && !('_destroyed' in timer)) fates.set(timer, fate);
  };
  const ending = new AbortController();
  isolate.own({
    hasRef: () => [...pending].some(([timer, it]) => timer.hasRef() && it.isAlive()),
    end() {
      for (const timer of pending.values()) timer.clear();
      ending.abort();
    },
  });

  const setter =
    (name: keyof typeof CLEARERS) =>
    (callback: AnyFunction, ...rest: unknown[]): Timer => {
      // A search tells a sleep by its callback, which can neither throw nor need waking after.
      const isLeftAsItIs = typeof callback !== 'function' || (currentRun() && isResolver(callback));
      const entered = (...args: unknown[]): void => {
        if (name !== 'setInterval') mark(timer, 'firing');
        isolate.enter(() => callback.apply(timer, args));
        if (fates.get(timer) === 'firing') mark(timer, 'fired');
      };
      const set = globalThis[name] as AnyFunction;
      const timer = set(isLeftAsItIs ? callback : entered, ...rest) as Timer;
      const clear = (globalThis[CLEARERS[name]] as AnyFunction).bind(undefined, timer);
      const isAlive = (): boolean =>
        !fates.has(timer) && (name === 'setImmediate' ? timer.hasRef() : !timer['_destroyed']);
      const keep = (): void => {
        if (isolate.isEnding) clear();
        else pending.set(timer, { isAlive, clear });
      };
      // Either may bring back a timer that has been forgotten.
      extend(timer, 'ref', (ref) => {
        ref();
        keep();
      });
      extend(timer, 'refresh', (refresh) => {
        if (fates.get(timer) === 'cleared' || timer['_onTimeout'] === null) return;
        fates.delete(timer);
        refresh();
        keep();
      });
      if (pending.size % PRUNE_AT === PRUNE_AT - 1) {
        for (const [old, it] of pending) if (!it.isAlive()) pending.delete(old);
      }
      keep();
      return timer;
    };

  const clearer =
    (name: keyof typeof CLEARERS) =>
    (given: Timer | number | string | undefined): void => {
      (globalThis[CLEARERS[name]] as AnyFunction)(given);
      if (typeof given !== 'number' && typeof given !== 'string')
        return given && mark(given, 'cleared');
      for (const timer of pending.keys()) {
        const hasNumber = !('_destroyed' in timer) && fates.get(timer) !== 'fired';
        if (hasNumber && Number(timer) === Number(given)) mark(timer, 'cleared');
      }
    };

  const endable = (options: Options = {}): Options => ({
    ...options,
    signal: options.signal ? AbortSignal.any([options.signal, ending.signal]) : ending.signal,
  });
  const sleep = (delayMs?: number, value?: unknown, options?: Options): Promise<unknown> =>
    isolate.waitFor(promises.setTimeout(delayMs, value, endable(options)), options?.ref);
  const turn = (value?: unknown, options?: Options): Promise<unknown> =>
    isolate.waitFor(promises.setImmediate(value, endable(options)), options?.ref);
  const ownPromises = {
    setTimeout: sleep,
    setImmediate: turn,
    async *setInterval(delayMs?: number, value?: unknown, options?: Options) {
      const disown = isolate.own({ hasRef: () => options?.ref ?? true });
      try {
        yield* promises.setInterval(delayMs, value, endable(options));
      } catch (error) {
        await isolate.waitFor(Promise.reject(error));
      } finally {
        disown();
      }
    },
    scheduler: {
      wait: (delayMs: number, options?: Options) => sleep(delayMs, undefined, options),
      yield: () => turn(),
    },
  };
  const ownTimers = {
    ...timers,
    promises: ownPromises,
    setTimeout: Object.assign(setter('setTimeout'), { [promisify.custom]: sleep }),
    setInterval: setter('setInterval'),
    setImmediate: Object.assign(setter('setImmediate'), { [promisify.custom]: turn }),
    clearTimeout: clearer('setTimeout'),
    clearInterval: clearer('setInterval'),
    clearImmediate: clearer('setImmediate'),
  };
  return { timers: ownTimers as unknown as typeof timers, promises: ownPromises };
}
