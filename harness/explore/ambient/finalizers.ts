/**
 * A real finalizer would fire in some later run. So within a run a registration is only noted,
 * and `rig.drop` turns its callback into something that the scheduler may run.
 */
import { finalizeNow, realRegister } from '../../core/collection.ts';
import { isObject } from '../../core/handles.ts';
import type { Patches } from '../../core/patches.ts';
import { ambient } from './current.ts';

type Registry = FinalizationRegistry<unknown>;

/** The callbacks of the registries that were made while the shim was installed. */
const callbacks = new WeakMap<Registry, (held: unknown) => void>();

export class Registration {
  readonly registry: Registry;
  readonly #held: unknown;
  /** Set while its callback is waiting for the scheduler. */
  withdraw: (() => void) | undefined;
  active = true;

  constructor(registry: Registry, held: unknown) {
    this.registry = registry;
    this.#held = held;
  }

  onWithdraw(withdraw: () => void): void {
    this.withdraw = withdraw;
  }

  /** An older registry hides its callback, which only a real collection can then reach. */
  finalize(): void | Promise<void> {
    this.active = false;
    const callback = callbacks.get(this.registry);
    if (callback === undefined) {
      return finalizeNow(() => void realRegister.call(this.registry, {}, this.#held));
    }
    callback(this.#held);
  }
}

export class Finalizers {
  readonly dropped = new WeakSet<object>();
  readonly #byTarget = new WeakMap<object, Registration[]>();
  readonly #byToken = new WeakMap<object, Registration[]>();

  register(registry: Registry, target: object, held: unknown, token: unknown): void {
    const registration = new Registration(registry, held);
    append(this.#byTarget, target, registration);
    if (isObject(token)) append(this.#byToken, token, registration);
  }

  unregister(registry: Registry, token: object): boolean {
    const found = (this.#byToken.get(token) ?? []).filter(
      (it) => it.active && it.registry === registry,
    );
    for (const registration of found) {
      registration.active = false;
      registration.withdraw?.();
    }
    return found.length > 0;
  }

  drop(target: object): Registration[] {
    if (this.dropped.has(target)) return [];
    this.dropped.add(target);
    return (this.#byTarget.get(target) ?? []).filter((it) => it.active);
  }
}

function append(map: WeakMap<object, Registration[]>, key: object, value: Registration): void {
  map.set(key, [...(map.get(key) ?? []), value]);
}

const finalizersNow = (): Finalizers | undefined => ambient.current?.run?.finalizers;

export function patchFinalizers(patches: Patches): void {
  const prototype = FinalizationRegistry.prototype as Registry;
  patches.replace(
    prototype,
    'register',
    (real) =>
      function (this: Registry, target: object, held: unknown, token?: object): void {
        const finalizers = isObject(target) && target !== held ? finalizersNow() : undefined;
        if (finalizers) finalizers.register(this, target, held, token);
        else real.call(this, target, held, token);
      },
  );
  patches.replace(
    prototype,
    'unregister',
    (real) =>
      function (this: Registry, token: object): boolean {
        return real.call(this, token) || (finalizersNow()?.unregister(this, token) ?? false);
      },
  );
  patches.replace(
    WeakRef.prototype as WeakRef<object>,
    'deref',
    (real) =>
      function (this: WeakRef<object>): object | undefined {
        const target = real.call(this);
        return target && finalizersNow()?.dropped.has(target) ? undefined : target;
      },
  );
  patches.replace(
    globalThis,
    'FinalizationRegistry',
    (Real) =>
      new Proxy(Real, {
        construct(target, args: [(held: unknown) => void], newTarget): object {
          const registry = Reflect.construct(target, args, newTarget) as Registry;
          callbacks.set(registry, args[0]);
          return registry;
        },
      }),
  );
}
