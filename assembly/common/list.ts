import { allocate, destroy, free } from './heap';

/** A growable array of numbers or unmanaged objects. Zeroed memory is an empty one. */
@unmanaged
export class List<T> {
  data: usize;
  length: i32;
  capacity: i32;

  at(index: i32): T {
    return load<T>(this.data + <usize>index * sizeof<T>());
  }

  set(index: i32, value: T): void {
    store<T>(this.data + <usize>index * sizeof<T>(), value);
  }

  /** Items that this adds have no particular value. */
  resize(length: i32): void {
    if (length > this.capacity) {
      this.capacity = max(length, max(4, 2 * this.capacity));
      const data = allocate(<u64>this.capacity * sizeof<T>());
      memory.copy(data, this.data, <usize>this.length * sizeof<T>());
      free(this.data);
      this.data = data;
    }
    this.length = length;
  }

  push(value: T): void {
    this.resize(this.length + 1);
    this.set(this.length - 1, value);
  }

  /** Appends `count` items of another list. */
  append(source: List<T>, start: i32, count: i32): void {
    for (let index = 0; index < count; index++) this.push(source.at(start + index));
  }

  remove(start: i32, count: i32 = 1): void {
    const gap = this.data + <usize>start * sizeof<T>();
    this.length -= count;
    memory.copy(gap, gap + <usize>count * sizeof<T>(), <usize>(this.length - start) * sizeof<T>());
  }

  indexOf(value: T): i32 {
    for (let index = 0; index < this.length; index++) {
      if (this.at(index) === value) return index;
    }
    return -1;
  }

  dispose(): void {
    free(this.data);
    destroy(this);
  }
}

/** The size of a list itself, for `memory.data`. */
export const LIST_BYTES = 12;
