/** The API, on any engine: it checks the arguments, and makes results and errors. */
import { types } from 'node:util';
import type { TransferApi, XferAgent, XferDesc, XferDlist, XferReq, XferStatus } from './api.ts';
import {
  checkBuffers,
  checkBytes,
  checkIndices,
  checkLimit,
  checkMessage,
  checkName,
  checkNames,
  checkOp,
  checkOptions,
  checkParams,
  PACKED_REGISTRATION_LIMIT,
  REGISTRATION_LIST_LIMIT,
} from './arguments.ts';
import { Status } from './codes.ts';
import type { TransferEngine } from './engine.ts';
import type { Inspector } from './inspector.ts';
import { checkDevId, readList, readPrepared } from './list-reader.ts';
import type { DescList } from './lists.ts';
import type { Unwrap } from './unwrap.ts';
import type { VramPool } from './vram.ts';

/** What the API and the controls both work on. */
export interface Shared {
  readonly engine: TransferEngine;
  readonly unwrap: Unwrap;
  readonly vram: VramPool;
  readonly inspector: Inspector;
  /** Only a post or a resume makes a transfer ready to land, so in between the engine is not asked. */
  readonly traffic: { mayLand: boolean };
}

const statusOf = (code: number): XferStatus =>
  code === Status.inProgress ? 'in-progress' : 'done';

/** Plain data, with no field that the caller did not give. */
function descOf({ addr, len, memType, devId }: XferDesc): XferDesc {
  return {
    addr,
    len,
    ...(memType !== undefined && { memType }),
    ...(devId !== undefined && { devId }),
  };
}

