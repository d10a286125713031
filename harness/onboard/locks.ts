/**
 * One lock a device: flock(2) on a file, which the kernel frees when its holder dies. Node has no
 * flock, so flock(1) takes it on our descriptor. The lock belongs to the open file, and stays ours.
 */
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { UsageError } from '../core/errors.ts';
import { readSettings, type Settings } from '../core/settings.ts';
import { fateOf, type Identity, identityOf, OWN_PID, pidOf, runPid } from './identity.ts';
import { filesLike, lockDirOf, openShared, prepare, readNote, writeNote } from './pool/folder.ts';

export interface LockHolder {
  readonly device: number;
  /** The test worker. */
  readonly pid: number;
  /** The main process of its run. */
  readonly runPid: number;
  readonly test?: string | undefined;
  /** When it took the lock, as `Date.now()` counts. */
  readonly sinceMs: number;
}

/** Taken at load, so that a test's fake clock does not reach other jobs. */
export const wallClockMs: () => number = Date.now;

const FLOCK_BUSY = 1;

function lockPath(dir: string, device: number): string {
  return join(dir, `device-${device}.lock`);
}

/** Returns the way to unlock, or `undefined` if the device is held. */
export function tryLock(dir: string, device: number, test?: string): (() => void) | undefined {
  const path = lockPath(dir, device);
  const fd = openShared(path);
  let locked = false;
  try {
    // A cleaner of old files may have removed this one since it was opened.
    if (!flock(fd) || fs.fstatSync(fd).nlink === 0) return undefined;
    const holder = identityOf(OWN_PID);
    writeNote(fd, { holder, runPid: runPid(), test, sinceMs: wallClockMs() });
    locked = true;
  } finally {
    if (!locked) fs.closeSync(fd);
  }
  return () => {
    try {
      fs.ftruncateSync(fd);
      // Closing is not enough if a library has forked a helper, which shares the open file.
      spawnSync('flock', ['-u', '3'], { stdio: ['ignore', 'ignore', 'ignore', fd] });
    } finally {
      fs.closeSync(fd);
    }
  };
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

function flock(fd: number): boolean {
  const { status, error, stderr } = spawnSync('flock', ['-n', '3'], {
    stdio: ['ignore', 'ignore', 'pipe', fd],
    encoding: 'utf8',
  });
  if (status === 0 || (status === FLOCK_BUSY && stderr === '')) return status === 0;
  throw new UsageError(
    `Device locks need flock(1), which failed: ${error?.message ?? stderr.trim()}. ` +
      'On Debian or Ubuntu: apt-get install util-linux',
  );
}

/** Who says that it holds the device, unless it is known to have ended. */
export function holderOf(
  dir: string,
  device: number,
): (LockHolder & { readonly isVisible: boolean }) | undefined {
  const note = readNote(lockPath(dir, device));
  if (typeof note?.['holder'] !== 'string') return undefined;
  const identity: Identity = note['holder'];
  const fate = fateOf(identity);
  if (fate === 'ended') return undefined;
  return {
    device,
    pid: pidOf(identity),
    runPid: Number(note['runPid']),
    test: typeof note['test'] === 'string' ? note['test'] : undefined,
    sinceMs: Number(note['sinceMs']),
    isVisible: fate === 'alive',
  };
}

/** The locks on real devices that live processes of this PID namespace hold now. */
export function lockHolders(settings: Settings = readSettings()): LockHolder[] {
  const dir = lockDirOf(settings);
  return filesLike(dir, /^device-(\d+)\.lock$/).flatMap(({ groups: [device] }) => {
    const found = holderOf(dir, Number(device));
    if (!found?.isVisible) return [];
    const { isVisible: _, ...holder } = found;
    return holder;
  });
}
