/**
 * Devices that a run has given up on. Each test file is a process of its own, so this is kept in
 * the lock folder. It ends with the run: the next job tries the device afresh.
 */
import { join } from 'node:path';
import { livenessOf, identityOf, runPid } from '../process-identity.ts';
import { discard, filesLike, readNote, saveNote } from './folder.ts';

export function retire(dir: string, device: number, reason: string): void {
  saveNote(join(dir, `retired-${device}-${identityOf(runPid())}`), { reason });
}

/** Why, by device. */
export function retiredDevices(dir: string): Map<number, string> {
  const retired = new Map<number, string>();
  for (const { path, groups } of filesLike(dir, /^retired-(\d+)-(.+)$/)) {
    const [device, run] = groups as [string, string];
    if (run === identityOf(runPid())) {
      retired.set(Number(device), String(readNote(path)?.['reason']));
    } else if (livenessOf(run) === 'ended') {
      discard(path);
    }
  }
  return retired;
}
