/** Shims that send a run's weak references and finalizers to that run. */
import type { Patches } from '../../support/patches.ts';
import { isObject } from '../../support/values.ts';
import { currentRun } from './context.ts';
import { callbacks, type Finalizers, type Registry } from './registrations.ts';

const finalizersNow = (): Finalizers | undefined => currentRun()?.finalizers;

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
    'WeakRef',
    (Real) =>
      new Proxy(Real, {
        construct(target, args: [object], newTarget): object {
          const reference = Reflect.construct(target, args, newTarget) as object;
          if (isObject(args[0])) finalizersNow()?.noteWeakRef(args[0]);
          return reference;
        },
      }),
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
