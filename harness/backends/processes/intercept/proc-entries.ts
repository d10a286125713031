/** What `stat` and `readdir` say of the entries of /proc. */
import fs from 'node:fs';
import { uptime } from 'node:os';
import { virtualTime } from '../../../backend.ts';
import type { ProcessesInternals } from '../internals.ts';
import { OUT_OF_REACH } from '../numbering.ts';
import type { Interception } from './current.ts';

export type EntryType = 'file' | 'folder' | 'link';

export interface ProcEntry {
  readonly type: EntryType;
  readonly uid: number;
  readonly inode: number;
  readonly sinceMs: number;
}

const MODES: Readonly<Record<EntryType, number>> = {
  file: fs.constants.S_IFREG | 0o444,
  folder: fs.constants.S_IFDIR | 0o555,
  link: fs.constants.S_IFLNK | 0o777,
};
const DIRENT_TYPES: Readonly<Record<EntryType, number>> = { file: 1, folder: 2, link: 3 };
const TICK_MS = 10;
/** How long the machine of a virtual clock has been up when that clock starts. */
const VIRTUAL_UPTIME_MS = 86_400_000;

export function statsOf({ type, uid, inode, sinceMs }: ProcEntry): object {
  const ns = BigInt(sinceMs) * 1_000_000n;
  // prettier-ignore
  return {
    dev: 0n, mode: BigInt(MODES[type]), nlink: 1n, uid: BigInt(uid), gid: BigInt(uid), rdev: 0n,
    blksize: 1024n, ino: BigInt(inode), size: 0n, blocks: 0n,
    atimeNs: ns, mtimeNs: ns, ctimeNs: ns, birthtimeNs: 0n,
    isDirectory: () => type === 'folder',
  };
}

export function direntOf(name: string | Buffer, type: EntryType): fs.Dirent {
  const Dirent = fs.Dirent as unknown as new (name: unknown, type: number) => fs.Dirent;
  return new Dirent(name, DIRENT_TYPES[type]);
}

/** The times of a process's entries are its start, so a reissued pid has later ones. */
export function births({ engine, decoys }: ProcessesInternals): Interception['birthOf'] {
  const time = virtualTime();
  const bootMs = Math.floor(
    time ? time.nowMs - time.elapsedMs - VIRTUAL_UPTIME_MS : Date.now() - 1000 * uptime(),
  );
  return (pid) => {
    if (pid === undefined) return { sinceMs: bootMs, serial: 0 };
    const stat = engine.stat(OUT_OF_REACH.toEngine(pid));
    const ticks = typeof stat === 'number' ? 0 : stat.startTicks;
    return { sinceMs: bootMs + ticks * TICK_MS, serial: decoys.byPid(pid)?.id ?? 0 };
  };
}
