import type { DescList, PreparedList } from './lists.ts';
import type { MemoryWatch } from './memory-watch.ts';
import type { Range } from './ranges.ts';

/** What the checks need to know of a side, which no call shows. */
export interface TransferInternals {
  readonly memory: MemoryWatch;
  /** A call's list as the side reads it. One that is malformed is empty. */
  listOf(given: unknown): DescList;
  /** What the side read for its latest `prepXferDlist` and `createXferReq`, which may be long. */
  readonly lastRead: { prepared: PreparedList; local: DescList; remote: DescList };
  /** How many times the agent has been killed, restarted or destroyed. */
  deathsOf(agent: number): number;
  /** The same for the same bytes. It is absent for files, and if some are no longer there. */
  digest(list: DescList): string | undefined;
  /** What has become of a registered buffer or file, if it is gone. */
  lossOf(range: Range): 'detached' | 'dropped' | 'unmapped' | 'closed' | undefined;
}
