/**
 * Host code over a NIXL agent. Each request and prepared list is owned by a wrapper, which releases
 * it when told to or when collected. NIXL may refuse a release, and a finalizer has nobody to tell,
 * so a refused handle is queued on its agent, which tries again when it closes.
 */
import type { TransferApi, XferAgent, XferDesc, XferDlist, XferReq } from 'stuntrig';

type Native =
  | { readonly kind: 'req'; readonly handle: XferReq }
  | { readonly kind: 'dlist'; readonly handle: XferDlist };

/** The duty to release one handle. It is apart from the wrapper, so that it can outlive it. */
class Lease {
  readonly #native: Native;
  readonly #owner: Agent;
  readonly #open: Set<Lease>;
  readonly #release: (native: Native) => void;

  constructor(native: Native, owner: Agent, open: Set<Lease>, release: (native: Native) => void) {
    this.#native = native;
    this.#owner = owner;
    this.#open = open.add(this);
    this.#release = release;
  }

  /** Only the first call does anything: after it the handle is either gone or the agent's. */
  end(): void {
    if (!this.#open.delete(this)) return;
    try {
      this.#release(this.#native);
    } catch {
      this.#owner.defer(this.#native);
    }
  }
}

function finalize(lease: Lease): void {
  try {
    lease.end();
  } catch {
    // An error that leaves a finalizer ends the process.
  }
}

export class Owned<Handle> {
  readonly handle: Handle;
  readonly #lease: Lease;

  constructor(handle: Handle, lease: Lease) {
    this.handle = handle;
    this.#lease = lease;
  }

  release(): void {
    this.#lease.end();
  }
}

export class Agent {
  readonly #api: TransferApi;
  readonly #agent: XferAgent;
  readonly #open = new Set<Lease>();
  readonly #deferred: Native[] = [];
  readonly #finalizers = new FinalizationRegistry(finalize);
  readonly #running = new Set<Promise<void>>();
  #closed = false;

  constructor(api: TransferApi, name: string) {
    this.#api = api;
    this.#agent = api.createAgent(name);
    try {
      api.createBackend(this.#agent, 'UCX');
    } catch (error) {
      api.destroyAgent(this.#agent);
      throw error;
    }
  }

  /** The memory stays registered until the agent closes. */
  register(bytes: Uint8Array): XferDesc {
    return this.#api.registerMem(this.#agent, [bytes])[0];
  }

  metadata(): Uint8Array {
    return this.#api.getLocalMD(this.#agent);
  }

  /** Returns the peer's name. */
  connect(metadata: Uint8Array): string {
    return this.#api.loadRemoteMD(this.#agent, metadata);
  }

  /** With the name `''`, the local side. */
  prepare(peer: string, descs: readonly XferDesc[]): Owned<XferDlist> {
    const handle = this.#api.prepXferDlist(this.#agent, peer, descs);
    return this.#own({ kind: 'dlist', handle });
  }

  createWrite(local: XferDesc, remote: XferDesc, peer: string): Owned<XferReq> {
    const handle = this.#api.createXferReq(this.#agent, 'write', [local], [remote], peer);
    return this.#own({ kind: 'req', handle });
  }

  /** Writes the blocks with these indices to the same indices of the remote list. */
  makeWrite(
    local: Owned<XferDlist>,
    remote: Owned<XferDlist>,
    blocks: readonly number[],
  ): Owned<XferReq> {
    const handle = this.#api.makeXferReq(
      this.#agent,
      'write',
      local.handle,
      blocks,
      remote.handle,
      blocks,
    );
    return this.#own({ kind: 'req', handle });
  }

  /** Posts the request, and resolves when its bytes have arrived. */
  async run(request: Owned<XferReq>): Promise<void> {
    const running = this.#poll(request);
    this.#running.add(running);
    await running.finally(() => this.#running.delete(running));
  }

  /** Resolves when no transfer is under way. A release cancels nothing, so do this before `close`. */
  async drain(): Promise<void> {
    while (this.#running.size > 0) await Promise.allSettled(this.#running);
  }

  /** Takes over a handle whose release was refused. */
  defer(native: Native): void {
    this.#deferred.push(native);
  }

  /** If a handle is refused again, this throws and the agent stays open, to be closed later. */
  close(): void {
    if (this.#closed) return;
    for (const lease of this.#open) lease.end();
    const refusals: unknown[] = [];
    for (const native of this.#deferred.splice(0)) {
      try {
        this.#release(native);
      } catch (error) {
        this.#deferred.push(native);
        refusals.push(error);
      }
    }
    if (refusals.length > 0) throw new AggregateError(refusals, 'The agent still has handles.');
    this.#api.destroyAgent(this.#agent);
    this.#closed = true;
  }

  async #poll(request: Owned<XferReq>): Promise<void> {
    let status = this.#api.postXferReq(this.#agent, request.handle);
    while (status === 'in-progress') {
      await new Promise((resolve) => setImmediate(resolve));
      status = this.#api.getXferStatus(this.#agent, request.handle);
    }
  }

  #own<N extends Native>(native: N): Owned<N['handle']> {
    const lease = new Lease(native, this, this.#open, (it) => this.#release(it));
    const owned = new Owned(native.handle, lease);
    this.#finalizers.register(owned, lease);
    return owned;
  }

  #release(native: Native): void {
    if (native.kind === 'req') this.#api.releaseXferReq(this.#agent, native.handle);
    else this.#api.releasedDlistH(this.#agent, native.handle);
  }
}
