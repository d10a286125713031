/** The transfer API, under the names of NIXL's `nixlAgent`. docs/backends/transfer.md is its manual. */

declare const KIND: unique symbol;
/** An integer that no other handle of the rig has had. */
type XferHandle<Kind> = number & { readonly [KIND]: Kind };

export type XferAgent = XferHandle<'agent'>;
export type XferDlist = XferHandle<'dlist'>;
export type XferReq = XferHandle<'req'>;

export type XferMemType = 'DRAM' | 'VRAM' | 'FILE';

/** A range of memory. It is plain data, so it can be sent to a peer along with the metadata. */
export interface XferDesc {
  /** In a file, the offset. */
  readonly addr: number;
  readonly len: number;
  /** Default: `VRAM` for a range from `allocVram`, and otherwise `DRAM`. */
  readonly memType?: XferMemType | undefined;
  /** A file's descriptor. For memory, the default is the device of its `allocVram`, or 0. */
  readonly devId?: number | undefined;
}

/** A list with no object for each descriptor: rows of `addr`, `len` and `devId`. */
export interface XferPackedList {
  readonly memType: XferMemType;
  readonly packed: Float64Array | BigUint64Array | BigInt64Array;
}

/** Runs of `count` blocks, `stride` bytes apart: rows of `addr`, `len`, `devId`, `stride`, `count`. */
export interface XferStridedList {
  readonly memType: XferMemType;
  readonly strided: Float64Array | BigUint64Array | BigInt64Array;
}

export type XferDescs = readonly XferDesc[] | XferPackedList;
export type XferIndices = readonly number[] | Int32Array | Uint32Array;

export interface XferPluginInfo {
  readonly params: Record<string, string>;
  readonly memTypes: (XferMemType | 'BLOCK' | 'OBJ')[];
}

export interface XferFileInfo {
  readonly size: number;
  readonly mode: number;
  /** In seconds. */
  readonly mtime: number;
}

/** Of a request's last transfer. On the fake the times are virtual, and measure nothing. */
export interface XferTelemetry {
  readonly startTimeUs: number;
  readonly postDurationUs: number;
  readonly xferDurationUs: number;
  readonly totalBytes: number;
  /** After NIXL has joined neighbouring blocks, which it does only in `makeXferReq`. */
  readonly descCount: number;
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

export interface XferBackendOptions {
  /** The backends that the call may use, by their plugins' names. Default: all. */
  readonly backends?: readonly string[] | undefined;
}

export interface XferNotifOptions {
  /** Sent to the peer each time that the transfer is seen to be done. A string goes as UTF-8. */
  readonly notif?: string | Uint8Array | undefined;
}

export interface XferOptions {
  readonly notif?: string | Uint8Array | undefined;
  readonly backends?: readonly string[] | undefined;
}

/** Every call is synchronous, needs no `this`, and throws a `TransferError` when it fails. */
export interface TransferApi {
  readonly createAgent: (
    name: string,
    options?: { readonly telemetry?: boolean | undefined },
  ) => XferAgent;
  /** Frees the agent's backend and registrations. Its requests and lists must be released first. */
  readonly destroyAgent: (agent: XferAgent) => void;

  readonly getAvailPlugins: (agent: XferAgent) => string[];
  /** The plugin's default parameters, and the types of memory that it serves. */
  readonly getPluginParams: (agent: XferAgent, plugin: string) => XferPluginInfo;
  /** The plugin is `'UCX'` for memory, or `'POSIX'` for files. */
  readonly createBackend: (
    agent: XferAgent,
    plugin: string,
    params?: Readonly<Record<string, string>>,
  ) => void;
  /** The parameters that the agent's backend was created with, and its types of memory. */
  readonly getBackendParams: (agent: XferAgent, plugin: string) => XferPluginInfo;

  /**
   * Takes host buffers, ranges of VRAM or ranges of files, and returns where each is. Registrations
   * are counted. `devId` is the device id of the host buffers.
   */
  readonly registerMem: <const Buffers extends readonly (Uint8Array | XferDesc)[]>(
    agent: XferAgent,
    buffers: Buffers,
    options?: XferBackendOptions & { readonly devId?: number | undefined },
  ) => { -readonly [Index in keyof Buffers]: XferDesc };
  readonly deregisterMem: (
    agent: XferAgent,
    descs: XferDescs,
    options?: XferBackendOptions,
  ) => void;
  /** Asks a backend, by default `'POSIX'`, which of the files exist. */
  readonly queryMem: (
    agent: XferAgent,
    paths: readonly string[],
    plugin?: string,
  ) => (XferFileInfo | undefined)[];

  /** Describes the agent, and the memory that it has registered so far. */
  readonly getLocalMD: (agent: XferAgent) => Uint8Array;
  /** Describes only those registrations. It says how to reach the agent if asked, or given none. */
  readonly getLocalPartialMD: (
    agent: XferAgent,
    descs: XferDescs,
    options?: { readonly includeConnInfo?: boolean | undefined },
  ) => Uint8Array;
  /** Returns the peer's name. */
  readonly loadRemoteMD: (agent: XferAgent, metadata: Uint8Array) => string;
  readonly invalidateRemoteMD: (agent: XferAgent, peer: string) => void;
  /** Whether the peer's metadata is loaded, and covers `descs`. */
  readonly checkRemoteMD: (agent: XferAgent, peer: string, descs?: XferDescs) => boolean;
  /** Connects to a loaded peer ahead of the first transfer. */
  readonly makeConnection: (agent: XferAgent, peer: string) => void;

  /** Prepares one side of later requests: a peer's or, with the name `''`, the local one. */
  readonly prepXferDlist: (
    agent: XferAgent,
    peer: string,
    descs: XferDescs | XferStridedList,
    options?: XferBackendOptions,
  ) => XferDlist;
  readonly releasedDlistH: (agent: XferAgent, dlist: XferDlist) => void;

  readonly createXferReq: (
    agent: XferAgent,
    op: XferOp,
    local: XferDescs,
    remote: XferDescs,
    peer: string,
    options?: XferOptions,
  ) => XferReq;
  readonly makeXferReq: (
    agent: XferAgent,
    op: XferOp,
    local: XferDlist,
    localIndices: XferIndices,
    remote: XferDlist,
    remoteIndices: XferIndices,
    options?: XferOptions,
  ) => XferReq;
  /** A `notif` replaces the request's own, for later posts too. */
  readonly postXferReq: (agent: XferAgent, req: XferReq, options?: XferNotifOptions) => XferStatus;
  /** Throws if the transfer has failed. */
  readonly getXferStatus: (agent: XferAgent, req: XferReq) => XferStatus;
  /** For a transfer that was seen to be done, on an agent that was created with `telemetry`. */
  readonly getXferTelemetry: (agent: XferAgent, req: XferReq) => XferTelemetry;
  /** The plugin that serves the request. */
  readonly queryXferBackend: (agent: XferAgent, req: XferReq) => string;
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
