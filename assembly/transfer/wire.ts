// What is on its way between agents: transfers and notifications. Nothing arrives by itself. The
// host lists what could, and says what does.
import { findHandle, lastHandle } from '../common/handles';
import { List, LIST_BYTES } from '../common/list';
import { output } from '../common/words';
import { orderCopies } from './copies';
import { Agent, agentInLife, Request, REQUEST } from './model';
import { sizeOf } from './ranges';
import { BACKEND, BAD_HANDLE, IN_PROGRESS, REMOTE_DISCONNECT, SUCCESS } from './status';
import { coversAny, Table } from './table';

const FLIGHTS = memory.data(LIST_BYTES, 4);
const NOTIFS = memory.data(LIST_BYTES, 4);
const HOLDING_ALL = memory.data(1);
const NOTIF_FIELDS = 5;

/** Oldest first. A released request stays here, and is freed when it leaves. */
function flights(): List<Request> {
  return changetype<List<Request>>(FLIGHTS);
}

/** For each: the sender, its name, the target, the target's life, the message. */
function notifs(): List<i32> {
  return changetype<List<i32>>(NOTIFS);
}

function findFlight(handle: i32): Request | null {
  for (let index = 0; index < flights().length; index++) {
    if (flights().at(index).handle === handle) return flights().at(index);
  }
  return null;
}

export function depart(request: Request): void {
  request.flying = true;
  if (load<bool>(HOLDING_ALL)) request.held = true;
  flights().push(request);
}

function end(request: Request, bytes: f64, outcome: i32): i32 {
  orderCopies(request, bytes);
  flights().remove(flights().indexOf(request));
  request.flying = false;
  request.held = false;
  request.outcome = outcome;
  if (request.released) request.dispose();
  return SUCCESS;
}

/** Lands those of the agent's own transfers that use `ranges`. */
export function landFrom(agent: Agent, plugin: i32, ranges: Table): void {
  for (let index = 0; index < flights().length; index++) {
    const flight = flights().at(index);
    if (flight.owner !== agent.handle) continue;
    const isToFile = flight.target === agent.handle && coversAny(ranges, plugin, flight.remote);
    if (!isToFile && !coversAny(ranges, plugin, flight.local)) continue;
    end(flight, Infinity, SUCCESS);
    index--;
  }
}

/** Whether the agent has posted a transfer whose end it has not seen. */
function isBusy(agent: Agent): bool {
  for (let index = 0; index < flights().length; index++) {
    if (flights().at(index).owner === agent.handle) return true;
  }
  for (let handle = lastHandle(); handle > 0; handle--) {
    const request = findHandle<Request>(REQUEST, handle);
    if (request && request.life === agent.life && request.status === IN_PROGRESS) return true;
  }
  return false;
}

/**
 * Ends the transfers from and to an agent that is dying. NIXL cannot lose one that is busy, so the
 * adapter first runs it, and then they all land. Otherwise they fail.
 */
export function endAllOf(agent: Agent): void {
  const busy = flights().length > 0 && isBusy(agent);
  for (let index = 0; index < flights().length; index++) {
    const flight = flights().at(index);
    if (flight.owner !== agent.handle && flight.target !== agent.handle) continue;
    end(flight, busy ? Infinity : 0, busy ? SUCCESS : REMOTE_DISCONNECT);
    index--;
  }
}

export function sendNotif(sender: Agent, target: i32, targetLife: i32, message: i32): void {
  notifs().push(sender.handle);
  notifs().push(sender.name);
  notifs().push(target);
  notifs().push(targetLife);
  notifs().push(message);
}

// The rest is exported to the host.

export function inFlight(includeHeld: bool): i32 {
  const handles = output();
  for (let index = 0; index < flights().length; index++) {
    const flight = flights().at(index);
    if (includeHeld || !flight.held) handles.push(flight.handle);
  }
  return handles.length;
}

export function land(handle: i32): i32 {
  const flight = findFlight(handle);
  return flight ? end(flight, Infinity, SUCCESS) : BAD_HANDLE;
}

export function fail(handle: i32, afterBytes: f64): i32 {
  const flight = findFlight(handle);
  if (!flight) return BAD_HANDLE;
  return end(flight, afterBytes < 0 ? floor(sizeOf(flight.local) / 2) : afterBytes, BACKEND);
}

export function notifSenders(): i32 {
  const senders = output();
  for (let at = 0; at < notifs().length; at += NOTIF_FIELDS) {
    if (senders.indexOf(notifs().at(at)) < 0) senders.push(notifs().at(at));
  }
  return senders.length;
}

/** Delivers the sender's oldest notification. One whose target has died since is dropped. */
export function deliverNotif(sender: i32): i32 {
  for (let at = 0; at < notifs().length; at += NOTIF_FIELDS) {
    if (notifs().at(at) !== sender) continue;
    const target = agentInLife(notifs().at(at + 2), notifs().at(at + 3));
    if (target) {
      target.inbox.push(notifs().at(at + 1));
      target.inbox.push(notifs().at(at + 4));
    }
    notifs().remove(at, NOTIF_FIELDS);
    return SUCCESS;
  }
  return BAD_HANDLE;
}

export function holdAll(): void {
  store<bool>(HOLDING_ALL, true);
  for (let index = 0; index < flights().length; index++) flights().at(index).held = true;
}

export function hold(handle: i32): i32 {
  const live = findHandle<Request>(REQUEST, handle);
  const request = live ? live : findFlight(handle);
  if (!request) return BAD_HANDLE;
  request.held = true;
  return SUCCESS;
}

export function resume(): void {
  store<bool>(HOLDING_ALL, false);
  for (let index = 0; index < flights().length; index++) flights().at(index).held = false;
  for (let handle = lastHandle(); handle > 0; handle--) {
    const request = findHandle<Request>(REQUEST, handle);
    if (request) request.held = false;
  }
}
