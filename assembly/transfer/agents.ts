// Agents, their backends and their notifications.
import { closeHandle, findHandle, openHandle } from '../common/handles';
import { create, destroy } from '../common/heap';
import { List } from '../common/list';
import { output } from '../common/words';
import { AGENT, Agent, agentInLife, Link, nextSerial, runningAgent, whyNotRunning } from './model';
import { POSIX, UCX } from './plugins';
import {
  BACKEND,
  BAD_HANDLE,
  INVALID_PARAM,
  NOT_FOUND,
  NOT_SUPPORTED,
  REMOTE_DISCONNECT,
  SUCCESS,
} from './status';
import { Table } from './table';
import { endAllOf, sendNotif } from './wire';

export function createAgent(name: i32, hasTelemetry: bool): i32 {
  if (name === 0) return BACKEND;
  const agent = create<Agent>();
  agent.name = name;
  agent.life = nextSerial();
  agent.hasTelemetry = hasTelemetry;
  agent.registered = create<Table>();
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
  const registered = agent.registered;
  if (registered.length > 0) agent.linkToSelf().ranges.append(registered, 0, registered.length);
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

export function createBackend(handle: i32, plugin: i32): i32 {
  const agent = runningAgent(handle);
  if (!agent) return whyNotRunning(handle);
  if (plugin !== UCX && plugin !== POSIX) return NOT_FOUND;
  if (!agent.lacks(plugin)) return INVALID_PARAM;
  agent.plugins |= plugin;
  return SUCCESS;
}

/** Whether the agent runs and has those backends, for the questions that the host answers. */
export function checkBackends(handle: i32, plugins: i32): i32 {
  const agent = runningAgent(handle);
  if (!agent) return whyNotRunning(handle);
  return agent.lacks(plugins) ? NOT_FOUND : SUCCESS;
}

/** The files are the host's, so on success it looks them up. */
export function queryMem(handle: i32, plugin: i32): i32 {
  const status = checkBackends(handle, plugin);
  return status === SUCCESS && plugin !== POSIX ? NOT_SUPPORTED : status;
}

/** UCX has connected at the load already, so this succeeds even if the peer has died since. */
export function makeConnection(handle: i32, peer: i32): i32 {
  const agent = runningAgent(handle);
  if (!agent) return whyNotRunning(handle);
  return peer !== agent.name && agent.linkNamed(peer) ? SUCCESS : NOT_FOUND;
}

export function genNotif(handle: i32, peer: i32, message: i32): i32 {
  const agent = runningAgent(handle);
  if (!agent) return whyNotRunning(handle);
  if (!agent.hasUcx) return BACKEND;
  if (peer === agent.name) {
    sendNotif(agent, handle, agent.life, message);
    return SUCCESS;
  }
  const link = agent.linkNamed(peer);
  if (!link) return NOT_FOUND;
  if (!agentInLife(link.target, link.targetLife)) return REMOTE_DISCONNECT;
  sendNotif(agent, link.target, link.targetLife, message);
  return SUCCESS;
}

export function getNotifs(handle: i32): i32 {
  const agent = runningAgent(handle);
  if (!agent) return whyNotRunning(handle);
  if (!agent.hasUcx) return BACKEND;
  const count = agent.inbox.length;
  output().append(agent.inbox, 0, count);
  agent.inbox.length = 0;
  return count;
}
