// The fake's objects. Names and messages are tokens that the host chooses; 0 is the empty name, and
// no message.
import { findHandle } from '../common/handles';
import { create, destroy } from '../common/heap';
import { List } from '../common/list';
import { UCX } from './plugins';
import { Ranges } from './ranges';
import { Runs } from './runs';
import { AGENT_DEAD, BAD_HANDLE } from './status';
import { Table } from './table';

export const AGENT = 1;
export const DLIST = 2;
export const REQUEST = 3;

const LAST_SERIAL = memory.data(4, 4);

/** A positive number that nothing else in this instance has had. */
export function nextSerial(): i32 {
  store<i32>(LAST_SERIAL, load<i32>(LAST_SERIAL) + 1);
  return load<i32>(LAST_SERIAL);
}

/** What an agent knows of a peer, or of itself, from a load of metadata until its invalidation. */
@unmanaged
export class Link {
  serial: i32;
  name: i32;
  target: i32;
  targetLife: i32;
  ranges: Table;

  dispose(): void {
    this.ranges.dispose();
    destroy(this);
  }
}

@unmanaged
export class Agent {
  handle: i32;
  name: i32;
  /** A serial for each start, and 0 while it is dead. What refers to an earlier life is dead. */
  life: i32;
  plugins: i32;
  hasTelemetry: bool;
  registered: Table;
  links: List<Link>;
  /** Names whose load failed half-way. NIXL keeps their dead connection, which nothing can remove. */
  barred: List<i32>;
  /** Pairs of a sender's name and a message. */
  inbox: List<f64>;

  /** Only UCX has metadata and notifications. */
  get hasUcx(): bool {
    return (this.plugins & UCX) !== 0;
  }

  lacks(named: i32): bool {
    return (named & ~this.plugins) !== 0;
  }

  /** A call that names no plugin may use them all. */
  pluginsOf(named: i32): i32 {
    return named === 0 ? this.plugins : named;
  }

  /** An agent is a peer of its own from its first registration on, with a table of its own. */
  linkToSelf(): Link {
    return this.linkTo(this.name, this.handle, this.life);
  }

  linkNamed(name: i32): Link | null {
    for (let index = 0; index < this.links.length; index++) {
      if (this.links.at(index).name === name) return this.links.at(index);
    }
    return null;
  }

  /** The link of that name, made if need be. */
  linkTo(name: i32, target: i32, targetLife: i32): Link {
    const known = this.linkNamed(name);
    if (known) return known;
    const link = create<Link>();
    link.serial = nextSerial();
    link.name = name;
    link.target = target;
    link.targetLife = targetLife;
    link.ranges = create<Table>();
    this.links.push(link);
    return link;
  }

  /** Whether the link that had this serial is still the one of that name. */
  hasLink(name: i32, serial: i32): bool {
    const link = this.linkNamed(name);
    return link ? link.serial === serial : false;
  }
}

@unmanaged
export class Dlist {
  owner: i32;
  life: i32;
  /** 0 for the local side. */
  peer: i32;
  link: i32;
  /** Those that have all of it registered. */
  plugins: i32;
  runs: Runs;
}

@unmanaged
export class Request {
  handle: i32;
  owner: i32;
  life: i32;
  peer: i32;
  link: i32;
  target: i32;
  targetLife: i32;
  writes: bool;
  local: Ranges;
  remote: Ranges;
  notif: i32;
  plugin: i32;
  /** For telemetry: how many descriptors NIXL would move, and the times of its last transfer. */
  descCount: i32;
  postedUs: f64;
  endedUs: f64;

  /** What its owner last learned, which changes only when the owner looks. */
  status: i32;
  /** How its transfer ended, once it is no longer flying. */
  outcome: i32;
  flying: bool;
  /** Whether the current transfer is to be followed by `notif`. */
  notifies: bool;
  released: bool;
  held: bool;
  muted: bool;
  stuck: bool;

  dispose(): void {
    this.local.dispose();
    this.remote.dispose();
    destroy(this);
  }
}

export function runningAgent(handle: i32): Agent | null {
  const agent = findHandle<Agent>(AGENT, handle);
  return agent && agent.life !== 0 ? agent : null;
}

/** Why `runningAgent` found nothing. */
export function whyNotRunning(handle: i32): i32 {
  return findHandle<Agent>(AGENT, handle) ? AGENT_DEAD : BAD_HANDLE;
}

/** The agent, if it is still in that life. */
export function agentInLife(handle: i32, life: i32): Agent | null {
  const agent = runningAgent(handle);
  return agent && agent.life === life ? agent : null;
}
