// What Node allows to happen next.
import { output, words } from '../common/words';
import { EventKind, MAIN_THREAD, Phase, PortFlag } from './codes';
import { findIsolate, findPort, Isolate, isolates, Port, ports } from './model';

/** The age of what goes before everything else in a plain test. */
const AT_ONCE = 0;

function offer(kind: EventKind, subject: i32, since: i32): void {
  words().push(kind);
  words().push(subject);
  words().push(since);
}

/** Writes three words for each event: its kind, its isolate or port, and the moment it came up. */
export function pendingEvents(): i32 {
  output();
  for (let index = 0; index < isolates().length; index++) offerLife(isolates().at(index));
  for (let index = 0; index < ports().length; index++) offerDelivery(ports().at(index));
  return words().length;
}

function offerLife(isolate: Isolate): void {
  if (isolate.phase === Phase.Stopped) return offer(EventKind.Join, isolate.id, isolate.since);
  if (isolate.terminatedAt !== 0) offer(EventKind.Stop, isolate.id, AT_ONCE);
  if (isolate.phase === Phase.Starting) offer(EventKind.Start, isolate.id, isolate.since);
  else if (isolate.terminatedAt === 0 && isIdle(isolate.id))
    offer(EventKind.Finish, isolate.id, AT_ONCE);
}

export function isIdle(id: i32): bool {
  const isolate = findIsolate(id);
  if (isolate === null) return false;
  for (let index = 0; index < ports().length; index++) {
    const port = ports().at(index);
    if (port.owner !== id) continue;
    if (has(port, PortFlag.Referenced) || (port.isClosing && has(port, PortFlag.ReportsClose)))
      return false;
  }
  return !isolate.isBusy;
}

function has(port: Port, flag: PortFlag): bool {
  return (port.flags & flag) !== 0;
}

function offerDelivery(port: Port): void {
  if (port.inbox.length > 0 && !port.isClosing) {
    const leader = findPort(port.follows);
    const since = port.inbox.at(0);
    const mayDeliver = has(port, PortFlag.Receives) && (leader === null || leader.hasDelivered);
    if (mayDeliver && canSee(port.owner, since)) offer(EventKind.Message, port.id, since);
  } else if (port.closedAt !== 0 && has(port, PortFlag.ReportsClose)) {
    if (canSee(port.owner, port.closedAt)) offer(EventKind.Close, port.id, port.closedAt);
  }
}

/**
 * A thread runs beside its parent, so by the time of `terminate` it may have dealt with all that came
 * before. It sees nothing that comes after.
 */
function canSee(owner: i32, moment: i32): bool {
  const isolate = findIsolate(owner);
  if (isolate === null) return owner === MAIN_THREAD;
  const deadline = isolate.terminatedAt;
  return isolate.phase === Phase.Running && (deadline === 0 || moment < deadline);
}
