// Who may be signalled, and what a signal does.
import { List, LIST_BYTES } from '../common/list';
import { output } from '../common/words';
import {
  CALLER,
  EBADF,
  EINVAL,
  EPERM,
  ESRCH,
  FOREIGN,
  GONE,
  INIT_PID,
  LAST_SIGNAL,
  RUNNING,
  SIGCHLD,
  SIGCONT,
  SIGKILL,
  SIGSTOP,
  SIGTERM,
  SIGTTOU,
  SIGURG,
  SIGWINCH,
  STOPPED,
  STUCK,
  SURVIVES_TERM,
} from './constants';
import { byHandle, byPid, counters, isOrphaned, listed, Process } from './table';

/** ILL, TRAP, BUS, FPE, SEGV and SYS, which Linux delivers before other pending signals. */
const SYNCHRONOUS: u64 = (1 << 3) | (1 << 4) | (1 << 6) | (1 << 7) | (1 << 10) | (1 << 30);
/** STOP, TSTP, TTIN and TTOU, which a CONT discards. */
const STOPPING: u64 = 15 << 18;

const RECEIPTS = memory.data(LIST_BYTES, 4);

/** Pairs of an id and a signal. */
function receipts(): List<f64> {
  return changetype<List<f64>>(RECEIPTS);
}

function bitOf(signal: i32): u64 {
  return u64(1) << u64(signal - 1);
}

function isFatal(process: Process, signal: i32): bool {
  if (process.has(CALLER) || process.pid === INIT_PID) return false;
  if (signal === SIGTERM) return !process.has(SURVIVES_TERM);
  return !((signal >= SIGCONT && signal <= SIGTTOU) || signal === SIGURG || signal === SIGWINCH);
}

/** An orphaned group discards the terminal's stop signals, since no shell could continue it. */
function isStopping(process: Process, signal: i32): bool {
  if (process.has(CALLER) || signal < SIGSTOP || signal > SIGTTOU) return false;
  return signal === SIGSTOP || !isOrphaned(process.group);
}

function receive(process: Process, signal: i32): void {
  receipts().push(process.id);
  receipts().push(signal);
  if (process.dying || process.has(STUCK)) return;
  if (isFatal(process, signal)) {
    process.dying = true;
    process.status = signal;
  } else if (isStopping(process, signal)) {
    process.phase = STOPPED;
  }
}

function resume(process: Process): void {
  let pending = process.pending & ~STOPPING;
  process.pending = 0;
  process.phase = RUNNING;
  while (pending !== 0 && !process.dying) {
    const signal = <i32>ctz((pending & SYNCHRONOUS) !== 0 ? pending & SYNCHRONOUS : pending) + 1;
    pending &= ~bitOf(signal);
    receive(process, signal);
  }
}

export function deliver(process: Process, signal: i32): void {
  // CHLD merges with those that the kernel sends, so no count of it would mean anything.
  if (signal === 0 || signal === SIGCHLD || process.hasExited) return;
  if (process.phase !== STOPPED || signal === SIGKILL) {
    receive(process, signal);
  } else {
    process.pending |= bitOf(signal);
    if (signal === SIGCONT) resume(process);
  }
}

function send(process: Process | null, signal: i32): i32 {
  if (process === null || process.phase === GONE) return ESRCH;
  if (signal < 0 || signal > LAST_SIGNAL) return EINVAL;
  const continuesOwnSession = signal === SIGCONT && process.session === counters().caller.session;
  if (process.has(FOREIGN) && !continuesOwnSession) return EPERM;
  deliver(process, signal);
  return 0;
}

/** One member that may be signalled makes it a success. */
function sendToGroup(group: i32, signal: i32): i32 {
  let result = ESRCH;
  for (let index = 0; index < listed().length; index++) {
    if (listed().at(index).group !== group) continue;
    const status = send(listed().at(index), signal);
    if (result !== 0) result = status;
  }
  return result;
}

/** Linux leaves out init and the caller, and does not report EPERM. */
function broadcast(signal: i32): i32 {
  let result = ESRCH;
  for (let index = 0; index < listed().length; index++) {
    const process = listed().at(index);
    if (process.pid === INIT_PID || process.has(CALLER)) continue;
    const status = send(process, signal);
    result = status === EPERM ? 0 : status;
  }
  return result;
}

export function kill(pid: i32, signal: i32): i32 {
  if (pid > 0) return send(byPid(pid), signal);
  if (pid === -1) return broadcast(signal);
  return sendToGroup(pid === 0 ? counters().caller.group : -pid, signal);
}

export function pidfdSendSignal(handle: i32, signal: i32): i32 {
  const process = byHandle(handle);
  return process ? send(process, signal) : EBADF;
}

/** 1 once every thread of the process has exited. */
export function pidfdPoll(handle: i32): i32 {
  const process = byHandle(handle);
  return process ? i32(process.hasExited) : EBADF;
}

/** Outputs the signals received since the last call, and returns how many words that is. */
export function takeReceipts(): i32 {
  const count = receipts().length;
  output().append(receipts(), 0, count);
  receipts().length = 0;
  return count;
}
