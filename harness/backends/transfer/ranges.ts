/** Arithmetic on ranges, with no object for each and no more than a sort's work. */
import type { XferDesc, XferMemType } from './api.ts';

/** A descriptor with nothing left out. */
export interface Range extends XferDesc {
  readonly memType: XferMemType;
  readonly devId: number;
}

/** Ranges of one type, as rows of an address, a length and a device id. */
export interface Rows {
  readonly memType: XferMemType;
  readonly rows: Float64Array;
}

export const ROW_WORDS = 3;
/** The place of all that is no file. Host and device memory have one address space. */
const MEMORY = -1;

export const keyOf = ({ memType, devId, addr, len }: Range): string =>
  `${memType} ${devId} ${addr}+${len}`;

/** By address alone. */
export function covers(outer: XferDesc, inner: XferDesc): boolean {
  return outer.addr <= inner.addr && inner.addr + inner.len <= outer.addr + outer.len;
}

/** The registration of a file with no length is of all of it. */
const endOf = ({ memType, addr, len }: Range): number =>
  memType === 'FILE' && len === 0 ? Infinity : addr + len;

/** How many of the sorted numbers are at most `value`. */
export function countUpTo(sorted: ArrayLike<number>, value: number): number {
  let low = 0;
  for (let high = sorted.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (sorted[middle]! <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}

interface Spans {
  readonly starts: number[];
  readonly ends: number[];
}

function inOrder(numbers: number[]): ArrayLike<number> {
  const isSorted = numbers.every((it, at) => at === 0 || numbers[at - 1]! <= it);
  return isSorted ? numbers : Float64Array.from(numbers).toSorted();
}

/** For a union it does not matter which end belongs to which start, so each is sorted alone. */
function union(spans: Spans): Spans {
  const [starts, ends] = [inOrder(spans.starts), inOrder(spans.ends)];
  const result: Spans = { starts: [], ends: [] };
  for (let at = 0; at < starts.length; at++) {
    if (at === 0 || starts[at]! > ends[at - 1]!) result.starts.push(starts[at]!);
    if (at + 1 === starts.length || starts[at + 1]! > ends[at]!) result.ends.push(ends[at]!);
  }
  return result;
}

/** The bytes that a list names, each once. */
export class ByteSet {
  readonly size: number = 0;
  /** By a file's descriptor. The spans are in order and do not touch. */
  readonly #places = new Map<number, Spans>();

  constructor({ memType, rows }: Rows) {
    for (let at = 0; at < rows.length; at += ROW_WORDS) {
      if (rows[at + 1] === 0) continue;
      const place = memType === 'FILE' ? rows[at + 2]! : MEMORY;
      let spans = this.#places.get(place);
      if (spans === undefined) this.#places.set(place, (spans = { starts: [], ends: [] }));
      spans.starts.push(rows[at]!);
      spans.ends.push(rows[at]! + rows[at + 1]!);
    }
    for (const [place, spans] of this.#places) {
      const { starts, ends } = union(spans);
      this.#places.set(place, { starts, ends });
      for (let at = 0; at < starts.length; at++) this.size += ends[at]! - starts[at]!;
    }
  }

  countShared(other: ByteSet): number {
    let shared = 0;
    for (const [place, a] of this.#places) {
      const b = other.#places.get(place);
      if (b === undefined) continue;
      for (let i = 0, j = 0; i < a.starts.length && j < b.starts.length;) {
        const end = Math.min(a.ends[i]!, b.ends[j]!);
        shared += Math.max(0, end - Math.max(a.starts[i]!, b.starts[j]!));
        if (a.ends[i] === end) i++;
        else j++;
      }
    }
    return shared;
  }

  /** How many of the bytes lie in a registration. */
  countWithin(range: Range): number {
    const spans = this.#places.get(range.memType === 'FILE' ? range.devId : MEMORY);
    if (spans === undefined) return 0;
    const { starts, ends } = spans;
    const end = endOf(range);
    let count = 0;
    for (let at = countUpTo(ends, range.addr); at < starts.length && starts[at]! < end; at++) {
      count += Math.min(end, ends[at]!) - Math.max(range.addr, starts[at]!);
    }
    return count;
  }
}

interface Reaches {
  readonly starts: number[];
  /** For each start, the registration that ends last among those that begin no later. */
  readonly furthest: Range[];
}

/** Registrations, arranged to tell by bisection which of them holds a range. */
export class RangeIndex {
  readonly #spaces: Partial<Record<XferMemType, Map<number, Reaches>>> = {};

  constructor(registrations: readonly Range[]) {
    for (const range of registrations.toSorted((a, b) => a.addr - b.addr)) {
      const devices = (this.#spaces[range.memType] ??= new Map<number, Reaches>());
      if (!devices.has(range.devId)) devices.set(range.devId, { starts: [], furthest: [] });
      const { starts, furthest } = devices.get(range.devId)!;
      const before = furthest.at(-1);
      starts.push(range.addr);
      furthest.push(before && endOf(before) > endOf(range) ? before : range);
    }
  }

  /** A registration that holds one of the ranges. */
  holderOfAny(list: Rows): Range | undefined {
    for (let at = 0; at < list.rows.length; at += ROW_WORDS) {
      const holder = this.#holderOf(list, at);
      if (holder) return holder;
    }
    return undefined;
  }

  /** Empty ranges need none. */
  holdsAll(list: Rows): boolean {
    for (let at = 0; at < list.rows.length; at += ROW_WORDS) {
      if (list.rows[at + 1] !== 0 && !this.#holderOf(list, at)) return false;
    }
    return true;
  }

  #holderOf({ memType, rows }: Rows, at: number): Range | undefined {
    const reaches = this.#spaces[memType]?.get(rows[at + 2]!);
    const holder = reaches?.furthest[countUpTo(reaches.starts, rows[at]!) - 1];
    return holder && rows[at]! + rows[at + 1]! <= endOf(holder) ? holder : undefined;
  }
}
