/** Keeps a scenario to its own rig. Calls on any other are neither reordered nor faulted. */
import type { RigState } from '../../core/seam/rig-state.ts';
import { UsageError } from '../../support/errors.ts';
import { currentRun } from '../shims/context.ts';

/** What this file needs of the run that has the thread. */
interface RunWithRig {
  readonly rig: { readonly state: RigState };
  onError(error: unknown): void;
}

/** Ends the search, if one is running and `state` is not its run's, whoever catches the error. */
export function refuseOtherRig(state: RigState | undefined, what: string): void {
  const run = currentRun() as RunWithRig | undefined;
  if (run === undefined || run.rig.state === state) return;
  // While a run waits for a real collection, anybody's code may have the thread.
  if (run.rig.state.unattributed !== undefined) return;
  const whose = state?.pacer.explores ? 'the rig of an earlier run' : "the test's own rig";
  const error = new UsageError(
    `${what} was called inside a search${state ? `, on ${whose}` : ''}, where the search can ` +
      "neither reorder nor fail calls. Use the scenario's rig, and make each stand-in inside " +
      'the scenario: explore(async (rig) => { const { api } = await rig.use(backend); … }).',
  );
  run.onError(error);
  throw error;
}
