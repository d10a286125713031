/** Runs one scenario to a verdict, however it ends. */
import { RigFailure, UsageError } from '../core/errors.ts';
import type { FailureKind } from '../core/findings.ts';
import { nextTurn, settlesWithin } from '../core/real-time.ts';
import type { Rig } from '../core/rig.ts';
import { readSettings } from '../core/settings.ts';
import { catchStrayErrors, kindOfStray } from '../core/stray-errors.ts';
import { PlainRig, type RigOptions } from '../create-rig.ts';
import { search, SEARCH_IS_FAKE_ONLY } from '../explore/index.ts';
import type { ExploreOptions } from '../explore/options.ts';

/** With no kinds, the scenario passed. */
export interface Verdict {
  readonly kinds: readonly FailureKind[];
  readonly report: string;
}

export async function runPlain(
  scenario: (rig: Rig) => unknown,
  options: RigOptions,
  timeoutMs: number,
): Promise<Verdict> {
  const rig = new PlainRig(options);
  const stopCatching = catchStrayErrors((event, error) => {
    if (event !== 'rejectionHandled') rig.cast.recordThrow(error, undefined, kindOfStray(event));
    return true;
  });
  let fatal: { error: unknown } | undefined;
  try {
    const running = (async () => scenario(rig))().catch((error: unknown) => {
      if (error instanceof UsageError || rig.world.skipped) fatal = { error };
      else if (!(error instanceof RigFailure)) rig.cast.recordThrow(error);
      // As from a sweep or a search inside the scenario, whose kinds are what the mutant names.
      else for (const kind of error.kinds) rig.world.ledger.record(kind, error.message, []);
    });
    if (!(await settlesWithin(running, timeoutMs))) {
      rig.world.ledger.record('deadlock', `the scenario did not end within ${timeoutMs} ms`, []);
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
): Promise<Verdict> {
  // A mutant would survive most shards, and a token is for one version of the code.
  const settings = { ...readSettings(), replay: undefined, shard: undefined };
  const mode = options.mode ?? settings.mode;
  if (mode === 'hardware') options.skip?.(SEARCH_IS_FAKE_ONLY);
  const { verdict } = await search(scenario, exploreOptions, { ...settings, mode }, { wanted });
  return verdict?.failure ?? { kinds: [], report: '' };
}
