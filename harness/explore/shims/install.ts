import { UsageError } from '../../support/errors.ts';
import { resumeOptimizer } from '../../support/optimizer.ts';
import { Patches, shared } from '../../support/patches.ts';
import { catchStrayErrors } from '../../support/stray-errors.ts';
import { builtinExportsSyncer } from './builtin-exports.ts';
import { currentRun, endScopes } from './context.ts';
import { patchFinalizers } from './finalizers.ts';
import { isFaked, isFrozenDate, isSpy, startOfFakeTimers } from './mocks.ts';
import { patchRandomness } from './randomness.ts';
import { patchReadings } from './readings.ts';
import { isShim } from './shim.ts';
import { patchTimerPromises } from './timer-promises.ts';
import { patchTimers } from './timers.ts';
import { patchUnhooked } from './unhooked.ts';
import { patchVitestTimers } from './vitest-timers.ts';

const MANY_RUNS = 200;

const patches = new Patches();
/** Made only when a search is long enough to repay it. */
let areIntact: (() => boolean) | undefined;
let resets = 0;
let fakedStartMs: number | undefined;

/** Installs the shims, or joins those that are there. Returns the way to leave. */
export const installShims: () => () => void = shared(() => {
  const syncExports = builtinExportsSyncer();
  fakedStartMs = startOfFakeTimers();
  patchTimers(patches);
  patchTimerPromises(patches);
  patchReadings(patches);
  patchVitestTimers(patches);
  patchRandomness(patches);
  patchUnhooked(patches);
  patchFinalizers(patches);
  syncExports();
  areIntact = undefined;
  resets = 0;
  const stopCatching = catchStrayErrors((event, error) => {
    const run = currentRun();
    run?.onStray(event, error);
    return run !== undefined;
  });
  return () => {
    stopCatching();
    resumeOptimizer();
    patches.restore();
    syncExports();
  };
});

/** Between two runs: takes off the spies and the date that a scenario laid over the shims. */
export function resetShims(): void {
  if (++resets === MANY_RUNS) areIntact = patches.intactTest();
  if (!areIntact?.()) repairShims();
  if (fakedStartMs === undefined || fakedStartMs === startOfFakeTimers()) return;
  throw new UsageError(
    'Under vi.useFakeTimers(), vi.setSystemTime() cannot move the clock of a search that has ' +
      'begun. Call it before the search, or await a timer in the scenario.',
  );
}

function repairShims(): void {
  for (const { target, key, old, value } of patches.made) {
    const found = target[key];
    if (found === value) continue;
    if (isSpy(old) && !isSpy(found) && !isFaked(found)) {
      throw new UsageError(
        `The spy on ${String(key)} was made before the search and restored inside it, which ` +
          'takes the search off its clock or its seed. Do both in the scenario, or both outside.',
      );
    }
    if (isSpy(found) || isFrozenDate(found) || isShim(found) || found === old) {
      target[key] = value;
    } else if (key === 'setTimeout') {
      throw new UsageError(
        'Something replaced setTimeout during the search, most likely vi.useFakeTimers(). ' +
          'The explorer has its own virtual clock: remove that call from the scenario.',
      );
    }
  }
}

/** As `installShims`, for code that uses `within`. */
export const installScopes: () => () => void = shared(() => {
  const uninstall = installShims();
  return () => {
    endScopes();
    uninstall();
  };
});
