// What /proc shows. The host keeps the text of names and arguments, by id.
import { closeHandle, openHandle } from '../common/handles';
import { output } from '../common/words';
import { EBADF, ENOENT, ESRCH, GONE, REFERENCE, STOPPED, STUCK } from './constants';
import { byHandle, byId, byPid, listed, Process } from './table';

export function list(): i32 {
  const words = output();
  for (let index = 0; index < listed().length; index++) words.push(listed().at(index).pid);
  return words.length;
}

function stateOf(process: Process): i32 {
  if (process.hasExited || process.thread !== 0) return 0x5a; // Z
  if (process.phase === STOPPED) return 0x54; // T
  return process.has(STUCK) ? 0x44 : 0x53; // D or S
}

/** Outputs pid, state, ppid, group, session, threads and start tick. Returns the id. */
function statOf(process: Process): i32 {
  const words = output();
  const parent = process.parent;
  words.push(process.pid);
  words.push(stateOf(process));
  words.push(parent ? parent.pid : 0);
  words.push(process.group);
  words.push(process.session);
  words.push(process.thread === 0 ? 1 : 2);
  words.push(process.startTick);
  return process.id;
}

/** The id whose arguments the thread shows, or 0 if it has exited and shows none. */
function cmdlineOf(process: Process, thread: i32): i32 {
  if (thread !== process.pid)
    return thread !== 0 && thread === process.thread ? process.id : ENOENT;
  return process.hasExited || process.thread !== 0 ? 0 : process.id;
}

export function stat(pid: i32): i32 {
  const process = byPid(pid);
  return process ? statOf(process) : ENOENT;
}

export function cmdline(pid: i32, thread: i32): i32 {
  const process = byPid(pid);
  return process ? cmdlineOf(process, thread) : ENOENT;
}

export function threads(pid: i32): i32 {
  const process = byPid(pid);
  if (process === null) return ENOENT;
  const words = output();
  words.push(pid);
  if (process.thread !== 0) words.push(process.thread);
  return words.length;
}

/** A handle that follows the process and not its number, as a pidfd or an open file does. */
export function open(pid: i32): i32 {
  const process = byPid(pid);
  return process ? openHandle<Process>(REFERENCE, process) : ESRCH;
}

/** `stat` or `cmdline`, through a handle. */
export function read(handle: i32, wantsStat: bool): i32 {
  const process = byHandle(handle);
  if (process === null) return EBADF;
  if (process.phase === GONE) return ESRCH;
  return wantsStat ? statOf(process) : cmdlineOf(process, process.pid);
}

export function close(handle: i32): i32 {
  if (byHandle(handle) === null) return EBADF;
  closeHandle(handle);
  return 0;
}

/** For the test, which knows ids: outputs pid and wait status, and returns the phase. */
export function describe(id: i32): i32 {
  const process = byId(id);
  if (process === null) return ESRCH;
  const words = output();
  words.push(process.pid);
  words.push(process.status);
  return process.phase;
}
