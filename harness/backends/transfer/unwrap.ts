/** Turns an engine's negative status into the error that the caller gets. */
import type { SideContext } from '../../backend.ts';
import { Status } from './codes.ts';
import { failureOf } from './error.ts';

const NO_BACKEND = 'the agent has no backend';
const NO_PLUGIN = 'the plugin is unknown (the fake has only UCX and POSIX)';
const NOT_LOADED = "the peer's metadata is not loaded";
const FILES = 'a file is on the local side or has a notification';
const UNCOVERED = 'a descriptor is not within one registration';

/** NIXL's status does not say why a call failed, so an error lists what it can have been. */
const CAUSES: Readonly<Record<string, string>> = {
  createAgent: 'the name is empty',
  createBackend: `${NO_PLUGIN}, or the agent has that backend already`,
  getPluginParams: NO_PLUGIN,
  getBackendParams: 'the agent does not have that backend',
  queryMem: 'the agent does not have that backend, or it is not POSIX',
  getLocalPartialMD: 'a descriptor is not exactly one that is registered with UCX',
  makeConnection: NOT_LOADED,
  getXferTelemetry:
    'the agent was not created with telemetry, or the transfer failed or was never posted',
  registerMem: `the list is empty, ${NO_BACKEND} for its type of memory, or UCX does not know the memory as VRAM`,
  deregisterMem: 'a descriptor is not exactly one that is registered',
  getLocalMD: NO_BACKEND,
  loadRemoteMD: `the metadata is damaged or the agent's own, its peer is gone or must be invalidated first, or ${NO_BACKEND}`,
  invalidateRemoteMD: `${NOT_LOADED}, or the name is the agent's own`,
  prepXferDlist: `the list or a run is empty, a run overlaps itself, ${NOT_LOADED}, or ${UNCOVERED}`,
  createXferReq: `the lists are empty or differ in count or lengths, ${NOT_LOADED}, ${UNCOVERED}, or ${FILES}`,
  makeXferReq: `the sides are swapped, the indices are out of range or differ in count, the lengths differ, or ${NOT_LOADED}`,
  postXferReq: 'the request is still in progress, or its peer was invalidated or is gone',
  getXferStatus: 'the transfer failed, was never posted, or its peer was invalidated',
  genNotif: `${NOT_LOADED}, the peer is gone, or ${NO_BACKEND}`,
  getNotifs: NO_BACKEND,
};

/** Passes on an engine's result, or throws for its negative status. */
export type Unwrap = <T>(op: string, result: T | number, coarse?: number) => T;

export function unwrapper(context: SideContext): Unwrap {
  return <T>(op: string, result: T | number, coarse?: number): T => {
    if (typeof result !== 'number' || result >= 0) return result as T;
    if (result === Status.held) {
      context.fakeOnly(`${op} needs an agent that real NIXL must leave idle to hold a transfer`);
    }
    throw failureOf(op, result, CAUSES[op], result > Status.badHandle ? coarse : undefined);
  };
}
