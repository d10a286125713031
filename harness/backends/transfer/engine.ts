import type { XferDesc, XferOp, XferPluginInfo, XferTelemetry } from './api.ts';
import type { DescList, PreparedList } from './lists.ts';

export interface Notif {
  readonly sender: string;
  readonly message: Uint8Array;
}

export type Params = Readonly<Record<string, string>>;
/** The backends that a call may use, by their plugins' names. Absent or empty, it may use any. */
export type Plugins = readonly string[] | undefined;

/**
 * NIXL's calls with checked arguments, and a negative `Status` in place of the result of one that
 * fails. A handle is a positive integer that no other handle of the engine has had.
 */
export interface TransferCalls {
  createAgent(name: string, telemetry?: boolean): number;
  destroyAgent(agent: number): number;
  getAvailPlugins(agent: number): string[] | number;
  getPluginParams(agent: number, plugin: string): XferPluginInfo | number;
  createBackend(agent: number, plugin: string, params?: Params): number;
  getBackendParams(agent: number, plugin: string): XferPluginInfo | number;

  registerMem(agent: number, descs: DescList, backends?: Plugins): number;
  deregisterMem(agent: number, descs: DescList, backends?: Plugins): number;
  /** For each path that exists, its `size`, `mode` and `mtime` as text. */
  queryMem(
    agent: number,
    paths: readonly string[],
    plugin: string,
  ): (Params | undefined)[] | number;

  getLocalMD(agent: number): Uint8Array | number;
  getLocalPartialMD(agent: number, descs: DescList, includeConnInfo: boolean): Uint8Array | number;
  loadRemoteMD(agent: number, metadata: Uint8Array): string | number;
  invalidateRemoteMD(agent: number, peer: string): number;
  checkRemoteMD(agent: number, peer: string, descs: DescList): number;
  makeConnection(agent: number, peer: string): number;

  prepXferDlist(agent: number, peer: string, descs: PreparedList, backends?: Plugins): number;
  releasedDlistH(agent: number, dlist: number): number;
  createXferReq(
    agent: number,
    op: XferOp,
    local: DescList,
    remote: DescList,
    peer: string,
    notif?: Uint8Array,
    backends?: Plugins,
  ): number;
  makeXferReq(
    agent: number,
    op: XferOp,
    local: number,
    localIndices: Float64Array,
    remote: number,
    remoteIndices: Float64Array,
    notif?: Uint8Array,
    backends?: Plugins,
  ): number;
  /** Without `notif`, the request keeps the one that it has. */
  postXferReq(agent: number, req: number, notif?: Uint8Array): number;
  getXferStatus(agent: number, req: number): number;
  getXferTelemetry(agent: number, req: number): XferTelemetry | number;
  queryXferBackend(agent: number, req: number): string | number;
  releaseXferReq(agent: number, req: number): number;

  genNotif(agent: number, peer: string, message: Uint8Array): number;
  getNotifs(agent: number): Notif[] | number;

  /** Frees everything. */
  close(): void;
}

/** What the test's controls, and the faults that strike in flight, are made from. */
export interface TransferLevers {
  inFlight(includeHeld: boolean): readonly number[];
  holdAll(): void;
  hold(req: number): number;
  resume(): void;
  land(req: number): number;
  /** With a negative `afterBytes`, half-way. Real NIXL cannot be made to do this. */
  fail?(req: number, afterBytes: number): number;
  loseNotif(req: number): number;
  stickStatus(req: number): number;
  killAgent(agent: number): number;
  restartAgent(agent: number): number;
}

/** What the WASM fake and the native adapter both offer. */
export interface TransferEngine extends TransferCalls, TransferLevers {
  /** Gives the address of a buffer of this process, and keeps the buffer until `close`. */
  pin(buffer: Uint8Array): number;
  allocateVram(device: number, sizeBytes: number): XferDesc;
  /** Fills `into`, and returns it. */
  readVram(addr: number, into: Uint8Array): Uint8Array;
  writeVram(addr: number, bytes: Uint8Array): void;
}
