// Making and destroying objects. One that cannot be made exists all the same, and is invalid.
import { blame, blamed, gather, limitOf, runChecks } from './checks';
import {
  ALL_BUFFER_USAGES,
  BAD_HANDLE,
  COPY_DST,
  COPY_SRC,
  MAP_READ,
  MAP_WRITE,
  MapState,
  MAX_BUFFER_SIZE,
  Problem,
  Role,
} from './codes';
import { raise } from './devices';
import { releaseMemory, takeMemory } from './memory';
import { findAs, GpuObject, newObject } from './objects';

/** A buffer that was to be mapped at its creation found no memory, so the call throws. */
const NO_MAPPING = -2;

function conclude(object: GpuObject, problem: Problem, rejects: bool): i32 {
  if (problem === Problem.None) return object.handle;
  object.isInvalid = true;
  raise(object.device, problem, blame().culprit, blame().detail, rejects);
  return object.handle;
}

function allocateFor(object: GpuObject, injected: Problem): Problem {
  if (injected !== Problem.None) return blamed(injected, 0);
  if (object.role !== Role.Resource || object.device.isDestroyed) return Problem.None;
  return takeMemory(object) ? Problem.None : blamed(Problem.OutOfMemory, 0);
}

/** Anything but a buffer or a pass. `injected` is a problem that it meets if it has no other. */
export function createObject(
  deviceHandle: i32,
  role: Role,
  size: f64,
  usage: i32,
  injected: Problem,
  rejects: bool,
): i32 {
  const device = findAs(Role.Device, deviceHandle);
  if (!device || role === Role.Device) return BAD_HANDLE;
  const object = newObject(role, device);
  object.size = size;
  object.usage = usage;
  gather(object);
  const problem = runChecks(device);
  return conclude(object, problem ? problem : allocateFor(object, injected), rejects);
}

function isLegal(usage: i32): bool {
  if (usage === 0 || (usage & ~ALL_BUFFER_USAGES) !== 0) return false;
  if (usage & MAP_READ) return (usage & ~(MAP_READ | COPY_DST)) === 0;
  return (usage & MAP_WRITE) === 0 || (usage & ~(MAP_WRITE | COPY_SRC)) === 0;
}

export function createBuffer(
  deviceHandle: i32,
  size: f64,
  usage: i32,
  isMapped: bool,
  injected: Problem,
): i32 {
  const device = findAs(Role.Device, deviceHandle);
  if (!device) return BAD_HANDLE;
  const buffer = newObject(Role.Resource, device);
  buffer.size = size;
  buffer.usage = usage;
  let problem: Problem;
  if (!isLegal(usage)) problem = blamed(Problem.Usage, 0);
  else if (size > limitOf(device, MAX_BUFFER_SIZE))
    problem = blamed(Problem.Limit, 0, MAX_BUFFER_SIZE);
  else problem = allocateFor(buffer, injected);
  if (isMapped) {
    if (problem === Problem.OutOfMemory || size > 4294967296) return NO_MAPPING;
    buffer.mapState = MapState.Mapped;
    buffer.mapEnd = size;
  }
  return conclude(buffer, problem, false);
}

export function destroyObject(handle: i32): i32 {
  const resource = findAs(Role.Resource, handle);
  if (!resource) return BAD_HANDLE;
  resource.isDestroyed = true;
  resource.mapState = MapState.Unmapped;
  releaseMemory(resource);
  return 0;
}

/** What a resource takes of the memory now. */
export function bytesHeld(handle: i32): f64 {
  const resource = findAs(Role.Resource, handle);
  return resource ? resource.heldBytes : 0;
}
