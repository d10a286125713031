// What one worker holds on its device: buffers and callables.
import { allocate, create, destroy, free } from '../common/heap';
import { List } from '../common/list';
import { Device } from './devices';
import { Request } from './messages';
import { Limit, Status } from './protocol';

/** A buffer is only a number until it is touched, so a larger one can still be allocated. */
const BACKED_BYTES_LIMIT: f64 = 256 * 1024 * 1024;

@unmanaged
export class Buffer {
  size: f64;
  data: usize;

  back(): i32 {
    if (this.size > BACKED_BYTES_LIMIT) return Status.tooLarge;
    if (this.data === 0) this.data = allocate(<u64>this.size);
    return Status.ok;
  }
}

@unmanaged
export class Slot {
  id: f64;
  /** How the host finds the callable's reference function. */
  token: f64;
  scalars: i32;
  bytesPerItem: List<f64>;
}

@unmanaged
export class Context {
  device: Device;
  usedBytes: f64;
  /** By id, less one. Ids are not issued twice, so a freed buffer leaves a gap. */
  buffers: List<Buffer | null>;
  slots: List<Slot>;

  static open(device: Device): Context {
    const context = create<Context>();
    context.device = device;
    context.buffers = create<List<Buffer | null>>();
    context.slots = create<List<Slot>>();
    return context;
  }

  /** The new buffer's id is the length of `buffers`. */
  malloc(size: f64): i32 {
    if (!(size >= 1)) return Status.badArgument;
    if (size > this.device.freeBytes) return Status.outOfMemory;
    const buffer = create<Buffer>();
    buffer.size = size;
    this.buffers.push(buffer);
    this.account(size);
    return Status.ok;
  }

  check(id: f64, offset: f64 = 0, size: f64 = 0): i32 {
    if (!(id >= 1 && id <= this.buffers.length)) return Status.badHandle;
    const buffer = this.buffers.at(<i32>id - 1);
    if (buffer === null) return Status.freed;
    return offset >= 0 && size >= 0 && offset + size <= buffer.size ? Status.ok : Status.outOfRange;
  }

  /** As `check`, and then the range can be read and written. */
  touch(id: f64, offset: f64, size: f64): i32 {
    const status = this.check(id, offset, size);
    return status < 0 ? status : this.buffer(id).back();
  }

  /** The id must have passed `check`. */
  buffer(id: f64): Buffer {
    return changetype<Buffer>(this.buffers.at(<i32>id - 1));
  }

  free(id: f64): void {
    const buffer = this.buffer(id);
    this.account(-buffer.size);
    free(buffer.data);
    destroy(buffer);
    this.buffers.set(<i32>id - 1, null);
  }

  slotOf(id: f64): i32 {
    for (let at = 0; at < this.slots.length; at++) if (this.slots.at(at).id === id) return at;
    return -1;
  }

  register(request: Request, isSpent: bool): i32 {
    if (this.slotOf(request.id) >= 0) return Status.duplicate;
    if (this.slots.length === Limit.slots) return Status.tableFull;
    if (request.size === 0) return Status.badCallable;
    if (isSpent) return Status.device;
    const slot = create<Slot>();
    slot.id = request.id;
    slot.token = request.size;
    slot.scalars = <i32>request.offset;
    slot.bytesPerItem = create<List<f64>>();
    slot.bytesPerItem.append(request.buffers, 0, request.buffers.length);
    this.slots.push(slot);
    return Status.ok;
  }

  unregister(id: f64): void {
    const at = this.slotOf(id);
    if (at < 0) return;
    this.slots.at(at).bytesPerItem.dispose();
    destroy(this.slots.at(at));
    this.slots.remove(at);
  }

  clear(): void {
    for (let id = 1; id <= this.buffers.length; id++) {
      if (this.check(id) === Status.ok) this.free(id);
    }
    while (this.slots.length > 0) this.unregister(this.slots.at(0).id);
  }

  private account(bytes: f64): void {
    this.usedBytes += bytes;
    this.device.usedBytes += bytes;
  }
}
