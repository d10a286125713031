/** Makes a side of the seam from either driver: the API, the controls and the landings. */
import { UsageError } from '../../core/errors.ts';
import { defineSide, type Side, type SideContext, type SideEvent } from '../../core/side.ts';
import type {
  TransferApi,
  TransferControls,
  XferAgent,
  XferDesc,
  XferDlist,
  XferReq,
  XferStatus,
} from './api.ts';
import {
  checkBuffers,
  checkBytes,
  checkDescs,
  checkIndices,
  checkMessage,
  checkName,
  checkNotif,
  checkOp,
  checkRegistrationCount,
  isSize,
} from './arguments.ts';
import type { Driver } from './driver.ts';
import { TransferError } from './error.ts';
import { Status } from './status.ts';
import { type ClaimDevice, VramPool } from './vram.ts';

export type TransferSide = Side<TransferApi, TransferControls>;

const NO_BACKEND = 'the agent has no backend';
const NOT_LOADED = "the peer's metadata is not loaded";
const UNCOVERED = 'a descriptor is not within one registration';

/** NIXL's status does not say why a call failed, so an error lists what it can have been. */
const CAUSES: Readonly<Record<string, string>> = {
  createAgent: 'the name is empty',
  createBackend: 'the plugin is unknown, or the agent has that backend already',
  registerMem: `the list is empty, ${NO_BACKEND}, or UCX does not know the memory as VRAM`,
  deregisterMem: 'a descriptor is not exactly one that is registered',
  getLocalMD: NO_BACKEND,
  loadRemoteMD: `the metadata is damaged or the agent's own, its peer is gone or must be invalidated first, or ${NO_BACKEND}`,
  invalidateRemoteMD: `${NOT_LOADED}, or the name is the agent's own`,
  prepXferDlist: `the list is empty, ${NOT_LOADED}, or ${UNCOVERED}`,
  createXferReq: `the lists are empty or differ in count or lengths, ${NOT_LOADED}, or ${UNCOVERED}`,
  makeXferReq: `the sides are swapped, the indices are out of range or differ in count, the lengths differ, or ${NOT_LOADED}`,
  postXferReq: 'the request is still in progress, or its peer was invalidated or is gone',
  getXferStatus: 'the transfer failed, was never posted, or its peer was invalidated',
  genNotif: `${NOT_LOADED}, the peer is gone, or ${NO_BACKEND}`,
  getNotifs: NO_BACKEND,
};

/** Passes on a driver's result, or throws for its negative status. */
type Unwrap = <T>(op: string, result: T | number) => T;

function unwrapper(context: SideContext): Unwrap {
  return <T>(op: string, result: T | number): T => {
    if (typeof result !== 'number' || result >= 0) return result as T;
    if (result === Status.held) {
      context.fakeOnly(`${op} needs an agent that real NIXL must leave idle to hold a transfer`);
    }
    throw new TransferError(op, result, CAUSES[op]);
  };
}

const statusOf = (code: number): XferStatus =>
  code === Status.inProgress ? 'in-progress' : 'done';

/** What the API and the controls both work on. */
interface Shared {
  readonly driver: Driver;
  readonly unwrap: Unwrap;
  readonly vram: VramPool;
  /** Only a post or a resume makes a transfer ready to land, so in between the driver is not asked. */
  readonly traffic: { mayLand: boolean };
}

