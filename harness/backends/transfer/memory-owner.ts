/** Whose memory and files the agents use. By default they are this process's, in own-memory.ts. */
import type { XferFileInfo } from './api.ts';
import type { DescList } from './lists.ts';
import type { Range } from './ranges.ts';

/**
 * Why a copy was not made. `unmapped` and `closed` are findings. `io` is an ordinary failure, such
 * as a read past the end of a file.
 */
export type CopyFailure = 'unmapped' | 'closed' | 'io';

/** The bytes of one transfer, to be copied row by row. At most one of the lists is of files. */
export interface CopyOrder {
  readonly source: DescList;
  /** Its rows have the lengths of the source's. */
  readonly target: DescList;
  /** Makes the request's status an error. `range` is the row that is at fault. */
  readonly fail: (why: CopyFailure, range: Range) => void;
}

export interface MemoryOwner {
  /**
   * The fake calls it as a transfer lands. The owner may make the copy later, as long as it makes
   * its copies in order, and before the code under test goes on. So `fail` may be called later too.
   */
  copy(order: CopyOrder): void;
  /** The same for as long as the descriptor is open on one file, and absent if it is closed. */
  identifyFile(fd: number): string | undefined;
  /** For the fake's `queryMem`. */
  statFile(path: string): XferFileInfo | undefined;
  /** A range of the list that is no longer there. If given, it is asked before each post. */
  findUnmapped?(memory: DescList): Range | undefined;
  /**
   * Whether the range went while the code was still at work, for `dangling-registration`. A
   * collector may free a buffer just before its agent. Default: whether it is unmapped.
   */
  isDangling?(memory: DescList): boolean;
  /** The same for the same bytes, or absent if some are gone. `modified-in-flight` needs it. */
  digest?(memory: DescList): string | undefined;
}
