/**
 * The one list of the built-in backends. Its named exports are public, through `stuntrig`. Its
 * default export is for the fixtures, `stuntrig doctor` and `stuntrig differential`.
 */
import type { Backend, Prerequisite, SideModel } from '../backend.ts';
import type { AnyModel } from '../verify/differential/model.ts';
import { chipBackend } from './chip/declaration.ts';
import { filesBackend } from './files/declaration.ts';
import { processesBackend } from './processes/declaration.ts';
import { sessionBackend } from './session/declaration.ts';
import { threadsBackend } from './threads/declaration.ts';
import { transferBackend } from './transfer/declaration.ts';
import type { WebGpuApi, WebGpuControls, WebGpuFaults } from './webgpu/api.ts';
import { webgpuBackend } from './webgpu/declaration.ts';

export type {
  TransferApi,
  Vram,
  XferAgent,
  XferDesc,
  XferDlist,
  XferPackedList,
  XferReq,
  XferStridedList,
  XferTelemetry,
} from './transfer/api.ts';
export { transferBackend, type TransferStandIn } from './transfer/declaration.ts';
export { TransferError } from './transfer/error.ts';

export type {
  ChipChildCommand,
  ChipChildExit,
  ChipChildResult,
  ChipChildStep,
  ChipApi,
  ChipCallable,
  ChipMailboxState,
} from './chip/api.ts';
export { chipBackend, type ChipStandIn } from './chip/declaration.ts';
export { ChipError, type ChipErrorCode } from './chip/error.ts';
export type { Chip, ChipChild, ChipBuffer, ChipRun } from './chip/handles.ts';
export { vectorAdd } from './chip/vector-add.ts';

export { filesBackend, type FilesStandIn } from './files/declaration.ts';

export type {
  Decoy,
  DecoySpec,
  Pidfd,
  ProcessesApi,
  ProcessStat,
  ProcessTable,
} from './processes/api.ts';
export { processesBackend, type ProcessesStandIn } from './processes/declaration.ts';
export { ProcessError } from './processes/error.ts';

export type {
  SessionApi,
  SessionPlan,
  SessionRequest,
  SessionResult,
  SessionRuntime,
  SessionStopEvent,
} from './session/api.ts';
export { sessionBackend, type SessionStandIn } from './session/declaration.ts';
export { SessionError } from './session/error.ts';

export type { ThreadsApi } from './threads/api.ts';
export { threadsBackend, type ThreadsStandIn } from './threads/declaration.ts';

export type { WebGpuCanvas, WebGpuDispatch } from './webgpu/api.ts';
export { webgpuBackend, type WebGpuStandIn } from './webgpu/declaration.ts';

interface BuiltIn<Api, Faults, Controls> {
  readonly backend: Backend<Api, Faults, Controls>;
  loadModel(): Promise<AnyModel>;
  loadPrerequisites(): Promise<readonly Prerequisite[]>;
}

function builtIn<Api, Faults, Controls>(
  backend: Backend<Api, Faults, Controls>,
  model: () => Promise<{ model: SideModel<Api, Faults, Controls> }>,
  doctor: () => Promise<{ prerequisites: readonly Prerequisite[] }>,
): BuiltIn<Api, Faults, Controls> {
  return {
    backend,
    loadModel: async () => (await model()).model as unknown as AnyModel,
    loadPrerequisites: async () => (await doctor()).prerequisites,
  };
}

/** By the backend's name, which is also its fixture's. */
const BUILT_IN = {
  /** NIXL's transfer agent, in this test's rig. */
  transfer: builtIn(
    transferBackend,
    () => import('./transfer/model.ts'),
    () => import('./transfer/doctor.ts'),
  ),
  /** Chip workers, in this test's rig. */
  chips: builtIn(
    chipBackend,
    () => import('./chip/model.ts'),
    () => import('./chip/doctor.ts'),
  ),
  /** A process table, in this test's rig. */
  processes: builtIn(
    processesBackend,
    () => import('./processes/model.ts'),
    () => import('./processes/doctor.ts'),
  ),
  /** Session runtimes, in this test's rig. */
  sessions: builtIn(
    sessionBackend,
    () => import('./session/model.ts'),
    () => import('./session/doctor.ts'),
  ),
  /** The disk behind `node:fs`, in this test's rig. */
  files: builtIn(
    filesBackend,
    () => import('./files/model.ts'),
    () => import('./files/doctor.ts'),
  ),
  /** Worker threads, in this test's rig. */
  threads: builtIn(
    threadsBackend,
    () => import('./threads/model.ts'),
    () => import('./threads/doctor.ts'),
  ),
  /** A WebGPU implementation, in this test's rig. */
  // oxlint-disable-next-line typescript/no-unnecessary-type-assertion -- see below
  webgpu: builtIn(
    webgpuBackend,
    () => import('./webgpu/model.ts'),
    () => import('./webgpu/doctor.ts'),
    // Left to inference, the shipped type would name `GPU`, which a project may lack.
  ) as BuiltIn<WebGpuApi, WebGpuFaults, WebGpuControls>,
};

export default BUILT_IN;
