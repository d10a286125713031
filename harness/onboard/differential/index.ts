export {
  type Agreement as SideAgreement,
  type CompareOptions as CompareSidesOptions,
  compareSides,
} from './compare-sides.ts';
export type {
  Difference as SideDifference,
  Model as SideModel,
  Sequence as ModelSequence,
} from './model.ts';
export type { Ref as ModelRef } from './step.ts';
