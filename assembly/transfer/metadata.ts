// Metadata is words: the agent's handle, its life, its name, a checksum, then its registrations.
import { output, words } from '../common/words';
import { agentInLife, runningAgent, whyNotRunning } from './model';
import { appendRange, countOf, coversAll, findExact } from './ranges';
import { BACKEND, INVALID_PARAM, NOT_FOUND, SUCCESS } from './status';

const HANDLE_AT = 0;
const LIFE_AT = 1;
const NAME_AT = 2;
const CHECKSUM_AT = 3;
const HEADER_WORDS = 4;

/** FNV-1a over the bytes of every other word. */
function checksum(): f64 {
  let hash: u32 = 0x811c9dc5;
  for (let at = 0; at < 8 * words().length; at++) {
    if (at / 8 !== CHECKSUM_AT) hash = (hash ^ load<u8>(words().data + at)) * 0x01000193;
  }
  return hash;
}

export function getLocalMD(handle: i32): i32 {
  const agent = runningAgent(handle);
  if (!agent) return whyNotRunning(handle);
  if (!agent.hasBackend) return INVALID_PARAM;
  const metadata = output();
  metadata.resize(HEADER_WORDS);
  metadata.set(HANDLE_AT, handle);
  metadata.set(LIFE_AT, agent.life);
  metadata.set(NAME_AT, agent.name);
  metadata.append(agent.registered, 0, agent.registered.length);
  metadata.set(CHECKSUM_AT, checksum());
  return metadata.length;
}

export function loadRemoteMD(handle: i32, sizeBytes: i32): i32 {
  const agent = runningAgent(handle);
  if (!agent) return whyNotRunning(handle);
  if (sizeBytes === 0) return INVALID_PARAM;
  const metadata = words();
  const whole = sizeBytes === 8 * metadata.length && metadata.length >= HEADER_WORDS;
  if (!whole || metadata.at(CHECKSUM_AT) !== checksum()) return BACKEND;

  const target = <i32>metadata.at(HANDLE_AT);
  const life = <i32>metadata.at(LIFE_AT);
  const name = <i32>metadata.at(NAME_AT);
  if (name === agent.name) return INVALID_PARAM;
  if (!agent.hasBackend || agent.barred.indexOf(name) >= 0) return BACKEND;
  const known = agent.linkNamed(name);
  if (known) {
    if (known.target !== target || known.targetLife !== life) return BACKEND;
  } else {
    // A first load connects, so the peer has to be there.
    const peer = agentInLife(target, life);
    if (!peer || peer.name !== name) return BACKEND;
  }

  const ranges = agent.linkTo(name, target, life).ranges;
  for (let index = HEADER_WORDS / 2; index < countOf(metadata); index++) {
    if (findExact(ranges, metadata, index) >= 0) continue;
    // A new range's key is unpacked on the connection. When that fails, NIXL forgets the peer.
    if (!agentInLife(target, life)) {
      invalidateRemoteMD(handle, name);
      agent.barred.push(name);
      return BACKEND;
    }
    appendRange(ranges, metadata, index);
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

export function checkRemoteMD(handle: i32, peer: i32): i32 {
  const agent = runningAgent(handle);
  if (!agent) return whyNotRunning(handle);
  const link = agent.linkNamed(peer);
  if (!link) return NOT_FOUND;
  const count = countOf(words());
  if (count === 0) return SUCCESS;
  // NIXL looks for ranges only behind a connection, and an agent has none to itself.
  return peer !== agent.name && coversAll(link.ranges, words(), 0, count) ? SUCCESS : NOT_FOUND;
}
