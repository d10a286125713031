// Birth, exit, adoption and reaping.
import { create } from '../common/heap';
import { output } from '../common/words';
import {
  CALLER,
  EAGAIN,
  ECHILD,
  EEXIST,
  EINVAL,
  ESRCH,
  FIRST_PID,
  FOREIGN,
  GONE,
  INIT_PID,
  LEADS_GROUP,
  LEADS_SESSION,
  MAIN_THREAD_GONE,
  PID_MAX,
  RUNNING,
  SIGCONT,
  SIGHUP,
  SIGKILL,
  STOPPED,
  STUCK,
  SUBREAPER,
  SURVIVES_TERM,
  UNREAPED,
  ZOMBIE,
} from './constants';
import { deliver } from './signals';
import {
  allocatePid,
  byId,
  byPid,
  counters,
  delist,
  enlist,
  every,
  isOrphaned,
  isReserved,
  listed,
  Process,
  tiesToSession,
} from './table';

function add(parent: Process | null, pid: i32, traits: i32, startTick: i32): Process {
  const process = create<Process>();
  every().push(process);
  process.id = every().length;
  process.pid = pid;
  process.parent = parent;
  process.traits = traits;
  process.startTick = startTick;
  process.session = parent && !process.has(LEADS_SESSION) ? parent.session : pid;
  process.group = parent && !process.has(LEADS_SESSION | LEADS_GROUP) ? parent.group : pid;
  enlist(process);
  if (process.has(MAIN_THREAD_GONE)) process.thread = max(0, allocatePid());
  return process;
}

/** Starts init, the caller's parent and the caller, which get the ids 1, 2 and 3. */
export function boot(): void {
  const state = counters();
  state.lastPid = FIRST_PID - 1;
  const init = add(null, INIT_PID, FOREIGN, ++state.tick);
  const runner = add(init, allocatePid(), LEADS_SESSION, ++state.tick);
  state.caller = add(runner, allocatePid(), CALLER, ++state.tick);
}

function canFork(parent: Process | null): bool {
  return parent !== null && parent.phase === RUNNING && !parent.has(STUCK);
}

/** Returns the new process's id. */
export function start(parentId: i32, traits: i32): i32 {
  if (!canFork(byId(parentId))) return ESRCH;
  const pid = allocatePid();
  return pid < 0 ? pid : add(byId(parentId), pid, traits, ++counters().tick).id;
}

/** The same, at the number of a process that is gone, and with `sameTick` at its start time. */
export function reissue(formerId: i32, parentId: i32, traits: i32, sameTick: bool): i32 {
  const former = byId(formerId);
  if (former === null || !canFork(byId(parentId))) return ESRCH;
  if (isReserved(former.pid)) return EEXIST;
  const startTick = sameTick ? former.startTick : ++counters().tick;
  return add(byId(parentId), former.pid, traits, startTick).id;
}

export function wrapPids(): void {
  counters().lastPid = PID_MAX - 1;
}

function heirOf(process: Process): Process {
  let ancestor = process.parent;
  while (ancestor && !ancestor.has(SUBREAPER)) ancestor = ancestor.parent;
  return ancestor ? ancestor : every().at(0);
}

/** A group with a stopped member that loses its last tie is sent HUP, and then CONT. */
function hangUpIfOrphaned(group: i32): void {
  let anyStopped = false;
  for (let index = 0; index < listed().length; index++) {
    if (listed().at(index).group === group && listed().at(index).phase === STOPPED)
      anyStopped = true;
  }
  if (!anyStopped || !isOrphaned(group)) return;
  for (let index = 0; index < listed().length; index++) {
    const member = listed().at(index);
    if (member.group !== group) continue;
    deliver(member, SIGHUP);
    deliver(member, SIGCONT);
  }
}

function die(process: Process): void {
  process.phase = ZOMBIE;
  process.thread = 0;
  const heir = heirOf(process);
  for (let index = 0; index < listed().length; index++) {
    const child = listed().at(index);
    if (child.parent !== process) continue;
    child.parent = heir;
    if (tiesToSession(child, process)) hangUpIfOrphaned(child.group);
  }
  if (tiesToSession(process, process.parent)) hangUpIfOrphaned(process.group);
}

function release(process: Process): void {
  process.phase = GONE;
  delist(process);
}

function fireUnlessDue(): bool {
  for (let index = 0; index < listed().length; index++) {
    const process = listed().at(index);
    if (!process.wasDue && fire(process.id) === 0) return true;
  }
  return false;
}

/** Ends a process now, whatever it is doing, and fires the events that follow from that. */
export function exit(id: i32, code: i32): i32 {
  const process = byId(id);
  if (process === null || process.hasExited) return ESRCH;
  if (process.pid === INIT_PID || process.has(CALLER)) return EINVAL;
  if (!process.dying) process.status = process.phase === STOPPED ? SIGKILL : (code & 0xff) << 8;
  for (let index = 0; index < listed().length; index++) {
    const other = listed().at(index);
    other.wasDue = other !== process && hasEvent(other);
  }
  die(process);
  while (fireUnlessDue()) continue;
  return 0;
}

export function surviveTerm(id: i32): i32 {
  const process = byId(id);
  if (process === null || process.hasExited) return ESRCH;
  process.traits |= SURVIVES_TERM;
  return 0;
}

/** Stops a process without a signal. */
export function stop(id: i32): i32 {
  const process = byId(id);
  if (process === null || process.phase !== RUNNING) return ESRCH;
  process.phase = STOPPED;
  return 0;
}

function parentCanReap(process: Process): bool {
  return !process.isCallersChild && canFork(process.parent);
}

/** Has a zombie's parent reap it now, even one that it would leave. */
export function reap(id: i32): i32 {
  const process = byId(id);
  if (process === null || process.phase !== ZOMBIE) return ESRCH;
  if (!parentCanReap(process)) return EAGAIN;
  release(process);
  return 0;
}

/** `waitpid` with WNOHANG: the status, or EAGAIN. With `keep`, the zombie stays. */
export function wait(pid: i32, keep: bool): i32 {
  const process = byPid(pid);
  if (process === null || !process.isCallersChild) return ECHILD;
  if (process.phase !== ZOMBIE) return EAGAIN;
  if (!keep) release(process);
  return process.status;
}

function hasEvent(process: Process): bool {
  if (process.phase === ZOMBIE) return !process.has(UNREAPED) && parentCanReap(process);
  return process.dying && process.phase !== GONE;
}

/** Outputs an id and a phase for each process that may now exit or be reaped. */
export function pendingEvents(): i32 {
  const words = output();
  for (let index = 0; index < listed().length; index++) {
    const process = listed().at(index);
    if (!hasEvent(process)) continue;
    words.push(process.id);
    words.push(process.phase);
  }
  return words.length;
}

export function fire(id: i32): i32 {
  const process = byId(id);
  if (process === null || !hasEvent(process)) return ESRCH;
  if (process.phase === ZOMBIE) release(process);
  else die(process);
  return 0;
}
