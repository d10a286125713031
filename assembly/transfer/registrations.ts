// Registering memory, with each plugin that serves its type or with those that the caller names.
import { create } from '../common/heap';
import { words } from '../common/words';
import { runningAgent, whyNotRunning } from './model';
import { pluginsServing, POSIX, UCX } from './plugins';
import { countOf, placeIn } from './ranges';
import { BACKEND, NOT_FOUND, SUCCESS } from './status';
import { findExact, hasType, insert, removeEach, Table } from './table';
import { landFrom } from './wire';

export function registerMem(handle: i32, memType: i32, named: i32): i32 {
  const agent = runningAgent(handle);
  if (!agent) return whyNotRunning(handle);
  if (agent.lacks(named)) return NOT_FOUND;
  const plugins = agent.pluginsOf(named) & pluginsServing(memType);
  if (plugins === 0) return named === 0 ? NOT_FOUND : BACKEND;
  const count = countOf(words());
  if (count === 0) return BACKEND;
  placeIn(words(), 0, count, memType);
  const self = agent.linkToSelf();
  for (let plugin = UCX; plugin <= POSIX; plugin <<= 1) {
    if (!(plugins & plugin)) continue;
    for (let index = 0; index < count; index++) {
      insert(agent.registered, plugin, words(), index);
      insert(self.ranges, plugin, words(), index);
    }
  }
  return SUCCESS;
}

/** Each plugin drops the whole list or none of it, whatever the others do. */
export function deregisterMem(handle: i32, memType: i32, named: i32): i32 {
  const agent = runningAgent(handle);
  if (!agent) return whyNotRunning(handle);
  if (agent.lacks(named)) return NOT_FOUND;
  const count = countOf(words());
  placeIn(words(), 0, count, memType);
  let failed = false;
  let tried = false;
  for (let plugin = UCX; plugin <= POSIX; plugin <<= 1) {
    const hasAny = hasType(agent.registered, plugin, memType);
    if (named === 0 ? !hasAny : !(named & plugin)) continue;
    tried = true;
    const known = create<Table>();
    for (let index = 0; index < count; index++) {
      if (findExact(agent.registered, plugin, words(), index) < 0) continue;
      insert(known, plugin, words(), index);
    }
    landFrom(agent, plugin, known);
    // NIXL edits the agent's view of itself first, and does not undo that if the list then fails.
    const self = agent.linkNamed(agent.name);
    if (self) removeEach(self.ranges, plugin, words());
    if (hasAny && countOf(known) === count) removeEach(agent.registered, plugin, words());
    else failed = true;
    known.dispose();
  }
  return tried && !failed ? SUCCESS : NOT_FOUND;
}
