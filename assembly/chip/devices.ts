import { create } from '../common/heap';
import { List, LIST_BYTES } from '../common/list';
import { output } from '../common/words';
import { Status } from './protocol';

const DEVICES = memory.data(LIST_BYTES, 4);

@unmanaged
export class Device {
  index: i32;
  /** Unlike a worker's own poison, this outlives the worker. */
  poisoned: bool;
  totalBytes: f64;
  /** What this module's workers hold, and what others are said to. */
  usedBytes: f64;
  foreignBytes: f64;

  get freeBytes(): f64 {
    return max(0, this.totalBytes - this.usedBytes - this.foreignBytes);
  }
}

function devices(): List<Device> {
  return changetype<List<Device>>(DEVICES);
}

export function findDevice(index: f64): Device | null {
  for (let at = 0; at < devices().length; at++) {
    if (<f64>devices().at(at).index === index) return devices().at(at);
  }
  return null;
}

/** Adds the device if it is new. */
export function setDevice(index: i32, totalBytes: f64, foreignBytes: f64): void {
  let device = findDevice(index);
  if (device === null) {
    device = create<Device>();
    device.index = index;
    devices().push(device);
  }
  device.totalBytes = totalBytes;
  device.foreignBytes = foreignBytes;
}

/** Leaves the total, free and foreign bytes as output. */
export function deviceMemory(index: i32): i32 {
  const device = findDevice(index);
  if (device === null) return Status.badDevice;
  const out = output();
  out.push(device.totalBytes);
  out.push(device.freeBytes);
  out.push(device.foreignBytes);
  return Status.ok;
}

export function poisonDevice(index: i32): i32 {
  const device = findDevice(index);
  if (device === null) return Status.badDevice;
  device.poisoned = true;
  return Status.ok;
}
