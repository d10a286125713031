// Lists of memory ranges, as words: an address, then a length.
import { create } from '../common/heap';
import { List } from '../common/list';

export type Ranges = List<f64>;

export function countOf(ranges: Ranges): i32 {
  return ranges.length / 2;
}

export function addrAt(ranges: Ranges, index: i32): f64 {
  return ranges.at(2 * index);
}

export function lenAt(ranges: Ranges, index: i32): f64 {
  return ranges.at(2 * index + 1);
}

export function appendRange(to: Ranges, from: Ranges, index: i32): void {
  to.append(from, 2 * index, 2);
}

export function sliceOf(ranges: Ranges, start: i32, count: i32): Ranges {
  const slice = create<Ranges>();
  slice.append(ranges, 2 * start, 2 * count);
  return slice;
}

/** Where `ranges` has exactly the range that `wanted` has at `index`, or -1. */
export function findExact(ranges: Ranges, wanted: Ranges, index: i32): i32 {
  for (let at = 0; at < countOf(ranges); at++) {
    if (
      addrAt(ranges, at) === addrAt(wanted, index) &&
      lenAt(ranges, at) === lenAt(wanted, index)
    ) {
      return at;
    }
  }
  return -1;
}

/** Removes one occurrence of each of `unwanted` that is there. */
export function removeEach(ranges: Ranges, unwanted: Ranges): void {
  for (let index = 0; index < countOf(unwanted); index++) {
    const at = findExact(ranges, unwanted, index);
    if (at >= 0) ranges.remove(2 * at, 2);
  }
}

/** Whether the range that `inner` has at `index` lies within a single one of `ranges`. */
export function covers(ranges: Ranges, inner: Ranges, index: i32): bool {
  const start = addrAt(inner, index);
  for (let at = 0; at < countOf(ranges); at++) {
    const offset = start - addrAt(ranges, at);
    if (offset >= 0 && offset + lenAt(inner, index) <= lenAt(ranges, at)) return true;
  }
  return false;
}

/** An empty selection is not covered, since NIXL refuses one. */
export function coversAll(ranges: Ranges, inner: Ranges, start: i32, count: i32): bool {
  for (let index = start; index < start + count; index++) {
    if (!covers(ranges, inner, index)) return false;
  }
  return count > 0;
}

export function coversAny(ranges: Ranges, inner: Ranges): bool {
  for (let index = 0; index < countOf(inner); index++) {
    if (covers(ranges, inner, index)) return true;
  }
  return false;
}
