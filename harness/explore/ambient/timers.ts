/** Shims for every way in which Node code sets a timer or reads the time. */
import timers from 'node:timers';
import timerPromises from 'node:timers/promises';
import { promisify } from 'node:util';
import type { AnyFunction } from '../../core/declaration.ts';
import type { Patches } from '../../core/patches.ts';
import { type TimerKind, type VirtualClock, VirtualTimer } from './clock.ts';
import { ambient, type AmbientRun } from './current.ts';
import { Referenced } from './referenced.ts';

interface PromiseOptions {
  readonly signal?: AbortSignal | undefined;
  readonly ref?: boolean | undefined;
}

/** What `setImmediate` returns. */
class VirtualImmediate extends Referenced {
  readonly #cancel: () => void;

  constructor(cancel: () => void) {
    super();
    this.#cancel = cancel;
  }

  [Symbol.dispose](): void {
    this.#cancel();
  }
}

/** A shim that calls `virtual` when there is a `context`, and otherwise what it replaced. */
export function shim<Context>(
  context: () => Context | undefined,
  virtual: (context: Context, ...args: never[]) => unknown,
): (real: unknown) => AnyFunction {
  return (real) =>
    Object.assign(function (this: unknown, ...args: never[]): unknown {
      const found = context();
      return found ? virtual(found, ...args) : Reflect.apply(real as AnyFunction, this, args);
    }, real);
}

const clockNow = (): VirtualClock | undefined => ambient.current?.clock;
export const runNow = (): AmbientRun | undefined => ambient.current?.run;

export function patchTime(patches: Patches): void {
  for (const owner of [globalThis, timers] as (typeof timers)[]) {
    patches.replace(owner, 'setTimeout', promising(setter('timeout'), 'setTimeout'));
    patches.replace(owner, 'setInterval', setter('interval'));
    patches.replace(owner, 'setImmediate', promising(setImmediateShim, 'setImmediate'));
    patches.replace(owner, 'clearTimeout', clearer);
    patches.replace(owner, 'clearInterval', clearer);
    patches.replace(owner, 'clearImmediate', clearer);
  }
  patches.replace(timerPromises, 'setTimeout', shim(clockNow, sleep));
  patches.replace(timerPromises, 'setInterval', shim(clockNow, ticks));
  patches.replace(timerPromises, 'setImmediate', shim(runNow, immediate));
  patches.replace(
    timerPromises.scheduler,
    'yield',
    shim(runNow, (run) => immediate(run)),
  );
  patches.replace(
    timerPromises.scheduler,
    'wait',
    shim(clockNow, (clock, delay: number, options?: PromiseOptions) =>
      sleep(clock, delay, undefined, options),
    ),
  );
  patches.replace(AbortSignal, 'timeout', shim(clockNow, abortAfter));
  patchReadings(patches);
}

function patchReadings(patches: Patches): void {
  patches.replace(
    performance,
    'now',
    shim(clockNow, (clock) => clock.read().performance!.now()),
  );
  patches.replace(process, 'hrtime', (real) =>
    Object.assign(
      shim(clockNow, (clock, since?: [number, number]) => clock.read().hrtime(since))(real),
      {
        bigint: shim(
          clockNow,
          (clock) => BigInt(clock.read().performance!.now()) * 1_000_000n,
        )(Reflect.get(real, 'bigint')),
      },
    ),
  );
  patches.replace(
    Date,
    'now',
    shim(clockNow, (clock) => clock.read().now),
  );
  patches.replace(globalThis, 'Date', (RealDate) => {
    const date: DateConstructor = new Proxy(RealDate, {
      apply: () => new date().toString(),
      construct: (_target, args, newTarget) => {
        const now = args.length === 0 ? clockNow()?.read().now : undefined;
        const constructor = newTarget === date ? RealDate : newTarget;
        return Reflect.construct(RealDate, now === undefined ? args : [now], constructor) as object;
      },
    });
    return date;
  });
}

