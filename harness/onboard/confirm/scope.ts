/**
 * In a search, all that runs is the scenario's or a fake's, and so is on virtual time. A real side
 * needs real timers and real I/O in between, so here virtual time follows the scenario's own code.
 */
import { AsyncLocalStorage } from 'node:async_hooks';
import { shared } from '../../core/patches.ts';
import { type Ambient, ambient } from '../../explore/ambient/current.ts';
import { installShims } from '../../explore/ambient/install.ts';

/** `null` is for code that is known to be outside. */
const scopes = new AsyncLocalStorage<Ambient | null>();

/** Returns the way to leave. */
export const installScopes: () => () => void = shared(() => {
  const uninstallShims = installShims();
  let unscoped = ambient.current;
  Object.defineProperty(ambient, 'current', {
    get() {
      const scope = scopes.getStore();
      return scope === undefined ? unscoped : (scope ?? undefined);
    },
    set(value: Ambient | undefined) {
      unscoped = value;
    },
  });
  return () => {
    Object.defineProperty(ambient, 'current', { value: unscoped, writable: true });
    scopes.disable();
    uninstallShims();
  };
});

/** Runs `work`, and all that it goes on to await, on that clock or with `null` on the real one. */
export function within<T>(scope: Ambient | null, work: () => T): T {
  return scopes.run(scope, work);
}
