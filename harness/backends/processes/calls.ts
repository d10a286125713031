/** The API that the code under test gets, over either kernel. */
import { checkChoice, checkFields } from '../../core/usage.ts';
import type { Pidfd, ProcessesApi, ProcessStat, ProcFile, ProcFileName } from './api.ts';
import { Errno, ProcessError, unwrap } from './error.ts';
import { CALLER_ID } from './kernel.ts';
import { checkPid, OUT_OF_REACH, renumber } from './numbering.ts';
import { cmdlineText, statText, statusText } from './proc-text.ts';
import { Member } from './roster.ts';
import { exitStatusOf, signalNumber } from './signals.ts';
import { checkArgv, checkSpawnTraits } from './spec.ts';
import type { Stage } from './stage.ts';
import { tableOver } from './table.ts';

export const PROC_FILES: readonly ProcFileName[] = ['cmdline', 'comm', 'stat', 'status'];

function down(op: string, pid: number): number {
  return OUT_OF_REACH.toKernel(checkPid(op, pid));
}

function childPid(op: string, pid: number): number {
  if (checkPid(op, pid) <= 0) throw new TypeError(`${op} needs the pid of one child, not ${pid}.`);
  return down(op, pid);
}

export function apiOver(stage: Stage): ProcessesApi {
  const { kernel, roster, witness, referents } = stage;
  const table = tableOver(kernel, OUT_OF_REACH);
  const fileNames = new Map<number, ProcFileName>();

  /** A call that tells who has a pid. */
  function checking<T>(member: Member | undefined, read: () => T): T {
    witness.noteOtherCall();
    const result = read();
    witness.noteCheck(member);
    return result;
  }

  function acting<T>(act: () => T): T {
    try {
      return act();
    } finally {
      stage.settle();
      witness.noteOtherCall();
    }
  }

  function refer(handle: number, pid: number): number {
    referents.set(handle, roster.byPid(pid)!);
    return handle;
  }

  function textOf(file: ProcFile): string {
    const name = fileNames.get(file);
    if (name === 'cmdline')
      return cmdlineText(unwrap<string[]>('procRead', kernel.readCmdline(file)));
    const stat = renumber(unwrap<ProcessStat>('procRead', kernel.readStat(file)), OUT_OF_REACH);
    if (name === 'status') return statusText(stat, referents.get(file)!.uid);
    return name === 'comm' ? `${stat.comm}\n` : statText(stat);
  }

  function exeOf(pid: number): string {
    const status = kernel.checkExe(down('exe', pid));
    const member = roster.byPid(pid);
    if (member?.spec.otherUser && status === 0) throw new ProcessError('exe', Errno.EACCES);
    unwrap('exe', status);
    return member!.argv[0]!;
  }

  function uidOf(pid: number): number {
    unwrap('uid', kernel.stat(down('uid', pid)));
    return roster.byPid(pid)!.uid;
  }

  function spawn(argv: readonly string[], options: { detached?: boolean } = {}): number {
    checkArgv('spawn: argv', argv);
    checkFields('The second argument of spawn', options, ['detached']);
    const traits = checkSpawnTraits('What onSpawn returned', stage.spawnTraits?.(argv) ?? {});
    const leads = options.detached ? 'session' : traits.leads;
    const child = new Member({ ...traits, argv, leads, parent: roster.byId(CALLER_ID) });
    unwrap('spawn', roster.start(child));
    return child.pid;
  }

  return {
    getpid: table.getpid,
    list: () => acting(table.list),
    cmdline: (pid, thread) => checking(roster.byPid(pid), () => table.cmdline(pid, thread)),
    stat: (pid) => checking(roster.byPid(pid), () => table.stat(pid)),
    exe: (pid) => checking(roster.byPid(pid), () => exeOf(pid)),
    uid: (pid) => checking(roster.byPid(pid), () => uidOf(pid)),
    threads: (pid) => acting(() => table.threads(pid)),
    kill(pid, signal) {
      acting(() => unwrap('kill', kernel.kill(down('kill', pid), signalNumber('kill', signal))));
    },

    pidfdOpen: (pid) => acting(() => refer(table.pidfdOpen(pid), pid) as Pidfd),
    pidfdSendSignal: (pidfd, signal) => acting(() => table.pidfdSendSignal(pidfd, signal)),
    pidfdPoll: (pidfd) => acting(() => table.pidfdPoll(pidfd)),
    pidfdClose: table.pidfdClose,

    procOpen(pid, name) {
      checkChoice('procOpen: name', name ?? null, PROC_FILES);
      const source = name === 'cmdline' ? name : 'stat';
      const file = acting(() => kernel.openFile(down('procOpen', pid), source));
      fileNames.set(unwrap('procOpen', file), name);
      return refer(file, pid) as ProcFile;
    },
    procRead: (file) => checking(referents.get(file), () => textOf(file)),
    procClose(file) {
      unwrap('procClose', kernel.close(file));
    },

    spawn: (argv, options) => acting(() => spawn(argv, options)),
    wait(pid, options = {}) {
      checkFields('The second argument of wait', options, ['reap']);
      return acting(() => stage.wait(childPid('wait', pid), options.reap === false));
    },
    tryWait(pid) {
      const status = acting(() => kernel.wait(childPid('tryWait', pid), false));
      return status === Errno.EAGAIN ? undefined : exitStatusOf(unwrap('tryWait', status));
    },
  };
}
