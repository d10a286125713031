// What a prepared list holds. As in NIXL it is runs of equal blocks at equal distances, so a long
// list stays small. A run is a range for its first block, a stride, a count and its first index.
import { create } from '../common/heap';
import { List } from '../common/list';
import { addrAt, countOf, lenAt, pushRange, Ranges, spaceAt, spaceOf } from './ranges';
import { findCover, Table } from './table';

export type Runs = List<f64>;

/** The host gives a run without its first index, and with a device id for its space. */
const GIVEN_WORDS = 5;
const RUN_WORDS = 6;
const LEN = 1;
const SPACE = 2;
const STRIDE = 3;
const COUNT = 4;
const FIRST = 5;

function blockCount(runs: Runs): f64 {
  const last = runs.length - RUN_WORDS;
  return last < 0 ? 0 : runs.at(last + FIRST) + runs.at(last + COUNT);
}

function pushRun(runs: Runs, addr: f64, len: f64, space: f64, stride: f64, count: f64): void {
  const first = blockCount(runs);
  pushRange(runs, addr, len, space);
  runs.push(stride);
  runs.push(count);
  runs.push(first);
}

/** Whether there is a run, and each is well-formed and lies within one registration. */
export function coversRuns(table: Table, plugin: i32, given: List<f64>, memType: i32): bool {
  for (let at = 0; at < given.length; at += GIVEN_WORDS) {
    const len = given.at(at + LEN);
    const stride = given.at(at + STRIDE);
    const count = given.at(at + COUNT);
    if (len === 0 || count === 0 || stride < len) return false;
    const space = spaceOf(given.at(at + SPACE), memType);
    const span = (count - 1) * stride + len;
    if (findCover(table, plugin, given.at(at), span, space, -1) < 0) return false;
  }
  return given.length > 0;
}

export function runsAsGiven(given: List<f64>, memType: i32): Runs {
  const runs = create<Runs>();
  for (let at = 0; at < given.length; at += GIVEN_WORDS) {
    const space = spaceOf(given.at(at + SPACE), memType);
    const stride = given.at(at + STRIDE);
    pushRun(runs, given.at(at), given.at(at + LEN), space, stride, given.at(at + COUNT));
  }
  return runs;
}

/** A run never leaves its registration. */
export function runsIn(table: Table, plugin: i32, list: Ranges): Runs {
  const runs = create<Runs>();
  let cover = -1;
  for (let index = 0; index < countOf(list); index++) {
    const addr = addrAt(list, index);
    const len = lenAt(list, index);
    const before = cover;
    cover = findCover(table, plugin, addr, len, spaceAt(list, index), cover);
    const last = runs.length - RUN_WORDS;
    if (cover === before && len === runs.at(last + LEN)) {
      const gap = addr - addrAt(list, index - 1);
      const count = runs.at(last + COUNT);
      if (count === 1 ? gap > 0 : gap === runs.at(last + STRIDE)) {
        runs.set(last + STRIDE, gap);
        runs.set(last + COUNT, count + 1);
        continue;
      }
    }
    pushRun(runs, addr, len, spaceAt(list, index), len, 1);
  }
  return runs;
}

/** Appends the block of that index to `to`. Returns where its run starts, or -1 if there is none. */
export function pickBlock(runs: Runs, index: f64, to: Ranges): i32 {
  if (index < 0 || index >= blockCount(runs)) return -1;
  let low = 0;
  for (let high = runs.length / RUN_WORDS - 1; low < high;) {
    const middle = (low + high + 1) >>> 1;
    if (runs.at(RUN_WORDS * middle + FIRST) <= index) low = middle;
    else high = middle - 1;
  }
  const at = RUN_WORDS * low;
  const addr = runs.at(at) + (index - runs.at(at + FIRST)) * runs.at(at + STRIDE);
  pushRange(to, addr, runs.at(at + LEN), runs.at(at + SPACE));
  return at;
}

/** Whether the run that starts at `at` has no gaps. */
export function isDense(runs: Runs, at: i32): bool {
  return runs.at(at + STRIDE) === runs.at(at + LEN);
}
