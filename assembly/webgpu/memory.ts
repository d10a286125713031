// The finite memory that all devices share.
import { dropPages } from './bytes';
import { MapState } from './codes';
import { GpuObject } from './objects';

const CAPACITY = memory.data<f64>([4294967296]);
const IN_USE = memory.data(8, 8);

export function setMemory(bytes: f64): void {
  store<f64>(CAPACITY, bytes);
}

export function memoryInUse(): f64 {
  return load<f64>(IN_USE);
}

export function takeMemory(resource: GpuObject): bool {
  if (memoryInUse() + resource.size > load<f64>(CAPACITY)) return false;
  store<f64>(IN_USE, memoryInUse() + resource.size);
  resource.heldBytes = resource.size;
  return true;
}

export function releaseMemory(resource: GpuObject): void {
  store<f64>(IN_USE, memoryInUse() - resource.heldBytes);
  resource.heldBytes = 0;
  if (resource.mapState !== MapState.Mapped) dropPages(resource);
}
