/** The public names of the mutant runner and the differential run. Each loads on its first call. */
import { optionsNow } from '../support/lazy.ts';
import type { Agreement, CompareOptions } from './differential/compare-sides.ts';
import type { Model } from './differential/model.ts';
import type { MutantResult, MutantsOptions } from './mutants/check-mutants.ts';

export type {
  Agreement as SideAgreement,
  CompareOptions as CompareSidesOptions,
} from './differential/compare-sides.ts';
export type {
  Difference as SideDifference,
  Model as SideModel,
  Sequence as ModelSequence,
} from './differential/model.ts';
export type { Ref as ModelRef } from './differential/step.ts';
export type { Mutant, MutantResult, MutantsOptions } from './mutants/check-mutants.ts';

/** Prints the table. Throws a `RigFailure` if the original fails or a mutant is not caught. */
export async function checkMutants<Subject = string>(
  options: MutantsOptions<Subject>,
): Promise<MutantResult[]> {
  const given = optionsNow(options);
  return (await import('./mutants/check-mutants.ts')).checkMutants(given);
}

/**
 * Runs the model's sequences on the fake and on the real side, whatever the mode. At the first
 * disagreement that the model does not list, it throws a `RigFailure` that contains a test for it.
 */
export async function compareSides<Api, Faults, Controls>(
  model: Model<Api, Faults, Controls>,
  options: CompareOptions = {},
): Promise<Agreement> {
  const given = optionsNow(options);
  return (await import('./differential/compare-sides.ts')).compareSides(model, given);
}
