/** Catches errors that nobody handled before the test runner's own listeners see them. */
import { Patches, shared } from './patches.ts';

/** Returns whether it took the error. `rejectionHandled` comes with no error. */
export type StrayListener = (event: StrayEvent, error: unknown) => boolean;
export type StrayEvent = 'unhandledRejection' | 'uncaughtException' | 'rejectionHandled';

const EVENTS = new Set<unknown>(['unhandledRejection', 'uncaughtException', 'rejectionHandled']);
const listeners: StrayListener[] = [];

const patchEmit = shared(() => {
  const patches = new Patches();
  patches.replace(
    process,
    'emit',
    (emit) =>
      function (this: unknown, event: unknown, ...args: unknown[]): unknown {
        const taken = EVENTS.has(event) && listeners.some((it) => it(event as StrayEvent, args[0]));
        return taken || Reflect.apply(emit, this, [event, ...args]);
      },
  );
  return () => patches.restore();
});

/** The latest listener is asked first. Returns the way to stop. */
export function catchStrayErrors(listener: StrayListener): () => void {
  const unpatch = patchEmit();
  listeners.unshift(listener);
  return () => {
    if (listeners.includes(listener)) listeners.splice(listeners.indexOf(listener), 1);
    unpatch();
  };
}
