export { createRig, type RigOptions } from './create-rig.ts';
export type { Allowance } from './core/rules.ts';
export type { Rig } from './core/rig/rig.ts';
export { type Backend, defineBackend } from './core/declare/backend.ts';
export type {
  BackendDeclaration,
  CallContext,
  FaultDeclaration,
  Objection,
  OpDeclaration,
} from './core/declare/declaration.ts';
export {
  defineSide,
  type Lockstep,
  type Side,
  type SideContext,
  type SideEvent,
} from './core/declare/side.ts';
export type { LoadOptions } from './core/declare/modules.ts';
export type { CallRecord, Hold, StandIn } from './core/declare/stand-in.ts';
export type { Resource, ResourceApi, ResourceHandle } from './core/rig/resource.ts';
export type { Word } from './core/rig/word.ts';
export { type FailureKind, InjectedFault, Misuse, RigFailure } from './core/errors.ts';
export { retainersOf } from './support/retainers.ts';
export { writeTrace } from './report/trace/write.ts';
export * from './verify/index.ts';
export * from './backends/index.ts';
export {
  check,
  confirm,
  type Confirmation,
  type ConfirmOptions,
  explore,
  replay,
  type SearchResult,
} from './check.ts';
export type { ExploreOptions } from './explore/search/options.ts';
export type { Failure } from './explore/search/failure.ts';
export type { Scenario } from './explore/run/base-run.ts';
export { TokenError } from './explore/replay/token.ts';
export { type Clock, useClock } from './explore/shims/use-clock.ts';
export type { DeviceDriver } from './core/declare/devices.ts';
export { type FakeGauge, fakeGauge } from './hardware/memory/fake.ts';
export type {
  DeviceReading,
  MemoryGauge,
  MemoryHolder,
  MemoryReading,
} from './hardware/memory/gauge.ts';
export {
  preflight,
  type PreflightOptions,
  type PreflightResult,
} from './tools/preflight/preflight.ts';
export { reclaim, type ReclaimOptions, type ReclaimReport } from './tools/reclaim/index.ts';
export { UsageError } from './support/errors.ts';
export * from './tools/sweep/index.ts';
