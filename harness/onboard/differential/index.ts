export { type Agreement, type CompareOptions, compareSides } from './compare-sides.ts';
export type { Difference, Model, Sequence } from './model.ts';
export type { Ref } from './step.ts';
