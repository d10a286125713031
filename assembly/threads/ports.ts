// Ports: their queues, their journeys inside messages, and their closing.
import { closeHandle, openHandle } from '../common/handles';
import { create, destroy } from '../common/heap';
import { List } from '../common/list';
import { BAD_HANDLE, MAIN_THREAD, Phase } from './codes';
import { findIsolate, findPort, IN_TRANSIT, nextMoment, PORT, Port, ports } from './model';

function canOwn(owner: i32): bool {
  const isolate = findIsolate(owner);
  return isolate === null ? owner === MAIN_THREAD : isolate.phase < Phase.Stopped;
}

export function openPort(owner: i32): i32 {
  if (!canOwn(owner)) return BAD_HANDLE;
  const port = create<Port>();
  port.id = openHandle<Port>(PORT, port);
  port.owner = owner;
  port.inbox = create<List<i32>>();
  ports().push(port);
  return port.id;
}

export function entangle(firstId: i32, secondId: i32): i32 {
  const first = findPort(firstId);
  const second = findPort(secondId);
  if (first === null || second === null) return BAD_HANDLE;
  first.peer = secondId;
  second.peer = firstId;
  return 0;
}

export function follow(id: i32, leader: i32): i32 {
  const port = findPort(id);
  if (port === null) return BAD_HANDLE;
  port.follows = leader;
  return 0;
}

export function setFlags(id: i32, flags: i32): i32 {
  const port = findPort(id);
  if (port === null) return BAD_HANDLE;
  port.flags = flags;
  return 0;
}

/** Returns the number of the message, or 0 if nobody is left to get it. */
export function post(id: i32): i32 {
  const port = findPort(id);
  if (port === null) return BAD_HANDLE;
  const peer = findPort(port.peer);
  if (peer === null || port.isClosing || peer.isClosing) return 0;
  const message = nextMoment();
  peer.inbox.push(message);
  return message;
}

/** Takes the oldest message and returns its number, or 0 if there is none. */
export function receive(id: i32): i32 {
  const port = findPort(id);
  if (port === null) return BAD_HANDLE;
  if (port.inbox.length === 0) return 0;
  const message = port.inbox.at(0);
  port.inbox.remove(0);
  port.hasDelivered = true;
  return message;
}

/** The port travels in a message that `sender` posts. If that can never arrive, the port closes. */
export function carry(id: i32, senderId: i32): i32 {
  const port = findPort(id);
  if (port === null) return BAD_HANDLE;
  const sender = findPort(senderId);
  port.owner = IN_TRANSIT;
  port.flags = 0;
  port.carrier = sender === null || sender.isClosing ? 0 : sender.peer;
  if (port.carrier === 0 || port.carrier === id) discard(port);
  return 0;
}

export function adopt(id: i32, owner: i32): i32 {
  const port = findPort(id);
  if (port === null || !canOwn(owner)) return BAD_HANDLE;
  port.owner = owner;
  port.carrier = 0;
  return 0;
}

export function close(id: i32): i32 {
  const port = findPort(id);
  if (port === null) return BAD_HANDLE;
  if (!port.isClosing) port.closedAt = nextMoment();
  port.isClosing = true;
  disentangle(port);
  return 0;
}

export function finishClose(id: i32): i32 {
  const port = findPort(id);
  if (port === null) return BAD_HANDLE;
  discard(port);
  return 0;
}

function disentangle(port: Port): void {
  const peer = findPort(port.peer);
  port.peer = 0;
  if (peer === null) return;
  peer.peer = 0;
  if (peer.closedAt === 0) peer.closedAt = nextMoment();
}

function discard(port: Port): void {
  const id = port.id;
  disentangle(port);
  ports().remove(ports().indexOf(port));
  closeHandle(id);
  port.inbox.dispose();
  destroy(port);
  discardPortsOf(id);
}

/** Those that an isolate owns, or that a port carries. One list numbers both. */
export function discardPortsOf(holder: i32): void {
  for (let index = 0; index < ports().length; index++) {
    const port = ports().at(index);
    if (port.owner !== holder && port.carrier !== holder) continue;
    discard(port);
    // Any number of others may have gone with it.
    index = -1;
  }
}