function apiOver({ driver, unwrap, vram, traffic }: Shared): TransferApi {
  const checkList = (what: string, descs: readonly XferDesc[]): readonly XferDesc[] =>
    vram.checkUnmixed(what, checkDescs(what, descs));
  return {
    createAgent(name) {
      const agent = driver.createAgent(checkName('createAgent: name', name));
      return unwrap<XferAgent>('createAgent', agent);
    },
    destroyAgent(agent) {
      unwrap('destroyAgent', driver.destroyAgent(agent));
    },
    createBackend(agent, plugin) {
      checkName('createBackend: plugin', plugin);
      unwrap('createBackend', driver.createBackend(agent, plugin));
    },
    registerMem(agent, buffers) {
      checkBuffers('registerMem: buffers', buffers, (it) => vram.has(it));
      checkRegistrationCount('registerMem: buffers', buffers);
      vram.checkUnmixed('registerMem: buffers', buffers);
      return unwrap('registerMem', driver.registerMem(agent, buffers)) as never;
    },
    deregisterMem(agent, descs) {
      checkList('deregisterMem: descs', descs);
      checkRegistrationCount('deregisterMem: descs', descs);
      unwrap('deregisterMem', driver.deregisterMem(agent, descs));
    },
    getLocalMD: (agent) => unwrap('getLocalMD', driver.getLocalMD(agent)),
    loadRemoteMD(agent, metadata) {
      checkBytes('loadRemoteMD: metadata', metadata);
      return unwrap('loadRemoteMD', driver.loadRemoteMD(agent, metadata));
    },
    invalidateRemoteMD(agent, peer) {
      checkName('invalidateRemoteMD: peer', peer);
      unwrap('invalidateRemoteMD', driver.invalidateRemoteMD(agent, peer));
    },
    checkRemoteMD(agent, peer, descs = []) {
      checkName('checkRemoteMD: peer', peer);
      checkList('checkRemoteMD: descs', descs);
      const status = driver.checkRemoteMD(agent, peer, descs);
      // Before 1.5, NIXL says "not found" with its general error.
      if (status === Status.notFound || status === Status.backend) return false;
      return unwrap('checkRemoteMD', status) === Status.success;
    },
    prepXferDlist(agent, peer, descs) {
      checkName('prepXferDlist: peer', peer);
      checkList('prepXferDlist: descs', descs);
      return unwrap<XferDlist>('prepXferDlist', driver.prepXferDlist(agent, peer, descs));
    },
    releasedDlistH(agent, dlist) {
      unwrap('releasedDlistH', driver.releasedDlistH(agent, dlist));
    },
    createXferReq(agent, op, local, remote, peer, options) {
      const req = driver.createXferReq(
        agent,
        checkOp('createXferReq: op', op),
        checkList('createXferReq: local', local),
        checkList('createXferReq: remote', remote),
        checkName('createXferReq: peer', peer),
        checkNotif('createXferReq: options', options),
      );
      return unwrap<XferReq>('createXferReq', req);
    },
    makeXferReq(agent, op, local, localIndices, remote, remoteIndices, options) {
      const req = driver.makeXferReq(
        agent,
        checkOp('makeXferReq: op', op),
        local,
        checkIndices('makeXferReq: localIndices', localIndices),
        remote,
        checkIndices('makeXferReq: remoteIndices', remoteIndices),
        checkNotif('makeXferReq: options', options),
      );
      return unwrap<XferReq>('makeXferReq', req);
    },
    postXferReq(agent, req) {
      traffic.mayLand = true;
      return statusOf(unwrap('postXferReq', driver.postXferReq(agent, req)));
    },
    getXferStatus: (agent, req) =>
      statusOf(unwrap('getXferStatus', driver.getXferStatus(agent, req))),
    releaseXferReq(agent, req) {
      unwrap('releaseXferReq', driver.releaseXferReq(agent, req));
    },
    genNotif(agent, peer, message) {
      checkName('genNotif: peer', peer);
      const bytes = checkMessage('genNotif: message', message);
      unwrap('genNotif', driver.genNotif(agent, peer, bytes));
    },
    getNotifs(agent) {
      const bySender = new Map<string, Uint8Array[]>();
      for (const { sender, message } of unwrap('getNotifs', driver.getNotifs(agent))) {
        if (!bySender.get(sender)?.push(message)) bySender.set(sender, [message]);
      }
      return bySender;
    },
  };
}

function controlsOver(
  { driver, unwrap, vram, traffic }: Shared,
  context: SideContext,
): TransferControls {
  function apply(control: string, handle: number, needs: string, status: number): void {
    if (status === Status.badHandle) {
      const name = context.nameOf(handle, needs === 'a live agent' ? 'agent' : 'req');
      throw new UsageError(`${control} needs ${needs}, and was given ${name}.`);
    }
    unwrap(control, status);
    context.wake();
  }
  return {
    allocVram: (sizeBytes, options) => vram.allocate(sizeBytes, options),
    inFlight: () => [...driver.inFlight(true)] as XferReq[],
    holdTransfers() {
      driver.holdAll();
      context.wake();
    },
    resumeTransfers() {
      driver.resume();
      traffic.mayLand = true;
      context.wake();
    },
    holdTransfer: (req) => apply('holdTransfer', req, 'a live request', driver.hold(req)),
    landTransfer: (req) => apply('landTransfer', req, 'a request in flight', driver.land(req)),
    failTransfer(req, { afterBytes } = {}) {
      if (afterBytes !== undefined && !isSize(afterBytes)) {
        throw new UsageError('failTransfer: afterBytes must be a whole number, 0 or more.');
      }
      const status =
        driver.fail?.(req, afterBytes ?? -1) ??
        context.fakeOnly('real NIXL cannot be made to fail part-way through a transfer');
      apply('failTransfer', req, 'a request in flight', status);
    },
    loseNotif: (req) => apply('loseNotif', req, 'a live request', driver.loseNotif(req)),
    stickStatus: (req) => apply('stickStatus', req, 'a live request', driver.stickStatus(req)),
    killAgent: (agent) => apply('killAgent', agent, 'a live agent', driver.killAgent(agent)),
    restartAgent: (agent) =>
      apply('restartAgent', agent, 'a live agent', driver.restartAgent(agent)),
  };
}

interface Differences {
  readonly description: string;
  readonly claimDevice: ClaimDevice;
  /** The events that follow the landings. */
  readonly otherEvents?: () => readonly SideEvent[];
}

export function sideOver(
  driver: Driver,
  context: SideContext,
  { description, claimDevice, otherEvents = () => [] }: Differences,
): TransferSide {
  const vram = new VramPool(driver, claimDevice);
  const traffic = { mayLand: false };
  const shared = { driver, unwrap: unwrapper(context), vram, traffic };
  const landing = (req: number): SideEvent => ({
    actor: context.nameOf(req, 'req'),
    label: 'the transfer lands',
    // No caller waits on an event. If it goes wrong, the request's status says so.
    fire: () => void driver.land(req),
  });
  return defineSide({
    api: apiOver(shared),
    controls: controlsOver(shared, context),
    events() {
      if (!traffic.mayLand) return otherEvents();
      const ready = driver.inFlight(false);
      traffic.mayLand = ready.length > 0;
      return [...ready.map(landing), ...otherEvents()];
    },
    close() {
      vram.close();
      driver.close();
    },
    description,
  });
}