function checkCallback(callback: unknown): void {
  if (typeof callback === 'function') return;
  const error = new TypeError('The "callback" argument must be of type function.');
  throw Object.assign(error, { code: 'ERR_INVALID_ARG_TYPE' });
}

function setter(kind: TimerKind): (real: unknown) => AnyFunction {
  return shim(clockNow, (clock, callback: AnyFunction, delay: unknown, ...args: unknown[]) => {
    checkCallback(callback);
    // A promise's own `resolve` is native, nameless and takes one argument.
    const isResolver =
      callback.name === '' &&
      callback.length === 1 &&
      !('prototype' in callback) &&
      String(callback).includes('[native code]');
    const timer: VirtualTimer = clock.set(
      () => void callback.apply(timer, args),
      delay,
      kind === 'timeout' && isResolver ? 'sleep' : kind,
    );
    return timer;
  });
}

const setImmediateShim = shim(runNow, (run, callback: AnyFunction, ...args: unknown[]) => {
  checkCallback(callback);
  return new VirtualImmediate(run.queueImmediate(() => void callback(...args)));
});

/** A timer may be cleared by somebody other than its run, and a run may clear a real one. */
function clearer(real: unknown): AnyFunction {
  return (handle: unknown): void => {
    const timer = typeof handle === 'object' ? handle : (clockNow()?.find(handle) ?? handle);
    if (timer instanceof VirtualTimer || timer instanceof VirtualImmediate) timer[Symbol.dispose]();
    else (real as AnyFunction)(handle);
  };
}

function promising(
  make: (real: unknown) => AnyFunction,
  name: 'setTimeout' | 'setImmediate',
): (real: unknown) => AnyFunction {
  const promised = (...args: unknown[]): unknown =>
    Reflect.apply(timerPromises[name], undefined, args);
  return (real) => Object.assign(make(real), { [promisify.custom]: promised });
}

function abortError(signal: AbortSignal): Error {
  const error = new Error('The operation was aborted', { cause: signal.reason });
  return Object.assign(error, { name: 'AbortError', code: 'ABORT_ERR' });
}

/** `start` returns the way to cancel what it started. */
function abortable<T>(
  start: (done: () => void) => () => void,
  value: T,
  signal: AbortSignal | undefined,
): Promise<T> {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) throw abortError(signal);
    const abort = (): void => {
      cancel();
      reject(abortError(signal!));
    };
    const cancel = start(() => {
      signal?.removeEventListener('abort', abort);
      resolve(value);
    });
    signal?.addEventListener('abort', abort, { once: true });
  });
}

function sleep(
  clock: VirtualClock,
  delay: unknown,
  value?: unknown,
  options: PromiseOptions = {},
): Promise<unknown> {
  const start = (done: () => void): (() => void) => {
    const timer = clock.set(done, delay, 'sleep');
    if (options.ref === false) timer.unref();
    return () => timer.close();
  };
  return abortable(start, value, options.signal);
}

function immediate(
  run: AmbientRun,
  value?: unknown,
  options: PromiseOptions = {},
): Promise<unknown> {
  return abortable((done) => run.queueImmediate(done), value, options.signal);
}

async function* ticks(
  clock: VirtualClock,
  delay: unknown,
  value?: unknown,
  options: PromiseOptions = {},
): AsyncGenerator {
  let unread = 0;
  let wake: (() => void) | undefined;
  const timer = clock.set(
    () => {
      unread++;
      wake?.();
    },
    delay,
    'interval',
  );
  if (options.ref === false) timer.unref();
  const wait = (done: () => void): (() => void) => {
    wake = done;
    return () => timer.close();
  };
  try {
    for (;;) {
      if (unread === 0 || options.signal?.aborted) await abortable(wait, value, options.signal);
      unread--;
      yield value;
    }
  } finally {
    timer.close();
  }
}

function abortAfter(clock: VirtualClock, delayMs: number): AbortSignal {
  const controller = new AbortController();
  const reason = (): unknown =>
    new DOMException('The operation was aborted due to timeout', 'TimeoutError');
  clock.set(() => controller.abort(reason()), delayMs, 'timeout').unref();
  return controller.signal;
}
