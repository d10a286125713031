import { findHandle } from '../common/handles';
import { List, LIST_BYTES } from '../common/list';
import { Phase } from './codes';

export const ISOLATE = 1;
export const PORT = 2;
/** The owner of a port that travels in a message. */
export const IN_TRANSIT = -1;

@unmanaged
export class Isolate {
  id: i32;
  phase: Phase;
  /** Whether the embedder has a timer or other work that keeps it alive. */
  isBusy: bool;
  /** The moment at which it was told to terminate, or 0. */
  terminatedAt: i32;
  /** The moment at which it entered its phase. */
  since: i32;
}

@unmanaged
export class Port {
  id: i32;
  /** 0 once the peer has closed. */
  peer: i32;
  owner: i32;
  /** In transit: the port that will deliver it. */
  carrier: i32;
  /** It delivers nothing until this port has delivered something. */
  follows: i32;
  flags: i32;
  hasDelivered: bool;
  /** Whether its own `close` was called. */
  isClosing: bool;
  /** The moment at which it or its peer was closed, or 0. */
  closedAt: i32;
  /** The moments at which its unread messages were posted, which also name them. */
  inbox: List<i32>;
}

const CLOCK = memory.data(4, 4);
const ISOLATES = memory.data(LIST_BYTES, 4);
const PORTS = memory.data(LIST_BYTES, 4);

/** A new moment, later than every other. */
export function nextMoment(): i32 {
  store<i32>(CLOCK, load<i32>(CLOCK) + 1);
  return load<i32>(CLOCK);
}

/** Those that have not been joined. */
export function isolates(): List<Isolate> {
  return changetype<List<Isolate>>(ISOLATES);
}

/** Those that have not finished closing. */
export function ports(): List<Port> {
  return changetype<List<Port>>(PORTS);
}

export function findIsolate(id: i32): Isolate | null {
  return findHandle<Isolate>(ISOLATE, id);
}

export function findPort(id: i32): Port | null {
  return findHandle<Port>(PORT, id);
}
