// Making prepared lists and requests. What happens to a request then is in posts.ts.
import { closeHandle, findHandle, openHandle } from '../common/handles';
import { create, destroy } from '../common/heap';
import { words } from '../common/words';
import {
  AGENT,
  Agent,
  DLIST,
  Dlist,
  Link,
  REQUEST,
  Request,
  runningAgent,
  whyNotRunning,
} from './model';
import { DRAM, FILE, firstOf, POSIX, UCX } from './plugins';
import { addrAt, countOf, lenAt, memTypeOf, placeIn, Ranges, sliceOf, spaceAt } from './ranges';
import { coversRuns, isDense, pickBlock, runsAsGiven, runsIn } from './runs';
import {
  AGENT_DEAD,
  BACKEND,
  BAD_HANDLE,
  INVALID_PARAM,
  NOT_FOUND,
  NOT_POSTED,
  SUCCESS,
} from './status';
import { coversAll } from './table';

function dlistOf(owner: i32, handle: i32): Dlist | null {
  const dlist = findHandle<Dlist>(DLIST, handle);
  return dlist && dlist.owner === owner && findHandle<Agent>(AGENT, owner) ? dlist : null;
}

export function prepXferDlist(
  handle: i32,
  peer: i32,
  memType: i32,
  isStrided: bool,
  named: i32,
): i32 {
  const agent = runningAgent(handle);
  if (!agent) return whyNotRunning(handle);
  const link = agent.linkNamed(peer);
  if (agent.lacks(named) || (peer !== 0 && !link)) return NOT_FOUND;
  const table = link ? link.ranges : agent.registered;
  const given = words();
  if (!isStrided) placeIn(given, 0, countOf(given), memType);
  let plugins = 0;
  for (let plugin = UCX; plugin <= POSIX; plugin <<= 1) {
    if (!(agent.pluginsOf(named) & plugin)) continue;
    const covers = isStrided
      ? coversRuns(table, plugin, given, memType)
      : coversAll(table, plugin, given, 0, countOf(given));
    if (covers) plugins |= plugin;
  }
  if (plugins === 0) return NOT_FOUND;
  const dlist = create<Dlist>();
  dlist.owner = handle;
  dlist.life = agent.life;
  dlist.peer = peer;
  dlist.link = link ? link.serial : 0;
  dlist.plugins = plugins;
  dlist.runs = isStrided ? runsAsGiven(given, memType) : runsIn(table, firstOf(plugins), given);
  return openHandle(DLIST, dlist);
}

export function releasedDlistH(owner: i32, handle: i32): i32 {
  const dlist = dlistOf(owner, handle);
  if (!dlist) return BAD_HANDLE;
  closeHandle(handle);
  dlist.runs.dispose();
  destroy(dlist);
  return SUCCESS;
}

function newRequest(agent: Agent, link: Link, plugin: i32, writes: bool, notif: i32): Request {
  const request = create<Request>();
  request.owner = agent.handle;
  request.life = agent.life;
  request.peer = link.name;
  request.link = link.serial;
  request.target = link.target;
  request.targetLife = link.targetLife;
  request.plugin = plugin;
  request.writes = writes;
  request.notif = notif;
  request.status = NOT_POSTED;
  return request;
}

function reject(request: Request, status: i32): i32 {
  request.dispose();
  return status;
}

/** The plugin has the last word. POSIX goes only from host memory on this side to a file. */
function open(request: Request): i32 {
  if (request.plugin === POSIX) {
    if (request.notif !== 0) return reject(request, BACKEND);
    const isFromHost = memTypeOf(spaceAt(request.local, 0)) === DRAM;
    const isToFile = memTypeOf(spaceAt(request.remote, 0)) === FILE;
    if (!isFromHost || !isToFile) return reject(request, INVALID_PARAM);
  }
  request.handle = openHandle(REQUEST, request);
  return request.handle;
}

export function createXferReq(
  handle: i32,
  writes: bool,
  count: i32,
  localType: i32,
  remoteType: i32,
  peer: i32,
  notif: i32,
  named: i32,
): i32 {
  const agent = runningAgent(handle);
  if (!agent) return whyNotRunning(handle);
  if (agent.lacks(named)) return NOT_FOUND;
  const descs = words();
  if (countOf(descs) !== 2 * count) return INVALID_PARAM;
  for (let index = 0; index < count; index++) {
    if (lenAt(descs, index) !== lenAt(descs, count + index)) return INVALID_PARAM;
  }
  const link = agent.linkNamed(peer);
  if (!link) return NOT_FOUND;
  placeIn(descs, 0, count, localType);
  placeIn(descs, count, count, remoteType);
  for (let plugin = UCX; plugin <= POSIX; plugin <<= 1) {
    if (!(agent.pluginsOf(named) & plugin)) continue;
    if (!coversAll(agent.registered, plugin, descs, 0, count)) continue;
    if (!coversAll(link.ranges, plugin, descs, count, count)) continue;
    const request = newRequest(agent, link, plugin, writes, notif);
    request.local = sliceOf(descs, 0, count);
    request.remote = sliceOf(descs, count, count);
    request.descCount = count;
    return open(request);
  }
  return NOT_FOUND;
}

function follows(ranges: Ranges, index: i32): bool {
  return addrAt(ranges, index) === addrAt(ranges, index - 1) + lenAt(ranges, index);
}

/** Takes the blocks whose indices are the input. NIXL joins neighbours that share their runs. */
function pickAll(request: Request, local: Dlist, remote: Dlist, count: i32): bool {
  let lastFrom = -1;
  let lastTo = -1;
  for (let at = 0; at < count; at++) {
    const from = pickBlock(local.runs, words().at(at), request.local);
    const to = pickBlock(remote.runs, words().at(count + at), request.remote);
    if (from < 0 || to < 0 || lenAt(request.local, at) !== lenAt(request.remote, at)) return false;
    const sharesRuns = from === lastFrom && to === lastTo;
    const areDense = isDense(local.runs, from) && isDense(remote.runs, to);
    const joins =
      sharesRuns && areDense && follows(request.local, at) && follows(request.remote, at);
    if (!joins) request.descCount++;
    lastFrom = from;
    lastTo = to;
  }
  return true;
}

export function makeXferReq(
  handle: i32,
  writes: bool,
  localSide: i32,
  remoteSide: i32,
  count: i32,
  notif: i32,
  named: i32,
): i32 {
  const agent = runningAgent(handle);
  if (!agent) return whyNotRunning(handle);
  const local = dlistOf(handle, localSide);
  const remote = dlistOf(handle, remoteSide);
  if (!local || !remote) return BAD_HANDLE;
  if (local.life !== agent.life || remote.life !== agent.life) return AGENT_DEAD;
  if (agent.lacks(named)) return NOT_FOUND;
  if (local.peer !== 0 || remote.peer === 0) return INVALID_PARAM;
  if (count === 0 || words().length !== 2 * count) return INVALID_PARAM;
  const link = agent.linkNamed(remote.peer);
  if (!link || link.serial !== remote.link) return NOT_FOUND;
  const plugin = firstOf(agent.pluginsOf(named) & local.plugins & remote.plugins);
  if (plugin === 0) return INVALID_PARAM;
  const request = newRequest(agent, link, plugin, writes, notif);
  request.local = create<Ranges>();
  request.remote = create<Ranges>();
  return pickAll(request, local, remote, count) ? open(request) : reject(request, INVALID_PARAM);
}
