// Metadata is words: a header, and then the ranges that UCX has registered.
import { create } from '../common/heap';
import { output, words } from '../common/words';
import { Agent, agentInLife, runningAgent, whyNotRunning } from './model';
import { pluginsServing, UCX } from './plugins';
import { appendRange, countOf, placeIn, RANGE_WORDS, Ranges, sliceOf } from './ranges';
import { BACKEND, INVALID_PARAM, MISMATCH, NOT_ALLOWED, NOT_FOUND, SUCCESS } from './status';
import { coversAll, findExact, hasType, insert, isForPosix } from './table';

const HANDLE_AT = 0;
const LIFE_AT = 1;
const NAME_AT = 2;
const CHECKSUM_AT = 3;
/** Whether it says how to reach the agent, which partial metadata need not. */
const CONNECTS_AT = 4;
const HEADER_WORDS = 2 * RANGE_WORDS;

/** FNV-1a over the bytes of every other word. */
function checksum(): f64 {
  let hash: u32 = 0x811c9dc5;
  for (let at = 0; at < 8 * words().length; at++) {
    if (at / 8 !== CHECKSUM_AT) hash = (hash ^ load<u8>(words().data + at)) * 0x01000193;
  }
  return hash;
}

/** Disposes of `ranges`. */
function publish(agent: Agent, ranges: Ranges, connects: bool): i32 {
  const metadata = output();
  for (let at = 0; at < HEADER_WORDS; at++) metadata.push(0);
  metadata.set(HANDLE_AT, agent.handle);
  metadata.set(LIFE_AT, agent.life);
  metadata.set(NAME_AT, agent.name);
  metadata.set(CONNECTS_AT, connects ? 1 : 0);
  metadata.append(ranges, 0, ranges.length);
  metadata.set(CHECKSUM_AT, checksum());
  ranges.dispose();
  return metadata.length;
}

export function getLocalMD(handle: i32): i32 {
  const agent = runningAgent(handle);
  if (!agent) return whyNotRunning(handle);
  if (!agent.hasUcx) return INVALID_PARAM;
  const ranges = create<Ranges>();
  for (let at = 0; at < countOf(agent.registered); at++) {
    if (!isForPosix(agent.registered, at)) appendRange(ranges, agent.registered, at);
  }
  return publish(agent, ranges, true);
}

export function getLocalPartialMD(handle: i32, memType: i32, connects: bool): i32 {
  const agent = runningAgent(handle);
  if (!agent) return whyNotRunning(handle);
  const count = countOf(words());
  if (count === 0) return agent.hasUcx ? publish(agent, create<Ranges>(), true) : INVALID_PARAM;
  const plugins = agent.plugins & pluginsServing(memType);
  if (!(plugins & UCX)) return plugins === 0 ? NOT_FOUND : BACKEND;
  // NIXL passes over a plugin that has nothing of the type, and then lists no range.
  if (!hasType(agent.registered, UCX, memType)) return publish(agent, create<Ranges>(), connects);
  placeIn(words(), 0, count, memType);
  for (let index = 0; index < count; index++) {
    if (findExact(agent.registered, UCX, words(), index) < 0) return NOT_FOUND;
  }
  return publish(agent, sliceOf(words(), 0, count), connects);
}

export function loadRemoteMD(handle: i32, sizeBytes: i32): i32 {
  const agent = runningAgent(handle);
  if (!agent) return whyNotRunning(handle);
  const metadata = words();
  const whole = sizeBytes === 8 * metadata.length && metadata.length >= HEADER_WORDS;
  if (!whole || metadata.at(CHECKSUM_AT) !== checksum()) return MISMATCH;

  const target = <i32>metadata.at(HANDLE_AT);
  const life = <i32>metadata.at(LIFE_AT);
  const name = <i32>metadata.at(NAME_AT);
  if (name === agent.name) return INVALID_PARAM;
  const known = agent.linkNamed(name);
  if (!known && metadata.at(CONNECTS_AT) === 0) return NOT_FOUND;
  if (!agent.hasUcx) return BACKEND;
  if (agent.barred.indexOf(name) >= 0) return INVALID_PARAM;
  if (known) {
    if (known.target !== target || known.targetLife !== life) return NOT_ALLOWED;
  } else {
    // A first load connects, so the peer has to be there.
    const peer = agentInLife(target, life);
    if (!peer || peer.name !== name) return BACKEND;
  }

  const ranges = agent.linkTo(name, target, life).ranges;
  for (let index = HEADER_WORDS / RANGE_WORDS; index < countOf(metadata); index++) {
    if (findExact(ranges, UCX, metadata, index) >= 0) continue;
    // A new range's key is unpacked on the connection. When that fails, NIXL forgets the peer.
    if (!agentInLife(target, life)) {
      invalidateRemoteMD(handle, name);
      agent.barred.push(name);
      return BACKEND;
    }
    insert(ranges, UCX, metadata, index);
  }
  return name;
}

export function invalidateRemoteMD(handle: i32, peer: i32): i32 {
  const agent = runningAgent(handle);
  if (!agent) return whyNotRunning(handle);
  if (peer === agent.name) return INVALID_PARAM;
  const link = agent.linkNamed(peer);
  if (!link) return NOT_FOUND;
  agent.links.remove(agent.links.indexOf(link));
  link.dispose();
  return SUCCESS;
}

export function checkRemoteMD(handle: i32, peer: i32, memType: i32): i32 {
  const agent = runningAgent(handle);
  if (!agent) return whyNotRunning(handle);
  const link = agent.linkNamed(peer);
  if (!link) return NOT_FOUND;
  const count = countOf(words());
  if (count === 0) return SUCCESS;
  placeIn(words(), 0, count, memType);
  // NIXL looks for ranges only behind a connection, and an agent has none to itself.
  return peer !== agent.name && coversAll(link.ranges, UCX, words(), 0, count)
    ? SUCCESS
    : NOT_FOUND;
}
