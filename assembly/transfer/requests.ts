// Prepared lists and requests.
import { closeHandle, findHandle, openHandle } from '../common/handles';
import { create, destroy } from '../common/heap';
import { words } from '../common/words';
import {
  AGENT,
  Agent,
  agentInLife,
  DLIST,
  Dlist,
  Link,
  REQUEST,
  Request,
  runningAgent,
  whyNotRunning,
} from './model';
import { appendRange, countOf, coversAll, lenAt, Ranges, sliceOf } from './ranges';
import {
  AGENT_DEAD,
  BACKEND,
  BAD_HANDLE,
  IN_PROGRESS,
  INVALID_PARAM,
  NOT_FOUND,
  SUCCESS,
} from './status';
import { depart, orderCopies, sendNotif } from './wire';

/** NIXL's C API has no code of its own for it. */
const NOT_POSTED = BACKEND;

function dlistOf(owner: i32, handle: i32): Dlist | null {
  const dlist = findHandle<Dlist>(DLIST, handle);
  return dlist && dlist.owner === owner && findHandle<Agent>(AGENT, owner) ? dlist : null;
}

function requestOf(owner: i32, handle: i32): Request | null {
  const request = findHandle<Request>(REQUEST, handle);
  return request && request.owner === owner && findHandle<Agent>(AGENT, owner) ? request : null;
}

export function prepXferDlist(handle: i32, peer: i32): i32 {
  const agent = runningAgent(handle);
  if (!agent) return whyNotRunning(handle);
  const link = agent.linkNamed(peer);
  if (peer !== 0 && !link) return NOT_FOUND;
  const count = countOf(words());
  if (!coversAll(link ? link.ranges : agent.registered, words(), 0, count)) return NOT_FOUND;
  const dlist = create<Dlist>();
  dlist.owner = handle;
  dlist.life = agent.life;
  dlist.peer = peer;
  dlist.link = link ? link.serial : 0;
  dlist.ranges = sliceOf(words(), 0, count);
  return openHandle(DLIST, dlist);
}

export function releasedDlistH(owner: i32, handle: i32): i32 {
  const dlist = dlistOf(owner, handle);
  if (!dlist) return BAD_HANDLE;
  closeHandle(handle);
  dlist.ranges.dispose();
  destroy(dlist);
  return SUCCESS;
}

function openRequest(
  agent: Agent,
  link: Link,
  writes: bool,
  local: Ranges,
  remote: Ranges,
  notif: i32,
): i32 {
  const request = create<Request>();
  request.owner = agent.handle;
  request.life = agent.life;
  request.peer = link.name;
  request.link = link.serial;
  request.target = link.target;
  request.targetLife = link.targetLife;
  request.writes = writes;
  request.local = local;
  request.remote = remote;
  request.notif = notif;
  request.status = NOT_POSTED;
  request.handle = openHandle(REQUEST, request);
  return request.handle;
}

/** The C API gives one code for every way in which this fails. */
export function createXferReq(
  handle: i32,
  writes: bool,
  localCount: i32,
  peer: i32,
  notif: i32,
): i32 {
  const agent = runningAgent(handle);
  if (!agent) return whyNotRunning(handle);
  const link = agent.linkNamed(peer);
  const descs = words();
  if (!link || countOf(descs) !== 2 * localCount) return BACKEND;
  for (let index = 0; index < localCount; index++) {
    if (lenAt(descs, index) !== lenAt(descs, localCount + index)) return BACKEND;
  }
  if (!coversAll(agent.registered, descs, 0, localCount)) return BACKEND;
  if (!coversAll(link.ranges, descs, localCount, localCount)) return BACKEND;
  const local = sliceOf(descs, 0, localCount);
  return openRequest(agent, link, writes, local, sliceOf(descs, localCount, localCount), notif);
}

/** The index that the input has at `at`, or -1 if the list has no such index. */
function indexAt(at: i32, dlist: Dlist): i32 {
  const index = words().at(at);
  return index >= 0 && index < countOf(dlist.ranges) ? <i32>index : -1;
}

