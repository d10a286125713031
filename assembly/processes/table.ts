// The table. An id names one process for good, where a pid names whichever has that number now.
import { findHandle } from '../common/handles';
import { List, LIST_BYTES } from '../common/list';
import { CALLER, EAGAIN, FIRST_PID, PID_MAX, REFERENCE, ZOMBIE } from './constants';

@unmanaged
export class Process {
  id: i32;
  pid: i32;
  parent: Process | null;
  group: i32;
  session: i32;
  /** The number of the thread that outlives the main one, while it does. */
  thread: i32;
  startTick: i32;
  traits: i32;
  phase: i32;
  /** It has taken a fatal signal, and its exit is an event. */
  dying: bool;
  /** During `exit`: its event was pending beforehand, and is left to the host. */
  wasDue: bool;
  /** As `waitpid` gives it. */
  status: i32;
  /** Signals that wait for it to be continued: bit 0 is signal 1. */
  pending: u64;

  has(trait: i32): bool {
    return (this.traits & trait) !== 0;
  }

  get hasExited(): bool {
    return this.phase >= ZOMBIE;
  }

  /** The caller reaps its children by waiting for them. */
  get isCallersChild(): bool {
    const parent = this.parent;
    return parent ? parent.has(CALLER) : false;
  }
}

@unmanaged
export class Counters {
  lastPid: i32;
  tick: i32;
  caller: Process;
}

const EVERY = memory.data(LIST_BYTES, 4);
const LISTED = memory.data(LIST_BYTES, 4);
const COUNTERS = memory.data(12, 4);

/** Every process that there ever was, at its id less 1. */
export function every(): List<Process> {
  return changetype<List<Process>>(EVERY);
}

/** Those that have not been reaped, in the order of their pids. */
export function listed(): List<Process> {
  return changetype<List<Process>>(LISTED);
}

export function counters(): Counters {
  return changetype<Counters>(COUNTERS);
}

export function byId(id: i32): Process | null {
  return id < 1 || id > every().length ? null : every().at(id - 1);
}

export function byHandle(handle: i32): Process | null {
  return findHandle<Process>(REFERENCE, handle);
}

/** Where the process with that pid is in `listed`, or would be. */
function placeOf(pid: i32): i32 {
  let low = 0;
  let high = listed().length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (listed().at(middle).pid < pid) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function byPid(pid: i32): Process | null {
  const place = placeOf(pid);
  return place < listed().length && listed().at(place).pid === pid ? listed().at(place) : null;
}

export function enlist(process: Process): void {
  const table = listed();
  const place = placeOf(process.pid);
  table.push(process);
  for (let index = table.length - 1; index > place; index--) table.set(index, table.at(index - 1));
  table.set(place, process);
}

export function delist(process: Process): void {
  listed().remove(placeOf(process.pid));
}

/** A zombie, a thread, a group and a session each keep a number from being reissued. */
export function isReserved(pid: i32): bool {
  for (let index = 0; index < listed().length; index++) {
    const it = listed().at(index);
    if (it.pid === pid || it.thread === pid || it.group === pid || it.session === pid) return true;
  }
  return false;
}

export function allocatePid(): i32 {
  let pid = counters().lastPid;
  for (let tries = FIRST_PID; tries < PID_MAX; tries++) {
    pid = pid + 1 < PID_MAX ? pid + 1 : FIRST_PID;
    if (!isReserved(pid)) return (counters().lastPid = pid);
  }
  return EAGAIN;
}

/** Whether that parent could continue the process's group, as a shell does its jobs. */
export function tiesToSession(process: Process, parent: Process | null): bool {
  return parent !== null && parent.group !== process.group && parent.session === process.session;
}

export function isOrphaned(group: i32): bool {
  for (let index = 0; index < listed().length; index++) {
    const it = listed().at(index);
    if (it.group === group && !it.hasExited && tiesToSession(it, it.parent)) return false;
  }
  return true;
}
