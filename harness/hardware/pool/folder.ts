/** The folder through which every job on a machine shares its devices. Several users write to it. */
import fs from 'node:fs';
import { join, resolve } from 'node:path';
import type { Settings } from '../../core/settings.ts';
import { codeOf, messageOf, UsageError } from '../../support/errors.ts';

/** Not under TMPDIR, which CI systems set for each job. */
const DEFAULT_LOCK_DIR = '/tmp/stuntrig-locks';

const { O_CREAT, O_EXCL, O_NOFOLLOW, O_RDWR } = fs.constants;

export function lockDirOf(settings: Settings): string {
  return resolve(settings.lockDir ?? DEFAULT_LOCK_DIR);
}

/** Makes the folder if need be, open to all users as /tmp is. */
export function prepare(dir: string): void {
  if (process.platform !== 'linux') throw new UsageError('Device locks need Linux.');
  try {
    if (fs.mkdirSync(dir, { recursive: true }) !== undefined) fs.chmodSync(dir, 0o1777);
    fs.accessSync(dir, fs.constants.W_OK);
  } catch (cause) {
    throw new UsageError(
      `The device locks cannot be kept in ${dir}: ${messageOf(cause)}. ` +
        'Set STUNTRIG_LOCK_DIR to a folder that every job on this machine can write to.',
      { cause },
    );
  }
}

/** Linux may refuse O_CREAT on another user's file in a shared folder, so that is tried last. */
export function openShared(path: string): number {
  for (;;) {
    try {
      return fs.openSync(path, O_RDWR | O_NOFOLLOW);
    } catch (error) {
      if (codeOf(error) !== 'ENOENT') throw error;
    }
    try {
      const fd = fs.openSync(path, O_RDWR | O_CREAT | O_EXCL, 0o666);
      fs.fchmodSync(fd, 0o666);
      return fd;
    } catch (error) {
      if (codeOf(error) !== 'EEXIST') throw error;
    }
  }
}

const FORMAT_VERSION = 1;

export function writeNote(fd: number, note: object): void {
  fs.ftruncateSync(fd);
  fs.writeSync(fd, JSON.stringify({ version: FORMAT_VERSION, ...note }), 0);
}

export function saveNote(path: string, note: object): void {
  const fd = openShared(path);
  try {
    writeNote(fd, note);
  } finally {
    fs.closeSync(fd);
  }
}

/** Notes only inform: the kernel's locks decide. So one that is gone or half written is none. */
export function readNote(path: string): Record<string, unknown> | undefined {
  try {
    const note = JSON.parse(fs.readFileSync(path, 'utf8')) as Record<string, unknown>;
    return note['version'] === FORMAT_VERSION ? note : undefined;
  } catch {
    return undefined;
  }
}

/** The files whose names match, in order of name, each with the groups of its match. */
export function filesLike(dir: string, pattern: RegExp): { path: string; groups: string[] }[] {
  const names = fs.existsSync(dir) ? fs.readdirSync(dir).toSorted() : [];
  return names.flatMap((name) => {
    const match = pattern.exec(name);
    return match ? { path: join(dir, name), groups: match.slice(1) } : [];
  });
}

/** Another user's leftover cannot be removed, and does no harm. */
export function discard(path: string): void {
  try {
    fs.unlinkSync(path);
  } catch {}
}