function pick(dlist: Dlist, start: i32, count: i32): Ranges {
  const picked = create<Ranges>();
  for (let at = start; at < start + count; at++)
    appendRange(picked, dlist.ranges, indexAt(at, dlist));
  return picked;
}

export function makeXferReq(
  handle: i32,
  writes: bool,
  localSide: i32,
  remoteSide: i32,
  localCount: i32,
  notif: i32,
): i32 {
  const agent = runningAgent(handle);
  if (!agent) return whyNotRunning(handle);
  const local = dlistOf(handle, localSide);
  const remote = dlistOf(handle, remoteSide);
  if (!local || !remote) return BAD_HANDLE;
  if (local.life !== agent.life || remote.life !== agent.life) return AGENT_DEAD;
  if (local.peer !== 0 || remote.peer === 0) return INVALID_PARAM;
  const link = agent.linkNamed(remote.peer);
  if (!link || link.serial !== remote.link) return NOT_FOUND;
  if (localCount === 0 || words().length !== 2 * localCount) return INVALID_PARAM;
  for (let at = 0; at < localCount; at++) {
    const from = indexAt(at, local);
    const to = indexAt(localCount + at, remote);
    if (from < 0 || to < 0 || lenAt(local.ranges, from) !== lenAt(remote.ranges, to)) {
      return INVALID_PARAM;
    }
  }
  const picked = pick(local, 0, localCount);
  return openRequest(agent, link, writes, picked, pick(remote, localCount, localCount), notif);
}

/** The owner looks at its transfer. Only now does one that has landed send its notification. */
function look(agent: Agent, request: Request): void {
  if (request.status !== IN_PROGRESS || request.flying) return;
  request.status = request.outcome;
  if (request.status !== SUCCESS || !request.notifies) return;
  if (!agentInLife(request.target, request.targetLife)) request.status = BACKEND;
  else sendNotif(agent, request.target, request.targetLife, request.notif);
}

export function postXferReq(owner: i32, handle: i32): i32 {
  const request = requestOf(owner, handle);
  if (!request) return BAD_HANDLE;
  const agent = agentInLife(owner, request.life);
  if (!agent) return AGENT_DEAD;
  if (!agent.hasLink(request.peer, request.link)) return NOT_FOUND;
  look(agent, request);
  if (request.flying) return BACKEND;
  if (!agentInLife(request.target, request.targetLife)) return (request.status = BACKEND);

  request.notifies = request.notif !== 0 && !request.muted;
  request.muted = false;
  request.stuck = false;
  request.status = IN_PROGRESS;
  if (request.target !== owner) {
    depart(request);
  } else {
    orderCopies(request, Infinity);
    request.outcome = SUCCESS;
    look(agent, request);
  }
  return request.status;
}

export function getXferStatus(owner: i32, handle: i32): i32 {
  const request = requestOf(owner, handle);
  if (!request) return BAD_HANDLE;
  const agent = agentInLife(owner, request.life);
  if (!agent) return AGENT_DEAD;
  if (request.stuck) return BACKEND;
  if (request.status === IN_PROGRESS && !agent.hasLink(request.peer, request.link))
    return NOT_FOUND;
  look(agent, request);
  return request.status;
}

export function releaseXferReq(owner: i32, handle: i32): i32 {
  const request = requestOf(owner, handle);
  if (!request) return BAD_HANDLE;
  const agent = agentInLife(owner, request.life);
  if (agent && agent.hasLink(request.peer, request.link)) look(agent, request);
  closeHandle(handle);
  request.released = true;
  if (!request.flying) request.dispose();
  return SUCCESS;
}

export function loseNotif(handle: i32): i32 {
  const request = findHandle<Request>(REQUEST, handle);
  if (request) request.muted = true;
  return request ? SUCCESS : BAD_HANDLE;
}

export function stickStatus(handle: i32): i32 {
  const request = findHandle<Request>(REQUEST, handle);
  if (request) request.stuck = true;
  return request ? SUCCESS : BAD_HANDLE;
}
