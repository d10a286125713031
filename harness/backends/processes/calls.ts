/** The API that the code under test gets, over either engine. */
import { checkChoice, checkFields } from '../../backend.ts';
import type { Pidfd, ProcessesApi, ProcessStat, ProcFile, ProcFileName } from './api.ts';
import { checkArgv, checkSpawnTraits } from './arguments.ts';
import { CALLER_ID, Errno } from './codes.ts';
import { DecoyRecord } from './decoy-table.ts';
import { ProcessError, unwrap } from './error.ts';
import type { ProcessesInternals } from './internals.ts';
import { checkPid, OUT_OF_REACH, renumber } from './numbering.ts';
import { cmdlineText, statText, statusText } from './proc-text.ts';
import { signalling } from './signalling.ts';
import { exitStatusOf, signalNumber } from './signals.ts';
import { tableOver } from './table.ts';

export const PROC_FILES: readonly ProcFileName[] = ['cmdline', 'comm', 'stat', 'status'];

function down(op: string, pid: number): number {
  return OUT_OF_REACH.toEngine(checkPid(op, pid));
}

function childPid(op: string, pid: number): number {
  if (checkPid(op, pid) <= 0) throw new TypeError(`${op} needs the pid of one child, not ${pid}.`);
  return down(op, pid);
}

export function apiOver(internals: ProcessesInternals): ProcessesApi {
  const { engine, decoys, signalLog, referents, variations, endings } = internals;
  const table = tableOver(engine, OUT_OF_REACH);
  const fileNames = new Map<number, ProcFileName>();

  /** A call that tells who has a pid. */
  function checking<T>(record: DecoyRecord | undefined, read: () => T): T {
    signalLog.noteOtherCall();
    endings?.noteLook([record]);
    const result = read();
    signalLog.noteCheck(record);
    return result;
  }

  function acting<T>(act: () => T): T {
    try {
      return act();
    } finally {
      internals.settle();
      signalLog.noteOtherCall();
    }
  }

  /** A call that tells whether a process is still there, and not who it is. */
  function watching<T>(record: DecoyRecord | undefined, look: () => T): T {
    endings?.noteLook([record]);
    return acting(look);
  }

  function list(): number[] {
    variations?.beforeScan();
    endings?.noteScan();
    return table.list();
  }

  function statOf(pid: number): ProcessStat {
    endings?.noteStat(decoys.byPid(pid));
    return table.stat(pid);
  }

  function refer(handle: number, pid: number): number {
    referents.set(handle, decoys.byPid(pid)!);
    return handle;
  }

  function textOf(file: ProcFile): string {
    const name = fileNames.get(file);
    if (name === 'cmdline')
      return cmdlineText(unwrap<string[]>('procRead', engine.readCmdline(file)));
    const stat = renumber(unwrap<ProcessStat>('procRead', engine.readStat(file)), OUT_OF_REACH);
    if (name === 'status') return statusText(stat, referents.get(file)!.uid);
    return name === 'comm' ? `${stat.comm}\n` : statText(stat);
  }

  function exeOf(pid: number): string {
    const status = engine.checkExe(down('exe', pid));
    const record = decoys.byPid(pid);
    if (record?.spec.otherUser && status === 0) throw new ProcessError('exe', Errno.EACCES);
    unwrap('exe', status);
    return record!.argv[0]!;
  }

  function uidOf(pid: number): number {
    unwrap('uid', engine.stat(down('uid', pid)));
    return decoys.byPid(pid)!.uid;
  }

  function spawn(argv: readonly string[], options: { detached?: boolean } = {}): number {
    checkArgv('spawn: argv', argv);
    checkFields('The second argument of spawn', options, ['detached']);
    variations?.beforeScan();
    const traits = checkSpawnTraits('What onSpawn returned', internals.spawnTraits?.(argv) ?? {});
    const leads = options.detached ? 'session' : traits.leads;
    const child = new DecoyRecord({ ...traits, argv, leads, parent: decoys.byId(CALLER_ID) });
    unwrap('spawn', decoys.start(child));
    return child.pid;
  }

  return {
    getpid: table.getpid,
    list: () => acting(list),
    cmdline: (pid, thread) => checking(decoys.byPid(pid), () => table.cmdline(pid, thread)),
    stat: (pid) => checking(decoys.byPid(pid), () => statOf(pid)),
    exe: (pid) => checking(decoys.byPid(pid), () => exeOf(pid)),
    uid: (pid) => checking(decoys.byPid(pid), () => uidOf(pid)),
    threads: (pid) => watching(decoys.byPid(pid), () => table.threads(pid)),
    kill(pid, signal) {
      acting(() => {
        const [to, number] = [down('kill', pid), signalNumber('kill', signal)];
        signalling(internals, 'kill', [pid, number], () => unwrap('kill', engine.kill(to, number)));
      });
    },

    pidfdOpen: (pid) => acting(() => refer(table.pidfdOpen(pid), pid) as Pidfd),
    pidfdSendSignal: (...args) =>
      acting(() =>
        signalling(internals, 'pidfdSendSignal', args, () => table.pidfdSendSignal(...args)),
      ),
    pidfdPoll: (pidfd) => watching(referents.get(pidfd), () => table.pidfdPoll(pidfd)),
    pidfdClose: table.pidfdClose,

    procOpen(pid, name) {
      checkChoice('procOpen: name', name ?? null, PROC_FILES);
      const source = name === 'cmdline' ? name : 'stat';
      const file = acting(() => engine.openFile(down('procOpen', pid), source));
      fileNames.set(unwrap('procOpen', file), name);
      return refer(file, pid) as ProcFile;
    },
    procRead: (file) => checking(referents.get(file), () => textOf(file)),
    procClose(file) {
      unwrap('procClose', engine.close(file));
    },

    spawn: (argv, options) => acting(() => spawn(argv, options)),
    wait(pid, options = {}) {
      checkFields('The second argument of wait', options, ['reap']);
      return watching(decoys.byPid(pid), () =>
        internals.wait(childPid('wait', pid), options.reap === false),
      );
    },
    tryWait(pid) {
      const status = watching(decoys.byPid(pid), () =>
        engine.wait(childPid('tryWait', pid), false),
      );
      return status === Errno.EAGAIN ? undefined : exitStatusOf(unwrap('tryWait', status));
    },
  };
}
