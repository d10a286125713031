// Agents, their memory and their notifications.
import { closeHandle, findHandle, openHandle } from '../common/handles';
import { create, destroy } from '../common/heap';
import { List } from '../common/list';
import { output, words } from '../common/words';
import { AGENT, Agent, agentInLife, Link, nextSerial, runningAgent, whyNotRunning } from './model';
import { countOf, findExact, Ranges, removeEach } from './ranges';
import { BACKEND, BAD_HANDLE, NOT_FOUND, SUCCESS } from './status';
import { endAllOf, landFrom, sendNotif } from './wire';

/** An agent is a peer of its own from its first registration on, with a list of its own. */
function showToSelf(agent: Agent, ranges: Ranges): void {
  if (ranges.length === 0) return;
  agent.linkTo(agent.name, agent.handle, agent.life).ranges.append(ranges, 0, ranges.length);
}

export function createAgent(name: i32): i32 {
  if (name === 0) return BACKEND;
  const agent = create<Agent>();
  agent.name = name;
  agent.life = nextSerial();
  agent.registered = create<Ranges>();
  agent.links = create<List<Link>>();
  agent.barred = create<List<i32>>();
  agent.inbox = create<List<f64>>();
  agent.handle = openHandle(AGENT, agent);
  return agent.handle;
}

export function killAgent(handle: i32): i32 {
  const agent = findHandle<Agent>(AGENT, handle);
  if (!agent) return BAD_HANDLE;
  endAllOf(agent);
  for (let index = 0; index < agent.links.length; index++) agent.links.at(index).dispose();
  agent.links.length = 0;
  agent.barred.length = 0;
  agent.inbox.length = 0;
  agent.life = 0;
  return SUCCESS;
}

export function restartAgent(handle: i32): i32 {
  const agent = findHandle<Agent>(AGENT, handle);
  if (!agent) return BAD_HANDLE;
  killAgent(handle);
  agent.life = nextSerial();
  showToSelf(agent, agent.registered);
  return SUCCESS;
}

export function destroyAgent(handle: i32): i32 {
  const agent = findHandle<Agent>(AGENT, handle);
  if (!agent) return BAD_HANDLE;
  killAgent(handle);
  closeHandle(handle);
  agent.registered.dispose();
  agent.links.dispose();
  agent.barred.dispose();
  agent.inbox.dispose();
  destroy(agent);
  return SUCCESS;
}

export function createBackend(handle: i32, isUcx: bool): i32 {
  const agent = runningAgent(handle);
  if (!agent) return whyNotRunning(handle);
  if (!isUcx || agent.hasBackend) return BACKEND;
  agent.hasBackend = true;
  return SUCCESS;
}

export function registerMem(handle: i32): i32 {
  const agent = runningAgent(handle);
  if (!agent) return whyNotRunning(handle);
  if (!agent.hasBackend) return NOT_FOUND;
  if (words().length === 0) return BACKEND;
  agent.registered.append(words(), 0, words().length);
  showToSelf(agent, words());
  return SUCCESS;
}

export function deregisterMem(handle: i32): i32 {
  const agent = runningAgent(handle);
  if (!agent) return whyNotRunning(handle);
  if (agent.registered.length === 0) return NOT_FOUND;
  const known = create<Ranges>();
  for (let index = 0; index < countOf(words()); index++) {
    if (findExact(agent.registered, words(), index) >= 0) known.append(words(), 2 * index, 2);
  }
  landFrom(agent, known);
  // NIXL edits the agent's view of itself first, and does not undo that if the list then fails.
  const self = agent.linkNamed(agent.name);
  if (self) removeEach(self.ranges, known);
  const complete = known.length === words().length;
  if (complete) removeEach(agent.registered, known);
  known.dispose();
  return complete ? SUCCESS : NOT_FOUND;
}

export function genNotif(handle: i32, peer: i32, message: i32): i32 {
  const agent = runningAgent(handle);
  if (!agent) return whyNotRunning(handle);
  if (!agent.hasBackend) return BACKEND;
  if (peer === agent.name) {
    sendNotif(agent, handle, agent.life, message);
    return SUCCESS;
  }
  const link = agent.linkNamed(peer);
  if (!link) return NOT_FOUND;
  if (!agentInLife(link.target, link.targetLife)) return BACKEND;
  sendNotif(agent, link.target, link.targetLife, message);
  return SUCCESS;
}

export function getNotifs(handle: i32): i32 {
  const agent = runningAgent(handle);
  if (!agent) return whyNotRunning(handle);
  if (!agent.hasBackend) return BACKEND;
  const count = agent.inbox.length;
  output().append(agent.inbox, 0, count);
  agent.inbox.length = 0;
  return count;
}
