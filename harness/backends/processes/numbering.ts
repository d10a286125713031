/** How the pids that callers see relate to a kernel's own. */
import { inspect } from 'node:util';
import type { ProcessStat } from './api.ts';

export interface PidNumbering {
  toEngine(pid: number): number;
  fromEngine(pid: number): number;
}

/** No Linux has a pid from here up. */
const PID_MAX_LIMIT = 4_194_304;
const OFFSET = 5_000_000;

/**
 * A stand-in's pids, init's aside, are ones that no kernel can have. So one that gets out, to a
 * timer that outlives its test or to a shell, names nobody.
 */
export const OUT_OF_REACH: PidNumbering = {
  toEngine(pid) {
    const size = Math.abs(pid);
    if (size <= 1) return pid;
    return Math.sign(pid) * (size > OFFSET + 1 ? size - OFFSET : PID_MAX_LIMIT);
  },
  fromEngine: (pid) => (pid > 1 ? pid + OFFSET : pid),
};

export const AS_THEY_ARE: PidNumbering = { toEngine: (pid) => pid, fromEngine: (pid) => pid };

/** Anything else would be truncated on its way down, and `undefined` would become "my own group". */
export function checkPid(where: string, pid: number): number {
  if (typeof pid === 'number' && (pid | 0) === pid) return pid | 0;
  throw new TypeError(`${where}: the pid must be a 32-bit integer, not ${inspect(pid)}.`);
}

export function renumber(stat: ProcessStat, numbering: PidNumbering): ProcessStat {
  return {
    ...stat,
    pid: numbering.fromEngine(stat.pid),
    ppid: numbering.fromEngine(stat.ppid),
    pgid: numbering.fromEngine(stat.pgid),
    sid: numbering.fromEngine(stat.sid),
  };
}
