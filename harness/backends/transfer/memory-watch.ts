/** Stands between a side and the owner of its memory, and notes what has been lost under it. */
import { Status } from './codes.ts';
import type { DescList } from './lists.ts';
import type { CopyFailure, MemoryOwner } from './memory-owner.ts';
import { OwnMemory } from './own-memory.ts';
import type { Range } from './ranges.ts';

/** A transfer found one of its ranges gone. */
export interface Loss {
  readonly req: number;
  readonly why: 'unmapped' | 'closed';
  readonly range: Range;
}

export class MemoryWatch {
  readonly own: OwnMemory = new OwnMemory();
  readonly owner: MemoryOwner;
  /** Those that nothing has reported yet. */
  readonly losses: Loss[] = [];
  /** What each descriptor was open on when it was last registered. */
  readonly #files = new Map<number, string | undefined>();

  constructor(owner?: MemoryOwner) {
    this.owner = owner ?? this.own;
  }

  get isForeign(): boolean {
    return this.owner !== this.own;
  }

  registered(list: DescList): void {
    for (const fd of list.files()) this.#files.set(fd, this.owner.identifyFile(fd));
  }

  /** A number that was closed may be open again, on another file. */
  isClosed(fd: number): boolean {
    const file = this.owner.identifyFile(fd);
    return file === undefined || file !== this.#files.get(fd);
  }

  /** `failed` gets the request's new status, at most once. A closed file is never touched. */
  copy(req: number, source: DescList, target: DescList, failed: (status: number) => void): void {
    let hasFailed = false;
    const fail = (why: CopyFailure, range: Range): void => {
      if (hasFailed) return;
      hasFailed = true;
      // A detached buffer of this process has an error code of its own, and is no finding.
      if (why === 'unmapped' && !this.isForeign) return failed(Status.detached);
      if (why !== 'io') this.losses.push({ req, why, range });
      failed(Status.backend);
    };
    for (const devId of (source.memType === 'FILE' ? source : target).files()) {
      if (this.isClosed(devId)) return fail('closed', { memType: 'FILE', devId, addr: 0, len: 0 });
    }
    this.owner.copy({ source, target, fail });
  }
}
