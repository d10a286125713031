// An isolate's life: it starts, runs, stops, and is joined as its parent hears of that.
import { openHandle } from '../common/handles';
import { create } from '../common/heap';
import { BAD_HANDLE, Phase } from './codes';
import { findIsolate, ISOLATE, Isolate, isolates, nextMoment } from './model';
import { discardPortsOf } from './ports';

export function spawn(): i32 {
  const isolate = create<Isolate>();
  isolate.id = openHandle<Isolate>(ISOLATE, isolate);
  isolate.since = nextMoment();
  isolates().push(isolate);
  return isolate.id;
}

export function phaseOf(id: i32): i32 {
  const isolate = findIsolate(id);
  return isolate === null ? BAD_HANDLE : isolate.phase;
}

/** Returns 1 if it entered the phase, and 0 if it was too early or too late for that. */
function advance(id: i32, earliest: Phase, to: Phase): i32 {
  const isolate = findIsolate(id);
  if (isolate === null) return BAD_HANDLE;
  if (isolate.phase < earliest || isolate.phase >= to) return 0;
  isolate.phase = to;
  if (to === Phase.Stopped) discardPortsOf(id);
  if (to === Phase.Joined) isolates().remove(isolates().indexOf(isolate));
  isolate.since = nextMoment();
  return 1;
}

export function begin(id: i32): i32 {
  return advance(id, Phase.Starting, Phase.Running);
}

export function stop(id: i32): i32 {
  return advance(id, Phase.Starting, Phase.Stopped);
}

export function join(id: i32): i32 {
  return advance(id, Phase.Stopped, Phase.Joined);
}

export function terminate(id: i32): i32 {
  const isolate = findIsolate(id);
  if (isolate === null) return BAD_HANDLE;
  if (isolate.terminatedAt === 0) isolate.terminatedAt = nextMoment();
  return 0;
}

export function setBusy(id: i32, isBusy: bool): i32 {
  const isolate = findIsolate(id);
  if (isolate === null) return BAD_HANDLE;
  isolate.isBusy = isBusy;
  return 0;
}
