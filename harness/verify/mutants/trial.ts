/** Runs one scenario to a verdict, however it ends. */
import { type FailureKind, RigFailure } from '../../core/errors.ts';
import { kindOfStray } from '../../core/rig/actors.ts';
import type { Rig } from '../../core/rig/rig.ts';
import { readSettings } from '../../core/settings.ts';
import { PlainRig, type RigOptions } from '../../create-rig.ts';
import { search } from '../../explore/search/index.ts';
import { type ExploreOptions, SEARCH_IS_FAKE_ONLY } from '../../explore/search/options.ts';
import { fakeMachine } from '../../hardware/fake-machine.ts';
import { UsageError } from '../../support/errors.ts';
import { nextTurn, settlesWithin } from '../../support/real-time.ts';
import { catchStrayErrors } from '../../support/stray-errors.ts';

/** With no kinds, the scenario passed. */
export interface MutantVerdict {
  readonly kinds: readonly FailureKind[];
  readonly report: string;
}

export async function runPlain(
  scenario: (rig: Rig) => unknown,
  options: RigOptions,
  timeoutMs: number,
): Promise<MutantVerdict> {
  const rig = new PlainRig(options);
  const stopCatching = catchStrayErrors((event, error) => {
    if (event !== 'rejectionHandled') rig.actors.recordThrow(error, undefined, kindOfStray(event));
    return true;
  });
  let fatal: { error: unknown } | undefined;
  try {
    const running = (async () => scenario(rig))().catch((error: unknown) => {
      if (error instanceof UsageError || rig.state.skipped) fatal = { error };
      else if (!(error instanceof RigFailure)) rig.actors.recordThrow(error);
      // As from a sweep or a search inside the scenario, whose kinds are what the mutant names.
      else for (const kind of error.kinds) rig.state.ledger.record(kind, error.message, []);
    });
    if (!(await settlesWithin(running, timeoutMs))) {
      rig.state.ledger.record('deadlock', `the scenario did not end within ${timeoutMs} ms`, []);
    }
    await nextTurn();
    await rig.close();
  } catch (error) {
    if (fatal === undefined) {
      if (!(error instanceof RigFailure)) throw error;
      return { kinds: error.kinds, report: error.message };
    }
  } finally {
    stopCatching();
  }
  if (fatal) throw fatal.error;
  return { kinds: [], report: '' };
}

/** The search goes on past failures that lack the `wanted` kind. */
export async function runExplored(
  scenario: (rig: Rig) => unknown,
  options: RigOptions,
  exploreOptions: ExploreOptions,
  wanted: FailureKind | undefined,
): Promise<MutantVerdict> {
  // A mutant would survive most shards, and a token is for one version of the code.
  const settings = { ...readSettings(), replay: undefined, shard: undefined };
  const mode = options.mode ?? settings.mode;
  if (mode === 'hardware') options.skip?.(SEARCH_IS_FAKE_ONLY);
  const backendModes = options.mode ? undefined : settings.backendModes;
  const { verdicts } = await search(
    scenario,
    exploreOptions,
    { ...settings, mode, backendModes },
    { wanted, machine: fakeMachine(settings) },
  );
  const verdict = verdicts.find(({ failure }) => failure.kinds.includes(wanted!)) ?? verdicts[0];
  return verdict?.failure ?? { kinds: [], report: '' };
}
