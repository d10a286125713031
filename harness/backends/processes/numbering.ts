/** How the pids that callers see relate to a kernel's own. */
import { inspect } from 'node:util';
import type { ProcessStat } from './api.ts';

export interface Numbering {
  toKernel(pid: number): number;
  fromKernel(pid: number): number;
}

/** No Linux has a pid from here up. */
const PID_MAX_LIMIT = 4_194_304;
const OFFSET = 5_000_000;

/**
 * A stand-in's pids, init's aside, are ones that no kernel can have. So one that gets out, to a
 * timer that outlives its test or to a shell, names nobody.
 */
export const OUT_OF_REACH: Numbering = {
  toKernel(pid) {
    const size = Math.abs(pid);
    if (size <= 1) return pid;
    return Math.sign(pid) * (size > OFFSET + 1 ? size - OFFSET : PID_MAX_LIMIT);
  },
  fromKernel: (pid) => (pid > 1 ? pid + OFFSET : pid),
};

export const AS_THEY_ARE: Numbering = { toKernel: (pid) => pid, fromKernel: (pid) => pid };

/** Anything else would be truncated on its way down, and `undefined` would become "my own group". */
export function checkPid(where: string, pid: number): number {
  if (typeof pid === 'number' && (pid | 0) === pid) return pid | 0;
  throw new TypeError(`${where}: the pid must be a 32-bit integer, not ${inspect(pid)}.`);
}

export function renumber(stat: ProcessStat, numbering: Numbering): ProcessStat {
  return {
    ...stat,
    pid: numbering.fromKernel(stat.pid),
    ppid: numbering.fromKernel(stat.ppid),
    pgid: numbering.fromKernel(stat.pgid),
    sid: numbering.fromKernel(stat.sid),
  };
}
