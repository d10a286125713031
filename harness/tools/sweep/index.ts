/** The sweep's public names. It loads on its first call. */
import { optionsNow } from '../../support/lazy.ts';
import type { SandboxOptions, SweepOptions } from './job.ts';
import type { SandboxRun, SweepResult } from './result.ts';

export { SandboxUnavailable } from './errors.ts';
export type { SandboxOptions, SweepOptions } from './job.ts';
export type { SandboxRun, SweepPoint, SweepResult } from './result.ts';
export type { SweepDecoy, SweepScenario } from './scenario.ts';

/**
 * Reissues a decoy's pid at each point of an unmodified program, and tells who was hit. Throws a
 * `RigFailure` if no point was reached: `livelock` for a runaway, and otherwise `unfired`.
 */
export async function sweep(options: SweepOptions): Promise<SweepResult> {
  const given = optionsNow(options);
  return (await import('./sweep.ts')).sweep(given);
}

/** As `sweep`, but a hit throws a `wrong-process` failure, unless it is of the accepted class. */
export async function assertNoHit(
  options: SweepOptions & { readonly accept?: 'last-instant' },
): Promise<SweepResult> {
  const given = optionsNow(options);
  return (await import('./sweep.ts')).assertNoHit(given);
}

/** Runs the program once among the decoys, with no reuse, to see whom it signals. */
export async function runSandboxed(options: SandboxOptions): Promise<SandboxRun> {
  const given = optionsNow(options);
  return (await import('./sweep.ts')).runSandboxed(given);
}
