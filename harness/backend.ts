/**
 * `stuntrig/backend`: what a backend is built from. The built-in backends import the kit through
 * this file alone, so a user's own backend can do whatever they do.
 */
import type { Settings } from './core/settings.ts';
import type { LoadedDriver } from './hardware/devices/driver.ts';
import type * as IsolateParts from './isolates/index.ts';

// Declaring a backend and its sides.
export { type Backend, defineBackend } from './core/declare/backend.ts';
export type {
  BackendDeclaration,
  CallContext,
  DefaultFault,
  FaultDeclaration,
  FaultNames,
  Objection,
  OpDeclaration,
  ReviewMoment,
} from './core/declare/declaration.ts';
export type { Evidence } from './core/findings.ts';
export {
  defineSide,
  type Lockstep,
  type Side,
  type SideContext,
  type SideEvent,
  type SideParts,
} from './core/declare/side.ts';
export type { StandIn } from './core/declare/stand-in.ts';
export { lazySides } from './support/lazy.ts';

// Errors, and checks on arguments.
export { type FailureKind, InjectedFault } from './core/errors.ts';
export { messageOf, UsageError } from './support/errors.ts';
export {
  arrayOf,
  BOOLEAN,
  checkArgument,
  checkChoice,
  checkFields,
  checkFunction,
  checkInteger,
  checkValue,
  integerFrom,
  OBJECT,
  oneOf,
  optional,
  record,
  type Shape,
  shape,
  STRING,
  wrongArgument,
} from './support/schema.ts';
export { listOf } from './support/text.ts';
export { isRecord } from './support/values.ts';

// For a fake.
export { type VirtualTime, virtualTime } from './explore/shims/virtual-time.ts';
export { fakeDevices } from './hardware/fake-machine.ts';
export { callRealFs } from './support/fs/binding.ts';
export { interceptFs } from './support/fs/intercept.ts';
export { fsError, type FsRequest, type FsServer, pathText } from './support/fs/server.ts';
export { interceptedResources, Patches } from './support/patches.ts';
export { type WasmExports, type WasmInstance, WasmPool } from './support/wasm.ts';

// For a fake that runs scripts in this process, as workers or as children.
export type { Endpoint } from './isolates/endpoint.ts';
export type { Isolate } from './isolates/isolate.ts';
export type { Script } from './isolates/script.ts';
export type { IsolateTable } from './isolates/table.ts';
export type Isolates = typeof IsolateParts;
export function loadIsolates(): Promise<Isolates> {
  return import('./isolates/index.ts');
}

// For a real side.
export { loadAddon, locateAddon, locateBuilt } from './hardware/addon.ts';
export type { DeviceInfo, LoadedDriver } from './hardware/devices/driver.ts';
export { findInstalled } from './hardware/installed.ts';
export type { Prerequisite } from './hardware/prerequisite.ts';
export {
  nextTurn,
  realClearTimeout,
  realSetImmediate,
  realSetTimeout,
  settlesWithin,
} from './support/real-time.ts';
export { parseStat, STAT_POSITIONS } from './support/proc-stat.ts';
export { Reaper } from './support/reaper.ts';

/** Opens the driver that `STUNTRIG_DRIVER` names. Rejects with the remedy if it cannot be used. */
export async function openDeviceDriver(settings: Pick<Settings, 'driver'>): Promise<LoadedDriver> {
  return (await import('./hardware/devices/driver.ts')).openDeviceDriver(settings);
}

// For a differential model.
export type { Model as SideModel, Sequence as ModelSequence } from './verify/differential/model.ts';
export type { Ref as ModelRef } from './verify/differential/step.ts';
export type { ModuleRegistry, ModulesOptions } from './core/declare/modules.ts';
