/** Questions about processes, any of which may exit while it is being asked. */
import type { ProcessStat, ProcessTable } from '../../backends/processes/api.ts';
import { ProcessError } from '../../backends/processes/error.ts';

const GONE = ['ENOENT', 'ESRCH'];
/** With `hidepid`, other users' folders in /proc cannot be read. */
const OUT_OF_SIGHT = [...GONE, 'EACCES', 'EPERM'];

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof ProcessError && codes.includes(error.code);
}

function unlessOutOfSight<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (hasCode(error, ...OUT_OF_SIGHT)) return undefined;
    throw error;
  }
}

export function statOf(table: ProcessTable, pid: number): ProcessStat | undefined {
  return unlessOutOfSight(() => table.stat(pid));
}

/** Empty for a zombie, a kernel thread, and a process that is gone. */
export function commandOf(table: ProcessTable, pid: number): string[] {
  const argv = unlessOutOfSight(() => table.cmdline(pid));
  if (argv === undefined || argv.length > 0) return argv ?? [];
  // A process whose main thread has exited looks like a zombie, and still holds its memory.
  for (const thread of unlessOutOfSight(() => table.threads(pid)) ?? []) {
    const shown = thread === pid ? undefined : unlessOutOfSight(() => table.cmdline(pid, thread));
    if (shown?.length) return shown;
  }
  return [];
}

/** The pid, its parent's, and so on up. */
export function lineageOf(table: ProcessTable, pid: number): number[] {
  const lineage: number[] = [];
  for (let next = pid; next > 0 && !lineage.includes(next); next = statOf(table, next)?.ppid ?? 0) {
    lineage.push(next);
  }
  return lineage;
}
