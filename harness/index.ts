export { createRig, type RigOptions } from './create-rig.ts';
export type { Rig } from './core/rig.ts';
export { type Backend, defineBackend } from './core/backend.ts';
export type {
  BackendDeclaration,
  CallContext,
  FaultDeclaration,
  Objection,
  OpDeclaration,
} from './core/declaration.ts';
export {
  defineSide,
  type Lockstep,
  type Side,
  type SideContext,
  type SideEvent,
} from './core/side.ts';
export type { StandIn } from './core/stand-in.ts';
export type { CallRecord } from './core/calls.ts';
export type { Hold } from './core/holds.ts';
export type { Resource, ResourceApi, ResourceHandle } from './core/resource.ts';
export type { Word } from './core/word.ts';
export type { FailureKind } from './core/findings.ts';
export { InjectedFault, Misuse, RigFailure } from './core/errors.ts';
export { retainersOf } from './core/retainers.ts';
export { writeTrace } from './report/trace/write.ts';
export {
  checkMutants,
  type Mutant,
  type MutantResult,
  type MutantsOptions,
} from './mutants/check-mutants.ts';
export * from './backends/transfer/index.ts';
export {
  check,
  confirm,
  type Confirmation,
  type ConfirmOptions,
  explore,
  replay,
  type SearchResult,
} from './check.ts';
export type { ExploreOptions } from './explore/options.ts';
export type { Failure } from './explore/failure.ts';
export type { Scenario } from './explore/run.ts';
export { TokenError } from './explore/token.ts';
export { type Clock, useClock } from './explore/virtual-time.ts';
export * from './backends/chip/index.ts';
export * from './backends/processes/index.ts';
export * from './backends/session/index.ts';
export * from './onboard/index.ts';
export * from './sweep/index.ts';
