import { findHandle, openHandle } from '../common/handles';
import { create } from '../common/heap';
import { List } from '../common/list';
import { MapState, Problem, Role } from './codes';

const OBJECT = 1;

export const enum Stage {
  Open,
  /** An encoder with a pass under way. */
  Locked,
  /** An encoder that has ended, or a command buffer that has been submitted. */
  Ended,
}

/** Any WebGPU object. Each has the fields of its own sort, and the rest stay zero. */
@unmanaged
export class GpuObject {
  handle: i32;
  role: Role;
  /** A device is its own. */
  device: GpuObject;
  isInvalid: bool;
  /** For a device: whether it is lost. */
  isDestroyed: bool;
  /** The resources that a submit of it would use. A resource lists itself. */
  resources: List<GpuObject>;

  // Resources.
  size: f64;
  usage: i32;
  /** What it takes of the finite memory. */
  heldBytes: f64;
  pages: List<usize> | null;

  // Buffers.
  mapState: MapState;
  /** Why the pending map will fail. */
  mapProblem: Problem;
  mapStart: f64;
  mapEnd: f64;
  /** The start and the end of each range that has been handed out. */
  ranges: List<f64> | null;

  // Encoders and command buffers.
  stage: Stage;
  /** For a pass: its command encoder. */
  parent: GpuObject | null;
  hasPipeline: bool;
  debugGroups: i32;
  commands: List<f64> | null;
  /** The first problem, which `finish` raises. */
  problem: Problem;
  culprit: i32;
  detail: i32;

  // Devices.
  limits: List<f64> | null;
  /** For each error scope, its filter and the number of its first error. */
  scopes: List<i32> | null;
}

export function newObject(role: Role, device: GpuObject | null): GpuObject {
  const object = create<GpuObject>();
  object.handle = openHandle(OBJECT, object);
  object.role = role;
  object.device = device ? device : object;
  object.resources = create<List<GpuObject>>();
  if (role === Role.Resource) object.resources.push(object);
  if (role === Role.Encoder) object.commands = create<List<f64>>();
  return object;
}

export function findObject(handle: i32): GpuObject | null {
  return findHandle<GpuObject>(OBJECT, handle);
}

export function findAs(role: Role, handle: i32): GpuObject | null {
  const object = findObject(handle);
  return object && object.role === role ? object : null;
}
