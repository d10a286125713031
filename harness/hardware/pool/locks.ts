/**
 * A device's locks: flock(2) on files, which the kernel frees when its holder dies. Node has no
 * flock, so flock(1) takes it on our descriptor. The lock belongs to the open file, and stays ours.
 */
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { readSettings, type Settings } from '../../core/settings.ts';
import { UsageError } from '../../support/errors.ts';
import { wallClockMs } from '../../support/real-time.ts';
import {
  identityOf,
  livenessOf,
  OWN_PID,
  pidOf,
  type ProcessIdentity,
  runPid,
} from '../process-identity.ts';
import { type Claim, filesOf } from './claim.ts';
import { filesLike, lockDirOf, openShared, prepare, readNote, writeNote } from './folder.ts';

export interface LockHolder {
  /** As the holder numbers it. */
  readonly device: number;
  /** The card's UUID and PCI address, as far as the holder knows them. */
  readonly card?: readonly string[] | undefined;
  /** The test worker. */
  readonly pid: number;
  /** The main process of its run. */
  readonly runPid: number;
  readonly test?: string | undefined;
  /** When it took the lock, as `Date.now()` counts. */
  readonly sinceMs: number;
}

const FLOCK_BUSY = 1;

function lockPath(dir: string, file: string): string {
  return join(dir, `${file}.lock`);
}

/** Returns the way to unlock, or `undefined` if any of the claims' files is held. */
export function tryLock(
  dir: string,
  claims: readonly Claim[],
  test?: string,
): (() => void) | undefined {
  const exclusive = new Set(claims.flatMap((it) => it.exclusive));
  const fds = new Map<string, number>();
  const holder = identityOf(OWN_PID);
  // A file that one claim shares and another has to itself gets the note of the second.
  const noted = new Map([
    ...claims.map((it) => [it.shared[0], it] as const),
    ...claims.map((it) => [it.exclusive[0], it] as const),
  ]);
  const unlock = (): void => {
    for (const [file, fd] of fds) {
      try {
        // A shared file's note may be another's by now.
        const isOurs = readNote(lockPath(dir, file))?.['holder'] === holder;
        if (isOurs && noted.has(file)) fs.ftruncateSync(fd);
        // Closing is not enough if a library has forked a helper, which shares the open file.
        spawnSync('flock', ['-u', '3'], { stdio: ['ignore', 'ignore', 'ignore', fd] });
      } finally {
        fs.closeSync(fd);
      }
    }
  };
  let isLocked = false;
  try {
    for (const file of new Set(claims.flatMap(filesOf))) {
      const fd = lockFile(lockPath(dir, file), !exclusive.has(file));
      if (fd === undefined) return undefined;
      fds.set(file, fd);
    }
    const note = { holder, runPid: runPid(), test, sinceMs: wallClockMs() };
    for (const [file, { device, card, shared }] of noted) {
      if (file === undefined) continue;
      writeNote(fds.get(file)!, { ...note, device, card, shared: shared.includes(file) });
    }
    isLocked = true;
    return unlock;
  } finally {
    if (!isLocked) unlock();
  }
}

/** Returns the descriptor that has the lock. */
function lockFile(path: string, isShared: boolean): number | undefined {
  const fd = openShared(path);
  let isLocked = false;
  try {
    // A cleaner of old files may have removed this one since it was opened.
    isLocked = flock(fd, isShared) && fs.fstatSync(fd).nlink > 0;
    return isLocked ? fd : undefined;
  } finally {
    if (!isLocked) fs.closeSync(fd);
  }
}

/** Returns the folder if locks can be taken there. It takes no device's. */
export function checkLocking(settings: Settings): string {
  const dir = lockDirOf(settings);
  prepare(dir);
  const fd = fs.openSync(dir, 'r');
  try {
    flock(fd);
  } finally {
    fs.closeSync(fd);
  }
  return dir;
}

function flock(fd: number, isShared = false): boolean {
  const { status, error, stderr } = spawnSync('flock', [isShared ? '-s' : '-x', '-n', '3'], {
    stdio: ['ignore', 'ignore', 'pipe', fd],
    encoding: 'utf8',
  });
  if (status === 0 || (status === FLOCK_BUSY && stderr === '')) return status === 0;
  throw new UsageError(
    `Device locks need flock(1), which failed: ${error?.message ?? stderr.trim()}. ` +
      'On Debian or Ubuntu: apt-get install util-linux',
  );
}

type NotedHolder = LockHolder & { readonly isVisible: boolean; readonly isShared: boolean };

/** Who says that it holds the file, unless it is known to have ended. */
function holderOfFile(dir: string, file: string): NotedHolder | undefined {
  const note = readNote(lockPath(dir, file));
  if (typeof note?.['holder'] !== 'string') return undefined;
  const identity: ProcessIdentity = note['holder'];
  const liveness = livenessOf(identity);
  if (liveness === 'ended') return undefined;
  const { card } = note;
  return {
    device: Number(note['device'] ?? /\d+$/.exec(file)?.[0]),
    card: Array.isArray(card) && card.length > 0 ? card.map(String) : undefined,
    pid: pidOf(identity),
    runPid: Number(note['runPid']),
    test: typeof note['test'] === 'string' ? note['test'] : undefined,
    sinceMs: Number(note['sinceMs']),
    isVisible: liveness === 'alive',
    isShared: note['shared'] === true,
  };
}

/** Who stands in the way of the claim, as far as the notes say. */
export function holderAgainst(dir: string, claim: Claim): NotedHolder | undefined {
  for (const file of filesOf(claim)) {
    const holder = holderOfFile(dir, file);
    if (holder && !(holder.isShared && claim.shared.includes(file))) return holder;
  }
  return undefined;
}

/** The locks on real devices that live processes of this PID namespace hold now. */
export function lockHolders(settings: Settings = readSettings()): LockHolder[] {
  const dir = lockDirOf(settings);
  return filesLike(dir, /^((?:device|card)-.+)\.lock$/).flatMap(({ groups: [file] }) => {
    const found = holderOfFile(dir, file!);
    if (found === undefined) return [];
    const { isVisible, isShared, ...holder } = found;
    return isVisible && !isShared ? holder : [];
  });
}