export function apiOver({ engine, unwrap, vram, inspector, traffic }: Shared): TransferApi {
  const list = (what: string, descs: unknown): DescList => readList(what, descs, vram.deviceOf);
  const isVram = (desc: XferDesc): boolean => vram.deviceOf(desc) !== undefined;
  const { lastRead } = inspector;
  function registrations(what: string, descs: unknown): DescList {
    const ranges = list(what, descs);
    const limit = Array.isArray(descs) ? REGISTRATION_LIST_LIMIT : PACKED_REGISTRATION_LIMIT;
    checkLimit(what, ranges.count, 'entries', limit);
    return ranges;
  }
  return {
    createAgent(name, options) {
      checkName('createAgent: name', name);
      const { telemetry } = checkOptions('createAgent', options, ['telemetry']);
      return unwrap<XferAgent>('createAgent', engine.createAgent(name, telemetry));
    },
    destroyAgent(agent) {
      unwrap('destroyAgent', engine.destroyAgent(agent));
      inspector.died(agent);
    },
    getAvailPlugins: (agent) => unwrap('getAvailPlugins', engine.getAvailPlugins(agent)),
    getPluginParams(agent, plugin) {
      checkName('getPluginParams: plugin', plugin);
      return unwrap('getPluginParams', engine.getPluginParams(agent, plugin));
    },
    createBackend(agent, plugin, params) {
      checkName('createBackend: plugin', plugin);
      const checked = checkParams('createBackend: params', params);
      unwrap('createBackend', engine.createBackend(agent, plugin, checked));
    },
    getBackendParams(agent, plugin) {
      checkName('getBackendParams: plugin', plugin);
      return unwrap('getBackendParams', engine.getBackendParams(agent, plugin));
    },
    registerMem(agent, buffers, options) {
      const what = 'registerMem: buffers';
      if (inspector.memory.isForeign && !Array.isArray(buffers)) {
        const ranges = registrations(what, buffers);
        const { backends } = checkOptions('registerMem', options, ['backends']);
        unwrap('registerMem', engine.registerMem(agent, ranges, backends));
        inspector.registered([], ranges);
        return buffers as never;
      }
      checkBuffers(what, buffers, inspector.memory.isForeign ? undefined : isVram);
      const { backends, devId: given } = checkOptions('registerMem', options, [
        'backends',
        'devId',
      ]);
      const devId = given === undefined ? given : checkDevId('registerMem: options.devId', given);
      const descs = buffers.map((it) =>
        descOf(types.isUint8Array(it) ? { addr: engine.pin(it), len: it.length, devId } : it),
      );
      const ranges = list(what, descs);
      unwrap('registerMem', engine.registerMem(agent, ranges, backends));
      inspector.registered(buffers, ranges);
      return descs as never;
    },
    deregisterMem(agent, descs, options) {
      const ranges = registrations('deregisterMem: descs', descs);
      const { backends } = checkOptions('deregisterMem', options, ['backends']);
      unwrap('deregisterMem', engine.deregisterMem(agent, ranges, backends));
    },
    queryMem(agent, paths, plugin = 'POSIX') {
      const checked = checkNames('queryMem: paths', paths);
      const files = engine.queryMem(agent, checked, checkName('queryMem: plugin', plugin));
      return unwrap('queryMem', files).map(
        (it) =>
          it && { size: Number(it['size']), mode: Number(it['mode']), mtime: Number(it['mtime']) },
      );
    },
    getLocalMD: (agent) => unwrap('getLocalMD', engine.getLocalMD(agent)),
    getLocalPartialMD(agent, descs, options) {
      const op = 'getLocalPartialMD';
      const ranges = list(`${op}: descs`, descs);
      const { includeConnInfo = false } = checkOptions(op, options, ['includeConnInfo']);
      return unwrap(op, engine.getLocalPartialMD(agent, ranges, includeConnInfo));
    },
    loadRemoteMD(agent, metadata) {
      checkBytes('loadRemoteMD: metadata', metadata);
      // The C API turns away empty metadata by itself.
      const coarse = metadata.length === 0 ? Status.invalidParam : undefined;
      return unwrap('loadRemoteMD', engine.loadRemoteMD(agent, metadata), coarse);
    },
    invalidateRemoteMD(agent, peer) {
      checkName('invalidateRemoteMD: peer', peer);
      unwrap('invalidateRemoteMD', engine.invalidateRemoteMD(agent, peer));
    },
    checkRemoteMD(agent, peer, descs = []) {
      checkName('checkRemoteMD: peer', peer);
      const status = engine.checkRemoteMD(agent, peer, list('checkRemoteMD: descs', descs));
      // Before 1.5, NIXL says "not found" with its general error.
      if (status === Status.notFound || status === Status.backend) return false;
      return unwrap('checkRemoteMD', status) === Status.success;
    },
    makeConnection(agent, peer) {
      checkName('makeConnection: peer', peer);
      unwrap('makeConnection', engine.makeConnection(agent, peer));
    },
    prepXferDlist(agent, peer, descs, options) {
      const dlist = engine.prepXferDlist(
        agent,
        checkName('prepXferDlist: peer', peer),
        (lastRead.prepared = readPrepared('prepXferDlist: descs', descs, vram.deviceOf)),
        checkOptions('prepXferDlist', options, ['backends']).backends,
      );
      return unwrap<XferDlist>('prepXferDlist', dlist);
    },
    releasedDlistH(agent, dlist) {
      unwrap('releasedDlistH', engine.releasedDlistH(agent, dlist));
    },
    createXferReq(agent, op, local, remote, peer, options) {
      const { notif, backends } = checkOptions('createXferReq', options, ['notif', 'backends']);
      const req = engine.createXferReq(
        agent,
        checkOp('createXferReq: op', op),
        (lastRead.local = list('createXferReq: local', local)),
        (lastRead.remote = list('createXferReq: remote', remote)),
        checkName('createXferReq: peer', peer),
        notif,
        backends,
      );
      return unwrap<XferReq>('createXferReq', req);
    },
    makeXferReq(agent, op, local, localIndices, remote, remoteIndices, options) {
      const { notif, backends } = checkOptions('makeXferReq', options, ['notif', 'backends']);
      const req = engine.makeXferReq(
        agent,
        checkOp('makeXferReq: op', op),
        local,
        checkIndices('makeXferReq: localIndices', localIndices),
        remote,
        checkIndices('makeXferReq: remoteIndices', remoteIndices),
        notif,
        backends,
      );
      return unwrap<XferReq>('makeXferReq', req);
    },
    postXferReq(agent, req, options) {
      const { notif } = checkOptions('postXferReq', options, ['notif']);
      traffic.mayLand = true;
      return statusOf(unwrap('postXferReq', engine.postXferReq(agent, req, notif)));
    },
    getXferStatus: (agent, req) =>
      statusOf(unwrap('getXferStatus', engine.getXferStatus(agent, req))),
    getXferTelemetry(agent, req) {
      const telemetry = engine.getXferTelemetry(agent, req);
      // Only a request whose peer was invalidated in flight stays in progress after an error.
      return unwrap(
        'getXferTelemetry',
        telemetry === Status.inProgress ? Status.notFound : telemetry,
      );
    },
    queryXferBackend: (agent, req) =>
      unwrap('queryXferBackend', engine.queryXferBackend(agent, req)),
    releaseXferReq(agent, req) {
      unwrap('releaseXferReq', engine.releaseXferReq(agent, req));
    },
    genNotif(agent, peer, message) {
      checkName('genNotif: peer', peer);
      const bytes = checkMessage('genNotif: message', message);
      unwrap('genNotif', engine.genNotif(agent, peer, bytes));
    },
    getNotifs(agent) {
      const bySender = new Map<string, Uint8Array[]>();
      for (const { sender, message } of unwrap('getNotifs', engine.getNotifs(agent))) {
        if (!bySender.get(sender)?.push(message)) bySender.set(sender, [message]);
      }
      return bySender;
    },
  };
}
