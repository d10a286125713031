/**
 * The third binding: the machine's own processes. It is for reclaim and preflight, whatever the
 * mode. It is no side of the backend, so no fixture can come by it.
 */
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { loadAddon, messageOf, UsageError } from '../../../backend.ts';
import type { ProcessTable } from '../api.ts';
import type { Syscalls } from '../engine.ts';
import { interception } from '../intercept/current.ts';
import { AS_THEY_ARE } from '../numbering.ts';
import { parseCmdline, parseStat } from '../proc-text.ts';
import { tableOver } from '../table.ts';

interface Pidfds {
  open(pid: number): number;
  signal(handle: number, signal: number): number;
  poll(handle: number): number;
  close(handle: number): number;
}

function refuseWhileIntercepted(): void {
  if (interception.current === undefined) return;
  throw new UsageError(
    "The machine's own processes are out of reach during processes.intercept(). Pass the " +
      "stand-in's `api` instead.",
  );
}

function orErrno<T>(call: () => T): T | number {
  refuseWhileIntercepted();
  try {
    return call();
  } catch (error) {
    const { errno } = error as NodeJS.ErrnoException;
    if (errno === undefined) throw error;
    return errno;
  }
}

function numbersIn(folder: string): number[] {
  return readdirSync(folder)
    .filter((name) => /^\d+$/.test(name))
    .map(Number)
    .toSorted((a, b) => a - b);
}

/** With a /proc of another PID namespace, a check would be of one process and the signal to another. */
function checkProc(): void {
  if (orErrno(() => readlinkSync('/proc/self')) === String(process.pid)) return;
  throw new UsageError(
    '/proc is missing, or shows another PID namespace. It needs Linux; under `unshare`, add --mount-proc.',
  );
}

function openPidfds(): Pidfds {
  try {
    return new (loadAddon()['Pidfds'] as new () => Pidfds)();
  } catch (cause) {
    const why = "The machine's processes are reached through pidfds, which Node does not offer.";
    throw new UsageError(`${why} ${messageOf(cause)}`, { cause });
  }
}

/** Throws, with the remedy, if the addon is missing. */
export function openHost(): ProcessTable {
  checkProc();
  const pidfds = openPidfds();
  const calls: Syscalls = {
    getpid: () => process.pid,
    list() {
      refuseWhileIntercepted();
      return numbersIn('/proc');
    },
    cmdline(pid, thread) {
      const folder = thread === pid ? `/proc/${pid}` : `/proc/${pid}/task/${thread}`;
      return orErrno(() => parseCmdline(readFileSync(`${folder}/cmdline`, 'utf8')));
    },
    stat: (pid) => orErrno(() => parseStat(readFileSync(`/proc/${pid}/stat`, 'utf8'))),
    threads: (pid) => orErrno(() => numbersIn(`/proc/${pid}/task`)),
    pidfdOpen: (pid) => pidfds.open(pid),
    pidfdSendSignal: (handle, signal) => orErrno(() => pidfds.signal(handle, signal)),
    pidfdPoll: (handle) => pidfds.poll(handle),
    close: (handle) => pidfds.close(handle),
  };
  return tableOver(calls, AS_THEY_ARE);
}
