// Devices, their loss, and where their errors go.
import { lastHandle } from '../common/handles';
import { create } from '../common/heap';
import { List } from '../common/list';
import { output, words } from '../common/words';
import { BAD_HANDLE, Filter, MapState, Problem, Role } from './codes';
import { releaseMemory } from './memory';
import { findAs, GpuObject, newObject } from './objects';

export const NO_SCOPE = -2;

@unmanaged
class LastError {
  number: i32;
  isTaken: bool;
  device: i32;
  problem: Problem;
  culprit: i32;
  detail: i32;
  isCaptured: bool;
}

const LAST_ERROR = memory.data(offsetof<LastError>(), 4);

/** The words are its limits. */
export function openDevice(): i32 {
  const device = newObject(Role.Device, null);
  const limits = create<List<f64>>();
  limits.append(words(), 0, words().length);
  device.limits = limits;
  device.scopes = create<List<i32>>();
  return device.handle;
}

/** Only `destroy()` unmaps: after any other loss, what is mapped stays readable. */
export function loseDevice(handle: i32, unmaps: bool): i32 {
  const device = findAs(Role.Device, handle);
  if (!device) return BAD_HANDLE;
  device.isDestroyed = true;
  let stillMapped = 0;
  for (let next = handle + 1; next <= lastHandle(); next++) {
    const resource = findAs(Role.Resource, next);
    if (!resource || resource.device !== device) continue;
    if (unmaps && resource.mapState === MapState.Mapped) resource.mapState = MapState.Unmapped;
    if (resource.mapState === MapState.Mapped) stillMapped++;
    releaseMemory(resource);
  }
  return stillMapped;
}

export function pushScope(handle: i32, filter: Filter): i32 {
  const device = findAs(Role.Device, handle);
  if (!device) return BAD_HANDLE;
  device.scopes!.push(filter);
  device.scopes!.push(0);
  return 0;
}

/** Returns the number of the scope's first error, or 0. */
export function popScope(handle: i32): i32 {
  const device = findAs(Role.Device, handle);
  if (!device) return BAD_HANDLE;
  if (device.isDestroyed) return 0;
  const scopes = device.scopes!;
  if (scopes.length === 0) return NO_SCOPE;
  const error = scopes.at(scopes.length - 1);
  scopes.length -= 2;
  return error;
}

function filterOf(problem: Problem): Filter {
  if (problem === Problem.OutOfMemory) return Filter.OutOfMemory;
  return problem === Problem.Internal ? Filter.Internal : Filter.Validation;
}

function capture(device: GpuObject, filter: Filter, error: i32): bool {
  const scopes = device.scopes!;
  for (let at = scopes.length - 2; at >= 0; at -= 2) {
    if (scopes.at(at) !== filter) continue;
    if (scopes.at(at + 1) === 0) scopes.set(at + 1, error);
    return true;
  }
  return false;
}

/** A call raises one error at most. One that `rejects` a promise passes the scopes by. */
export function raise(
  device: GpuObject,
  problem: Problem,
  culprit: i32,
  detail: i32 = 0,
  rejects: bool = false,
): void {
  if (device.isDestroyed) return;
  const error = changetype<LastError>(LAST_ERROR);
  error.number++;
  error.isTaken = false;
  error.device = device.handle;
  error.problem = problem;
  error.culprit = culprit;
  error.detail = detail;
  error.isCaptured = rejects || capture(device, filterOf(problem), error.number);
}

export function takeError(): i32 {
  const error = changetype<LastError>(LAST_ERROR);
  if (error.number === 0 || error.isTaken) return 0;
  error.isTaken = true;
  const out = output();
  out.push(error.number);
  out.push(error.device);
  out.push(error.problem);
  out.push(error.culprit);
  out.push(error.detail);
  out.push(error.isCaptured ? 1 : 0);
  return out.length;
}
