// A buffer's contents, in pages that exist only once written, so that a large buffer costs nothing.
import { allocate, create, free } from '../common/heap';
import { List } from '../common/list';
import { Role } from './codes';
import { findAs, GpuObject } from './objects';

/** With the allocator's header, a page fills a block of 64 KiB. */
const PAGE_BYTES: u64 = 65528;

function addressIn(buffer: GpuObject, offset: u64, creates: bool): usize {
  const index = <i32>(offset / PAGE_BYTES);
  if (!buffer.pages) buffer.pages = create<List<usize>>();
  const pages = buffer.pages!;
  if (index >= pages.length || pages.at(index) === 0) {
    if (!creates) return 0;
    while (pages.length <= index) pages.push(0);
    pages.set(index, allocate(min(PAGE_BYTES, <u64>buffer.size - <u64>index * PAGE_BYTES)));
  }
  return pages.at(index) + <usize>(offset % PAGE_BYTES);
}

function leftInPage(offset: u64): u64 {
  return PAGE_BYTES - (offset % PAGE_BYTES);
}

/** Good up to the end of the page or of the buffer. 0 stands for zeros, or for no such place. */
export function bytesAt(handle: i32, offset: f64, writes: bool): usize {
  const buffer = findAs(Role.Resource, handle);
  if (!buffer || !(offset >= 0 && offset < buffer.size)) return 0;
  return addressIn(buffer, <u64>offset, writes);
}

/** With no source, it clears. The ranges must lie within the buffers. */
export function copyBytes(
  source: GpuObject | null,
  from: u64,
  target: GpuObject,
  to: u64,
  size: u64,
): void {
  while (size > 0) {
    const count = min(size, min(leftInPage(from), leftInPage(to)));
    const read = source ? addressIn(source, from, false) : 0;
    const written = addressIn(target, to, read !== 0);
    if (read !== 0) memory.copy(written, read, <usize>count);
    else if (written !== 0) memory.fill(written, 0, <usize>count);
    from += count;
    to += count;
    size -= count;
  }
}

export function dropPages(buffer: GpuObject): void {
  const pages = buffer.pages;
  if (!pages) return;
  for (let index = 0; index < pages.length; index++) free(pages.at(index));
  pages.dispose();
  buffer.pages = null;
}
