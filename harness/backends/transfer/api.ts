/** The transfer API, under the names of NIXL's `nixlAgent`. docs/transfer.md is its manual. */

declare const KIND: unique symbol;
/** An integer that no other handle of the rig has had. */
type Handle<Kind> = number & { readonly [KIND]: Kind };

export type XferAgent = Handle<'agent'>;
export type XferDlist = Handle<'dlist'>;
export type XferReq = Handle<'req'>;

/** A range of memory. It is plain data, so it can be sent to a peer along with the metadata. */
export interface XferDesc {
  readonly addr: number;
  readonly len: number;
}

/** Device memory. It is a descriptor too, so it can be registered whole or in part. */
export interface Vram extends XferDesc {
  readonly device: number;
  /** A copy of all of it. */
  readonly read: () => Uint8Array;
  readonly write: (bytes: Uint8Array, offset?: number) => void;
}

export type XferOp = 'read' | 'write';
export type XferStatus = 'in-progress' | 'done';

export interface XferOptions {
  /** Sent to the peer each time that the transfer is seen to be done. A string goes as UTF-8. */
  readonly notif?: string | Uint8Array | undefined;
}

/** Every call is synchronous, needs no `this`, and throws a `TransferError` when it fails. */
export interface TransferApi {
  readonly createAgent: (name: string) => XferAgent;
  /** Frees the agent's backend and registrations. Its requests and lists must be released first. */
  readonly destroyAgent: (agent: XferAgent) => void;
  /** The plugin is `'UCX'`. */
  readonly createBackend: (agent: XferAgent, plugin: string) => void;

  /** Takes host buffers or ranges of VRAM, and returns where each is. Registrations are counted. */
  readonly registerMem: <const Buffers extends readonly (Uint8Array | XferDesc)[]>(
    agent: XferAgent,
    buffers: Buffers,
  ) => { -readonly [Index in keyof Buffers]: XferDesc };
  readonly deregisterMem: (agent: XferAgent, descs: readonly XferDesc[]) => void;

  /** Describes the agent, and the memory that it has registered so far. */
  readonly getLocalMD: (agent: XferAgent) => Uint8Array;
  /** Returns the peer's name. */
  readonly loadRemoteMD: (agent: XferAgent, metadata: Uint8Array) => string;
  readonly invalidateRemoteMD: (agent: XferAgent, peer: string) => void;
  /** Whether the peer's metadata is loaded, and covers `descs`. */
  readonly checkRemoteMD: (agent: XferAgent, peer: string, descs?: readonly XferDesc[]) => boolean;

  /** Prepares one side of later requests: a peer's or, with the name `''`, the local one. */
  readonly prepXferDlist: (agent: XferAgent, peer: string, descs: readonly XferDesc[]) => XferDlist;
  readonly releasedDlistH: (agent: XferAgent, dlist: XferDlist) => void;

  readonly createXferReq: (
    agent: XferAgent,
    op: XferOp,
    local: readonly XferDesc[],
    remote: readonly XferDesc[],
    peer: string,
    options?: XferOptions,
  ) => XferReq;
  readonly makeXferReq: (
    agent: XferAgent,
    op: XferOp,
    local: XferDlist,
    localIndices: readonly number[],
    remote: XferDlist,
    remoteIndices: readonly number[],
    options?: XferOptions,
  ) => XferReq;
  readonly postXferReq: (agent: XferAgent, req: XferReq) => XferStatus;
  /** Throws if the transfer has failed. */
  readonly getXferStatus: (agent: XferAgent, req: XferReq) => XferStatus;
  /** Cancels nothing. If it throws, the request is still live. */
  readonly releaseXferReq: (agent: XferAgent, req: XferReq) => void;

  readonly genNotif: (agent: XferAgent, peer: string, message: string | Uint8Array) => void;
  /** Takes the notifications that have arrived, by sender, oldest first. */
  readonly getNotifs: (agent: XferAgent) => Map<string, Uint8Array[]>;
}

/** The test's levers. They are no calls of the API, so no fault or check applies to them. */
export interface TransferControls {
  /** Zeroed memory, by default on the rig's first device, until the rig closes. On hardware, CUDA's. */
  readonly allocVram: (sizeBytes: number, options?: { readonly device?: number }) => Promise<Vram>;
  /** The requests whose bytes have not arrived, released ones included, oldest first. */
  readonly inFlight: () => XferReq[];
  /** Keeps every transfer in flight, now or later, from landing by itself. */
  readonly holdTransfers: () => void;
  /** The same for one request's transfer: the one in flight, or else its next. */
  readonly holdTransfer: (req: XferReq) => void;
  /** Ends every hold. */
  readonly resumeTransfers: () => void;
  /** Lands one transfer now, held or not. */
  readonly landTransfer: (req: XferReq) => void;
  /** Fails a transfer in flight after `afterBytes`, by default half of it. Fake only. */
  readonly failTransfer: (req: XferReq, options?: { readonly afterBytes?: number }) => void;
  /** The request's next transfer completes without its notification. */
  readonly loseNotif: (req: XferReq) => void;
  /** The request's status is an error until it is posted again, whatever its transfer does. */
  readonly stickStatus: (req: XferReq) => void;
  /** The agent's process dies. Its handles can still be released; every other call on it fails. */
  readonly killAgent: (agent: XferAgent) => void;
  /** The agent dies and comes back with its name, backend and registrations, and nothing else. */
  readonly restartAgent: (agent: XferAgent) => void;
}
