import { syncBuiltinESMExports } from 'node:module';
import { UsageError } from '../../core/errors.ts';
import { Patches, shared } from '../../core/patches.ts';
import { catchStrayErrors } from '../../core/stray-errors.ts';
import { ambient } from './current.ts';
import { patchFinalizers } from './finalizers.ts';
import { patchRandomness } from './randomness.ts';
import { patchTime } from './timers.ts';
import { patchUnhooked } from './unhooked.ts';

let setTimeoutShim: unknown;

/** Installs the shims, or joins those that are there. Returns the way to leave. */
export const installShims: () => () => void = shared(() => {
  const patches = new Patches();
  patchTime(patches);
  patchRandomness(patches);
  patchUnhooked(patches);
  patchFinalizers(patches);
  syncBuiltinESMExports();
  setTimeoutShim = globalThis.setTimeout;
  const stopCatching = catchStrayErrors((event, error) => {
    const run = ambient.current?.run;
    run?.onStray(event, error);
    return run !== undefined;
  });
  return () => {
    stopCatching();
    patches.restore();
    syncBuiltinESMExports();
  };
});

export function checkShimsIntact(): void {
  if (globalThis.setTimeout === setTimeoutShim) return;
  throw new UsageError(
    'Something replaced setTimeout during the search, most likely vi.useFakeTimers(). ' +
      'The explorer has its own virtual clock: remove that call from the scenario.',
  );
}
