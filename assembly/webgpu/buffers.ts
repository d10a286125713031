// Mapping. A map is judged when it is asked for, and stays pending until the host finishes it.
import { create } from '../common/heap';
import { List } from '../common/list';
import { blame, blamed, checkRange, checkUse, isMultiple } from './checks';
import { BAD_HANDLE, MAP_READ, MAP_WRITE, MapState, Problem, Role } from './codes';
import { raise } from './devices';
import { findAs, GpuObject } from './objects';

const OFFSET_UNIT = 8;
const SIZE_UNIT = 4;

/** Why the queue, or a map, cannot have the resource now. */
export function checkAvailable(resource: GpuObject): Problem {
  if (resource.isDestroyed) return blamed(Problem.Destroyed, resource.handle);
  if (resource.mapState === MapState.Mapped) return blamed(Problem.Mapped, resource.handle);
  if (resource.mapState === MapState.Pending && resource.mapProblem === Problem.None) {
    return blamed(Problem.Pending, resource.handle);
  }
  return Problem.None;
}

function checkMap(buffer: GpuObject, mode: i32, offset: f64, size: f64): Problem {
  const handle = buffer.handle;
  if (buffer.isInvalid) return blamed(Problem.Invalid, handle);
  const problem = checkAvailable(buffer);
  if (problem) return problem;
  if (mode !== MAP_READ && mode !== MAP_WRITE) return blamed(Problem.Usage, handle);
  if (!isMultiple(offset, OFFSET_UNIT)) return blamed(Problem.Alignment, handle, OFFSET_UNIT);
  if (!isMultiple(size, SIZE_UNIT)) return blamed(Problem.Alignment, handle, SIZE_UNIT);
  return checkRange(buffer, offset, size) ? Problem.Range : checkUse(buffer.device, handle, mode);
}

/** Returns the problem with which the map will fail, if it has one already. */
export function beginMap(handle: i32, mode: i32, offset: f64, size: f64): i32 {
  const buffer = findAs(Role.Resource, handle);
  if (!buffer) return BAD_HANDLE;
  const problem = buffer.device.isDestroyed
    ? Problem.Aborted
    : checkMap(buffer, mode, offset, size);
  if (problem) raise(buffer.device, problem, blame().culprit, blame().detail);
  if (buffer.mapState !== MapState.Unmapped) return problem;
  buffer.mapState = MapState.Pending;
  buffer.mapProblem = problem;
  buffer.mapStart = offset;
  buffer.mapEnd = offset + size;
  return problem;
}

export function finishMap(handle: i32): i32 {
  const buffer = findAs(Role.Resource, handle);
  if (!buffer) return BAD_HANDLE;
  if (buffer.mapState !== MapState.Pending) return Problem.Aborted;
  let problem = buffer.mapProblem;
  if (problem === Problem.None && buffer.device.isDestroyed) problem = Problem.Aborted;
  buffer.mapState = problem ? MapState.Unmapped : MapState.Mapped;
  return problem;
}

/** For `getMappedRange`. Returns the problem, which raises no error on the device. */
export function claimRange(handle: i32, offset: f64, size: f64): i32 {
  const buffer = findAs(Role.Resource, handle);
  if (!buffer) return BAD_HANDLE;
  if (buffer.mapState !== MapState.Mapped) return Problem.Ended;
  if (!isMultiple(offset, OFFSET_UNIT) || !isMultiple(size, SIZE_UNIT)) return Problem.Alignment;
  const end = offset + size;
  if (offset < buffer.mapStart || end > buffer.mapEnd) return Problem.Range;
  if (!buffer.ranges) buffer.ranges = create<List<f64>>();
  const ranges = buffer.ranges!;
  for (let at = 0; at < ranges.length; at += 2) {
    if (offset < ranges.at(at + 1) && ranges.at(at) < end) return Problem.Mapped;
  }
  ranges.push(offset);
  ranges.push(end);
  return Problem.None;
}

export function unmap(handle: i32): i32 {
  const buffer = findAs(Role.Resource, handle);
  if (!buffer) return BAD_HANDLE;
  buffer.mapState = MapState.Unmapped;
  if (buffer.ranges) buffer.ranges!.length = 0;
  return 0;
}

export function mapState(handle: i32): i32 {
  const buffer = findAs(Role.Resource, handle);
  return buffer ? buffer.mapState : BAD_HANDLE;
}
