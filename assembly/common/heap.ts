// An allocator whose whole state is in static memory, so that restoring that frees everything.
// AssemblyScript's own keeps its state in globals, which a host cannot restore.

/** Holds the block's size class, and keeps what follows aligned for an f64. */
const HEADER_BYTES: usize = 8;
const SMALLEST_CLASS: usize = 4;
const LARGEST_CLASS: usize = 30;
const PAGE_BITS: u64 = 16;

/** How much of the heap was ever handed out. */
const USED: usize = memory.data(8, 8);
/** For each size class, its first free block. */
const FREE_LISTS: usize = memory.data(4 * 32, 4);

/** A host saves and restores memory up to here. */
export function staticBytes(): usize {
  return __heap_base;
}

function freeListOf(sizeClass: usize): usize {
  return FREE_LISTS + 4 * sizeClass;
}

function carve(bytes: usize): usize {
  const start = ((__heap_base + 15) & ~15) + load<usize>(USED);
  const pages = <i32>((<u64>start + <u64>bytes) >> PAGE_BITS) + 1;
  if (pages > memory.size() && memory.grow(pages - memory.size()) < 0) abort();
  store<usize>(USED, load<usize>(USED) + bytes);
  return start;
}

/** Returns zeroed memory. The size is 64 bits wide, so that one too large cannot wrap around. */
export function allocate(size: u64): usize {
  if (size + HEADER_BYTES > (<u64>1) << LARGEST_CLASS) abort();
  const bytes = <usize>size;
  const sizeClass = max<usize>(SMALLEST_CLASS, 32 - clz<usize>(bytes + HEADER_BYTES - 1));
  let block = load<usize>(freeListOf(sizeClass));
  if (block === 0) block = carve((<usize>1) << sizeClass);
  else store<usize>(freeListOf(sizeClass), load<usize>(block + HEADER_BYTES));
  store<usize>(block, sizeClass);
  memory.fill(block + HEADER_BYTES, 0, bytes);
  return block + HEADER_BYTES;
}

export function free(address: usize): void {
  if (address === 0) return;
  const freeList = freeListOf(load<usize>(address - HEADER_BYTES));
  store<usize>(address, load<usize>(freeList));
  store<usize>(freeList, address - HEADER_BYTES);
}

/** A zeroed instance of an unmanaged class. */
export function create<T>(): T {
  return changetype<T>(allocate(offsetof<T>()));
}

export function destroy<T>(object: T): void {
  free(changetype<usize>(object));
}
