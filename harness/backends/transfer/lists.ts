/** The two forms in which lists of descriptors travel behind the API. Nothing changes their rows. */
import type { XferMemType } from './api.ts';
import { ByteSet, countUpTo, type Range, ROW_WORDS } from './ranges.ts';

export const RUN_WORDS = 5;

/** Rows of an address, a length and a device id. For a file: an offset, a length, a descriptor. */
export class DescList {
  readonly memType: XferMemType;
  readonly rows: Float64Array;
  #bytes: ByteSet | undefined;

  constructor(memType: XferMemType, rows: Float64Array) {
    this.memType = memType;
    this.rows = rows;
  }

  /** They must all have one type. */
  static of(ranges: readonly Range[]): DescList {
    const rows = new Float64Array(ROW_WORDS * ranges.length);
    ranges.forEach(({ addr, len, devId }, index) =>
      rows.set([addr, len, devId], ROW_WORDS * index),
    );
    return new DescList(ranges[0]?.memType ?? 'DRAM', rows);
  }

  get count(): number {
    return this.rows.length / ROW_WORDS;
  }

  /** The sum of the lengths. */
  get size(): number {
    let size = 0;
    for (let at = 1; at < this.rows.length; at += ROW_WORDS) size += this.rows[at]!;
    return size;
  }

  get bytes(): ByteSet {
    return (this.#bytes ??= new ByteSet(this));
  }

  at(index: number): Range {
    const { memType, rows } = this;
    const at = ROW_WORDS * index;
    return { memType, addr: rows[at]!, len: rows[at + 1]!, devId: rows[at + 2]! };
  }

  /** An object for each row, so not for long lists. */
  ranges(): Range[] {
    return Array.from({ length: this.count }, (_, index) => this.at(index));
  }

  /** The descriptors of its files, each once. */
  files(): Set<number> {
    const files = new Set<number>();
    if (this.memType !== 'FILE') return files;
    for (let at = 2; at < this.rows.length; at += ROW_WORDS) files.add(this.rows[at]!);
    return files;
  }

  /** The ranges that must each lie within one registration. */
  spans(): DescList {
    return this;
  }

  /** The indices must be in range. */
  pick(indices: ArrayLike<number>): DescList {
    const rows = new Float64Array(ROW_WORDS * indices.length);
    for (let to = 0, at = 0; at < indices.length; at++) {
      const from = ROW_WORDS * indices[at]!;
      for (let word = 0; word < ROW_WORDS; word++) rows[to++] = this.rows[from + word]!;
    }
    return new DescList(this.memType, rows);
  }
}

/** Runs of equal blocks, as rows of an address, a length, a device id, a stride and a count. */
export class StridedList {
  readonly memType: XferMemType;
  readonly runs: Float64Array;
  /** The index of each run's first block, and then the number of blocks. */
  readonly #firsts = [0];

  constructor(memType: XferMemType, runs: Float64Array) {
    this.memType = memType;
    this.runs = runs;
    for (let at = 0; at < runs.length; at += RUN_WORDS)
      this.#firsts.push(this.count + runs[at + 4]!);
  }

  get count(): number {
    return this.#firsts.at(-1)!;
  }

  /** NIXL accepts no run that is empty, or whose blocks overlap. */
  get isWellFormed(): boolean {
    const { runs } = this;
    for (let at = 0; at < runs.length; at += RUN_WORDS) {
      if (runs[at + 1] === 0 || runs[at + 4] === 0 || runs[at + 3]! < runs[at + 1]!) return false;
    }
    return true;
  }

  spans(): DescList {
    const { runs } = this;
    const rows = new Float64Array((ROW_WORDS * runs.length) / RUN_WORDS);
    for (let to = 0, at = 0; at < runs.length; at += RUN_WORDS) {
      rows[to++] = runs[at]!;
      rows[to++] = (runs[at + 4]! - 1) * runs[at + 3]! + runs[at + 1]!;
      rows[to++] = runs[at + 2]!;
    }
    return new DescList(this.memType, rows);
  }

  pick(indices: ArrayLike<number>): DescList {
    const rows = new Float64Array(ROW_WORDS * indices.length);
    for (let to = 0, at = 0; at < indices.length; at++) {
      const run = countUpTo(this.#firsts, indices[at]!) - 1;
      const from = RUN_WORDS * run;
      rows[to++] = this.runs[from]! + (indices[at]! - this.#firsts[run]!) * this.runs[from + 3]!;
      rows[to++] = this.runs[from + 1]!;
      rows[to++] = this.runs[from + 2]!;
    }
    return new DescList(this.memType, rows);
  }

  /** A row for each block. */
  expand(): DescList {
    return this.pick(new Uint32Array(this.count).map((_, index) => index));
  }
}

/** What `prepXferDlist` takes. */
export type PreparedList = DescList | StridedList;

export const NO_DESCS: DescList = DescList.of([]);
