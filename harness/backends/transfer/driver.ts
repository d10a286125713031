import type { XferDesc, XferOp } from './api.ts';

export interface Notif {
  readonly sender: string;
  readonly message: Uint8Array;
}

type Descs = readonly XferDesc[];

/**
 * What the WASM fake and the native adapter both offer: the API and the controls with checked
 * arguments, and a negative `Status` in place of the result of a call that fails.
 */
export interface Driver {
  createAgent(name: string): number;
  destroyAgent(agent: number): number;
  createBackend(agent: number, plugin: string): number;
  registerMem(agent: number, buffers: readonly (Uint8Array | XferDesc)[]): XferDesc[] | number;
  deregisterMem(agent: number, descs: Descs): number;

  getLocalMD(agent: number): Uint8Array | number;
  loadRemoteMD(agent: number, metadata: Uint8Array): string | number;
  invalidateRemoteMD(agent: number, peer: string): number;
  checkRemoteMD(agent: number, peer: string, descs: Descs): number;

  prepXferDlist(agent: number, peer: string, descs: Descs): number;
  releasedDlistH(agent: number, dlist: number): number;
  createXferReq(
    agent: number,
    op: XferOp,
    local: Descs,
    remote: Descs,
    peer: string,
    notif: Uint8Array | undefined,
  ): number;
  makeXferReq(
    agent: number,
    op: XferOp,
    local: number,
    localIndices: readonly number[],
    remote: number,
    remoteIndices: readonly number[],
    notif: Uint8Array | undefined,
  ): number;
  postXferReq(agent: number, req: number): number;
  getXferStatus(agent: number, req: number): number;
  releaseXferReq(agent: number, req: number): number;

  genNotif(agent: number, peer: string, message: Uint8Array): number;
  getNotifs(agent: number): Notif[] | number;

  allocateVram(device: number, sizeBytes: number): XferDesc;
  /** Fills `into`, and returns it. */
  readVram(addr: number, into: Uint8Array): Uint8Array;
  writeVram(addr: number, bytes: Uint8Array): void;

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

  /** Frees everything. */
  close(): void;
}
