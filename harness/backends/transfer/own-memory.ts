/** This process's buffers and files. */
import { fstatSync, readSync, statSync, writeSync } from 'node:fs';
import { AddressSpace } from './address-space.ts';
import type { XferFileInfo } from './api.ts';
import type { CopyOrder, MemoryOwner } from './memory-owner.ts';
import { ROW_WORDS } from './ranges.ts';

/** To NIXL, every error of a file is the same. */
function attempt<T>(call: () => T): T | undefined {
  try {
    return call();
  } catch {
    return undefined;
  }
}

/** Without `statx`, Node gives a file's last change as its birth. `/proc` has no birth. */
const knowsBirths = (): boolean => attempt(() => statSync('/proc').birthtimeMs) === 0;

export class OwnMemory implements MemoryOwner {
  readonly addresses: AddressSpace = new AddressSpace();

  copy(order: CopyOrder): void {
    const { source, target, fail } = order;
    if (source.memType === 'FILE' || target.memType === 'FILE') return this.#copyFiles(order);
    const [from, to] = [source.rows, target.rows];
    for (let at = 0; at < from.length; at += ROW_WORDS) {
      if (!this.addresses.copy(from[at]!, to[at]!, from[at + 1]!)) {
        fail('unmapped', source.at(at / ROW_WORDS));
      }
    }
  }

  identifyFile(fd: number): string | undefined {
    const stats = attempt(() => fstatSync(fd, { bigint: true }));
    // A deleted file's inode number goes to the next new file.
    return stats && `${stats.dev}:${stats.ino}:${knowsBirths() ? stats.birthtimeNs : ''}`;
  }

  statFile(path: string): XferFileInfo | undefined {
    const stats = attempt(() => statSync(path));
    return stats && { size: stats.size, mode: stats.mode, mtime: Math.floor(stats.mtimeMs / 1000) };
  }

  #copyFiles({ source, target, fail }: CopyOrder): void {
    const writes = target.memType === 'FILE';
    const [memory, files] = writes ? [source, target] : [target, source];
    for (let index = 0; index < memory.count; index++) {
      const file = files.at(index);
      const bytes = this.addresses.view(memory.rows[ROW_WORDS * index]!, file.len);
      if (bytes === undefined) return fail('unmapped', memory.at(index));
      const moved = attempt(() =>
        writes
          ? writeSync(file.devId, bytes, 0, file.len, file.addr)
          : readSync(file.devId, bytes, 0, file.len, file.addr),
      );
      if (moved !== file.len) fail('io', file);
    }
  }
}
