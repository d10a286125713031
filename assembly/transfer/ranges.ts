// Lists of ranges. A range is three words: an address, a length and a space. The space is the
// device id and the type of memory in one number, since ranges meet only if both are equal.
import { create } from '../common/heap';
import { List } from '../common/list';

export type Ranges = List<f64>;

export const RANGE_WORDS = 3;
/** How many spaces each device id has. */
export const SPACES = 16;

export function countOf(ranges: Ranges): i32 {
  return ranges.length / RANGE_WORDS;
}

export function addrAt(ranges: Ranges, index: i32): f64 {
  return ranges.at(RANGE_WORDS * index);
}

export function lenAt(ranges: Ranges, index: i32): f64 {
  return ranges.at(RANGE_WORDS * index + 1);
}

export function spaceAt(ranges: Ranges, index: i32): f64 {
  return ranges.at(RANGE_WORDS * index + 2);
}

export function spaceOf(devId: f64, memType: i32): f64 {
  return devId * SPACES + memType;
}

export function memTypeOf(space: f64): i32 {
  return <i32>(<i64>space % SPACES);
}

export function devIdOf(space: f64): f64 {
  return floor(space / SPACES);
}

/** The host writes a device id as each range's third word. This makes it a space. */
export function placeIn(ranges: Ranges, start: i32, count: i32, memType: i32): void {
  for (let index = start; index < start + count; index++) {
    ranges.set(RANGE_WORDS * index + 2, spaceOf(spaceAt(ranges, index), memType));
  }
}

export function pushRange(to: Ranges, addr: f64, len: f64, space: f64): void {
  to.push(addr);
  to.push(len);
  to.push(space);
}

export function appendRange(to: Ranges, from: Ranges, index: i32): void {
  to.append(from, RANGE_WORDS * index, RANGE_WORDS);
}

export function sliceOf(ranges: Ranges, start: i32, count: i32): Ranges {
  const slice = create<Ranges>();
  slice.resize(RANGE_WORDS * count);
  memory.copy(slice.data, ranges.data + 8 * RANGE_WORDS * start, 8 * slice.length);
  return slice;
}

export function sizeOf(ranges: Ranges): f64 {
  let total: f64 = 0;
  for (let index = 0; index < countOf(ranges); index++) total += lenAt(ranges, index);
  return total;
}
