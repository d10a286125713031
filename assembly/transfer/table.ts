// Tables of registrations: ranges in order of space, address and length, found by bisection. NIXL
// registers a range once for each plugin, so here a space also says which plugin has the range.
import { FILE, POSIX } from './plugins';
import { addrAt, countOf, lenAt, memTypeOf, RANGE_WORDS, Ranges, spaceAt, SPACES } from './ranges';

export type Table = Ranges;

const POSIX_SPACES = SPACES / 2;

function spaceFor(plugin: i32, space: f64): f64 {
  return plugin === POSIX ? space + POSIX_SPACES : space;
}

export function isForPosix(table: Table, at: i32): bool {
  return memTypeOf(spaceAt(table, at)) >= POSIX_SPACES;
}

/** How many entries come before that range, or equal it. */
function countUpTo(table: Table, space: f64, addr: f64, len: f64): i32 {
  let low = 0;
  for (let high = countOf(table); low < high;) {
    const at = (low + high) >>> 1;
    let order = spaceAt(table, at) - space;
    if (order === 0) order = addrAt(table, at) - addr;
    if (order === 0) order = lenAt(table, at) - len;
    if (order <= 0) low = at + 1;
    else high = at;
  }
  return low;
}

export function insert(table: Table, plugin: i32, from: Ranges, index: i32): void {
  const space = spaceFor(plugin, spaceAt(from, index));
  const at = RANGE_WORDS * countUpTo(table, space, addrAt(from, index), lenAt(from, index));
  const moved = table.length - at;
  table.resize(table.length + RANGE_WORDS);
  memory.copy(table.data + 8 * (at + RANGE_WORDS), table.data + 8 * at, 8 * moved);
  table.set(at, addrAt(from, index));
  table.set(at + 1, lenAt(from, index));
  table.set(at + 2, space);
}

/** Where the table has exactly the range that `wanted` has at `index`, or -1. */
export function findExact(table: Table, plugin: i32, wanted: Ranges, index: i32): i32 {
  const space = spaceFor(plugin, spaceAt(wanted, index));
  const addr = addrAt(wanted, index);
  const len = lenAt(wanted, index);
  const at = countUpTo(table, space, addr, len) - 1;
  if (at < 0 || spaceAt(table, at) !== space) return -1;
  return addrAt(table, at) === addr && lenAt(table, at) === len ? at : -1;
}

/** Removes one occurrence of each of `unwanted` that is there. */
export function removeEach(table: Table, plugin: i32, unwanted: Ranges): void {
  for (let index = 0; index < countOf(unwanted); index++) {
    const at = findExact(table, plugin, unwanted, index);
    if (at >= 0) table.remove(RANGE_WORDS * at, RANGE_WORDS);
  }
}

export function hasType(table: Table, plugin: i32, memType: i32): bool {
  const wanted = <i32>spaceFor(plugin, memType);
  for (let at = 0; at < countOf(table); at++) {
    if (memTypeOf(spaceAt(table, at)) === wanted) return true;
  }
  return false;
}

function holds(table: Table, at: i32, space: f64, addr: f64, len: f64): bool {
  if (spaceAt(table, at) !== space) return false;
  const start = addrAt(table, at);
  // NIXL gives a file of no length the greatest length, which overflows at any other offset.
  if (lenAt(table, at) === 0 && memTypeOf(space) % POSIX_SPACES === FILE) return start === 0;
  return addr >= start && addr - start + len <= lenAt(table, at);
}

/** An entry that holds the whole range, or -1. `hint` is the last answer, which is tried first. */
export function findCover(
  table: Table,
  plugin: i32,
  addr: f64,
  len: f64,
  rangeSpace: f64,
  hint: i32,
): i32 {
  const space = spaceFor(plugin, rangeSpace);
  if (hint >= 0 && holds(table, hint, space, addr, len)) return hint;
  let at = countUpTo(table, space, addr, Infinity) - 1;
  for (; at >= 0 && spaceAt(table, at) === space; at--) {
    if (holds(table, at, space, addr, len)) return at;
  }
  return -1;
}

/** An empty selection is not covered, since NIXL refuses one. */
export function coversAll(table: Table, plugin: i32, list: Ranges, start: i32, count: i32): bool {
  let at = -1;
  for (let index = start; index < start + count; index++) {
    at = findCover(
      table,
      plugin,
      addrAt(list, index),
      lenAt(list, index),
      spaceAt(list, index),
      at,
    );
    if (at < 0) return false;
  }
  return count > 0;
}

export function coversAny(table: Table, plugin: i32, list: Ranges): bool {
  for (let index = 0; index < countOf(list); index++) {
    if (coversAll(table, plugin, list, index, 1)) return true;
  }
  return false;
}
