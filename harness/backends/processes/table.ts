/** The part of the API that all three bindings have. */
import type { Pidfd, ProcessStat, ProcessTable } from './api.ts';
import type { Syscalls } from './engine.ts';
import { unwrap } from './error.ts';
import { checkPid, type PidNumbering, renumber } from './numbering.ts';
import { signalNumber } from './signals.ts';

export function tableOver(calls: Syscalls, numbering: PidNumbering): ProcessTable {
  const down = (op: string, pid: number): number => numbering.toEngine(checkPid(op, pid));
  const up = (pids: number[]): number[] => pids.map((pid) => numbering.fromEngine(pid));
  return {
    getpid: () => numbering.fromEngine(calls.getpid()),
    list: () => up(calls.list()),
    cmdline: (pid, thread = pid) =>
      unwrap('cmdline', calls.cmdline(down('cmdline', pid), down('cmdline', thread))),
    stat: (pid) => renumber(unwrap<ProcessStat>('stat', calls.stat(down('stat', pid))), numbering),
    threads: (pid) => up(unwrap<number[]>('threads', calls.threads(down('threads', pid)))),
    pidfdOpen: (pid) => unwrap<Pidfd>('pidfdOpen', calls.pidfdOpen(down('pidfdOpen', pid))),
    pidfdSendSignal(pidfd, signal) {
      const number = signalNumber('pidfdSendSignal', signal);
      unwrap('pidfdSendSignal', calls.pidfdSendSignal(pidfd, number));
    },
    pidfdPoll: (pidfd) => unwrap('pidfdPoll', calls.pidfdPoll(pidfd)) === 1,
    pidfdClose(pidfd) {
      unwrap('pidfdClose', calls.close(pidfd));
    },
  };
}
