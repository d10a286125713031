/** Shims for the timers that take a callback. */
import timers from 'node:timers';
import timerPromises from 'node:timers/promises';
import { promisify } from 'node:util';
import type { Patches } from '../../support/patches.ts';
import type { AnyFunction } from '../../support/values.ts';
import { Referenced, type TimerKind, type VirtualClock, VirtualTimer } from './clock.ts';
import { currentRun, type ShimmedRun } from './context.ts';
import { isSpy } from './mocks.ts';
import { clockNow, REFUSED, shim } from './shim.ts';

/** What `setImmediate` returns, under the name of Node's class. */
class Immediate extends Referenced {
  /** Node's own `clearImmediate` would otherwise take it off the count of the real ones. */
  readonly _destroyed = true;
  readonly #cancel: () => void;
  #isPending = true;

  constructor(run: ShimmedRun, callback: AnyFunction, args: unknown[]) {
    super();
    this.#cancel = run.queueImmediate(() => {
      this.#isPending = false;
      callback.apply(this, args);
    });
  }

  override hasRef(): boolean {
    return this.#isPending && super.hasRef();
  }

  [Symbol.dispose](): void {
    this.#isPending = false;
    this.#cancel();
  }
}

export function patchTimers(patches: Patches): void {
  const setTimeout = shim(clockNow, setter('timeout'), promising('setTimeout'));
  const setImmediate = shim(currentRun, immediate, promising('setImmediate'));
  for (const owner of [globalThis, timers] as (typeof timers)[]) {
    patches.replace(owner, 'setTimeout', setTimeout);
    patches.replace(owner, 'setInterval', shim(clockNow, setter('interval')));
    patches.replace(owner, 'setImmediate', setImmediate);
    patches.replace(owner, 'clearTimeout', clearer(VirtualTimer));
    patches.replace(owner, 'clearInterval', clearer(VirtualTimer));
    patches.replace(owner, 'clearImmediate', clearer(Immediate));
  }
  patches.replace(AbortSignal, 'timeout', shim(clockNow, abortAfter));
}

/** A promise's own `resolve` is native, nameless and takes one argument. */
export function isResolver(callback: AnyFunction): boolean {
  return (
    callback.name === '' &&
    callback.length === 1 &&
    !('prototype' in callback) &&
    String(callback).includes('[native code]')
  );
}

function setter(kind: TimerKind) {
  return (clock: VirtualClock, callback: AnyFunction, delay: unknown, ...args: unknown[]) => {
    if (typeof callback !== 'function') return REFUSED;
    const timer: VirtualTimer = clock.set(
      () => void callback.apply(timer, args),
      delay,
      kind === 'timeout' && isResolver(callback) ? 'sleep' : kind,
    );
    return timer;
  };
}

function immediate(run: ShimmedRun, callback: AnyFunction, ...args: unknown[]): unknown {
  return typeof callback === 'function' ? new Immediate(run, callback, args) : REFUSED;
}

/** A timer may be cleared by somebody other than its run, and a run may clear a real one. */
function clearer(Handle: typeof VirtualTimer | typeof Immediate): (real: unknown) => AnyFunction {
  return (real) =>
    new Proxy(real as AnyFunction, {
      apply(target, self, args: unknown[]): unknown {
        const [handle] = args;
        const isId = typeof handle === 'number' || typeof handle === 'string';
        const timer = (isId && clockNow()?.byId.get(Number(handle))) || handle;
        const isVirtual = timer instanceof VirtualTimer || timer instanceof Immediate;
        if (timer instanceof Handle) timer[Symbol.dispose]();
        // Node ignores a handle that is spent, and a spy must see the call.
        const isSafe = !isVirtual || (timer['_destroyed'] && isSpy(target));
        return isSafe ? Reflect.apply(target, self, args) : undefined;
      },
    });
}

/** `util.promisify` must find the shim in `timers/promises`, even over fake timers. */
function promising(name: 'setTimeout' | 'setImmediate'): { traps: ProxyHandler<AnyFunction> } {
  const get = (real: AnyFunction, key: PropertyKey): unknown =>
    key === promisify.custom ? timerPromises[name] : Reflect.get(real, key);
  return { traps: { get } };
}

function abortAfter(clock: VirtualClock, delayMs: unknown): unknown {
  if (typeof delayMs !== 'number' || delayMs !== delayMs >>> 0) return REFUSED;
  const controller = new AbortController();
  const reason = (): unknown =>
    new DOMException('The operation was aborted due to timeout', 'TimeoutError');
  clock.set(() => controller.abort(reason()), delayMs, 'timeout').unref();
  return controller.signal;
}
