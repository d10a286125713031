// A request from its first post to its release.
import { closeHandle, findHandle } from '../common/handles';
import { output } from '../common/words';
import { orderCopies } from './copies';
import { AGENT, Agent, agentInLife, REQUEST, Request } from './model';
import { POSIX } from './plugins';
import { sizeOf } from './ranges';
import {
  AGENT_DEAD,
  BACKEND,
  BAD_HANDLE,
  IN_PROGRESS,
  NO_TELEMETRY,
  NOT_FOUND,
  REMOTE_DISCONNECT,
  REPOST_ACTIVE,
  SUCCESS,
} from './status';
import { depart, sendNotif } from './wire';

/** The speeds that telemetry makes up, so that no duration is zero. */
const POST_US: f64 = 1;
const BYTES_PER_US: f64 = 10_000;

function requestOf(owner: i32, handle: i32): Request | null {
  const request = findHandle<Request>(REQUEST, handle);
  return request && request.owner === owner && findHandle<Agent>(AGENT, owner) ? request : null;
}

/** The owner looks at its transfer. Only now does one that has landed send its notification. */
function look(agent: Agent, request: Request): void {
  if (request.status !== IN_PROGRESS || request.flying) return;
  request.status = request.outcome;
  if (request.status !== SUCCESS || !request.notifies) return;
  if (!agentInLife(request.target, request.targetLife)) request.status = REMOTE_DISCONNECT;
  else sendNotif(agent, request.target, request.targetLife, request.notif);
}

export function postXferReq(owner: i32, handle: i32, notif: i32, nowUs: f64): i32 {
  const request = requestOf(owner, handle);
  if (!request) return BAD_HANDLE;
  const agent = agentInLife(owner, request.life);
  if (!agent) return AGENT_DEAD;
  if (!agent.hasLink(request.peer, request.link)) return NOT_FOUND;
  look(agent, request);
  if (request.flying) return REPOST_ACTIVE;
  if (notif !== 0) request.notif = notif;
  if (request.notif !== 0 && request.plugin === POSIX) return BACKEND;
  if (!agentInLife(request.target, request.targetLife)) return (request.status = REMOTE_DISCONNECT);

  request.notifies = request.notif !== 0 && !request.muted;
  request.muted = false;
  request.stuck = false;
  request.status = IN_PROGRESS;
  request.postedUs = request.endedUs = nowUs;
  if (request.target !== owner || request.plugin === POSIX) {
    depart(request);
  } else {
    orderCopies(request, Infinity);
    request.outcome = SUCCESS;
    look(agent, request);
  }
  return request.status;
}

export function getXferStatus(owner: i32, handle: i32, nowUs: f64): i32 {
  const request = requestOf(owner, handle);
  if (!request) return BAD_HANDLE;
  const agent = agentInLife(owner, request.life);
  if (!agent) return AGENT_DEAD;
  if (request.stuck) return BACKEND;
  if (request.status === IN_PROGRESS && !agent.hasLink(request.peer, request.link))
    return NOT_FOUND;
  if (request.status === IN_PROGRESS) request.endedUs = nowUs;
  look(agent, request);
  return request.status;
}

export function getXferTelemetry(owner: i32, handle: i32): i32 {
  const request = requestOf(owner, handle);
  if (!request) return BAD_HANDLE;
  const agent = agentInLife(owner, request.life);
  if (!agent) return AGENT_DEAD;
  if (!agent.hasTelemetry) return NO_TELEMETRY;
  if (request.stuck) return BACKEND;
  if (request.status !== SUCCESS) return request.status;
  const bytes = sizeOf(request.local);
  const telemetry = output();
  telemetry.push(request.postedUs);
  telemetry.push(POST_US);
  telemetry.push(max(request.endedUs - request.postedUs, POST_US + ceil(bytes / BYTES_PER_US)));
  telemetry.push(bytes);
  telemetry.push(request.descCount);
  return SUCCESS;
}

export function queryXferBackend(owner: i32, handle: i32): i32 {
  const request = requestOf(owner, handle);
  if (!request) return BAD_HANDLE;
  return agentInLife(owner, request.life) ? request.plugin : AGENT_DEAD;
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
