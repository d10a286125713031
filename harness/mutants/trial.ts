/** Runs one plain scenario to a verdict, however it ends. */
import { RigFailure, UsageError } from '../core/errors.ts';
import type { FailureKind } from '../core/findings.ts';
import { nextTurn, settlesWithin } from '../core/real-time.ts';
import type { Rig } from '../core/rig.ts';
import { catchStrayErrors, kindOfStray } from '../core/stray-errors.ts';
import { PlainRig, type RigOptions } from '../create-rig.ts';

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
      else rig.cast.recordThrow(error);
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
