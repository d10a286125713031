/** Two connected agents, for the transfer tests. */
import type { TransferApi, XferAgent, XferDesc, XferReq } from 'stuntrig';

export const SIZE = 4096;

export interface Party {
  readonly agent: XferAgent;
  readonly bytes: Uint8Array;
  readonly desc: XferDesc;
}

/** No two neighbours are equal and none is 0, so a copy that is short or shifted shows. */
export function pattern(size = SIZE): Uint8Array {
  const period = Uint8Array.from({ length: 251 }, (_, index) => index + 1);
  return new Uint8Array(Buffer.alloc(size, period));
}

export function part({ addr }: XferDesc, offset: number, len: number): XferDesc {
  return { addr: addr + offset, len };
}

export function openAgent(api: TransferApi, name: string): XferAgent {
  const agent = api.createAgent(name);
  api.createBackend(agent, 'UCX');
  return agent;
}

export function openParty(api: TransferApi, name: string, bytes: Uint8Array): Party {
  const agent = openAgent(api, name);
  const [desc] = api.registerMem(agent, [bytes]);
  return { agent, bytes, desc };
}

/** `a` has a pattern and has loaded the metadata of `b`, which has zeros. */
export class Pair {
  readonly api: TransferApi;
  readonly a: Party;
  readonly b: Party;

  constructor(api: TransferApi, size = SIZE) {
    this.api = api;
    this.a = openParty(api, 'a', pattern(size));
    this.b = openParty(api, 'b', new Uint8Array(size));
    this.reload();
  }

  reload(): void {
    this.api.loadRemoteMD(this.a.agent, this.api.getLocalMD(this.b.agent));
  }

  /** A request for all of the memory. */
  request(notif?: string, op: 'read' | 'write' = 'write'): XferReq {
    return this.api.createXferReq(this.a.agent, op, [this.a.desc], [this.b.desc], 'b', { notif });
  }

  posted(notif?: string, op?: 'read' | 'write'): XferReq {
    const req = this.request(notif, op);
    this.api.postXferReq(this.a.agent, req);
    return req;
  }

  status(req: XferReq): string {
    return this.api.getXferStatus(this.a.agent, req);
  }

  /** The loop that a user would write. */
  wait(req: XferReq): void {
    while (this.status(req) === 'in-progress');
  }

  release(req: XferReq): void {
    this.api.releaseXferReq(this.a.agent, req);
  }

  /** Posts a request, waits for it and releases it. */
  run(req: XferReq): void {
    this.api.postXferReq(this.a.agent, req);
    this.finish(req);
  }

  finish(req: XferReq): void {
    this.wait(req);
    this.release(req);
  }

  get arrived(): boolean {
    return Buffer.compare(this.a.bytes, this.b.bytes) === 0;
  }

  get untouched(): boolean {
    return this.b.bytes.every((byte) => byte === 0);
  }

  /** As `sender: text`. */
  notifs(agent = this.b.agent): string[] {
    return [...this.api.getNotifs(agent)].flatMap(([sender, messages]) =>
      messages.map((message) => `${sender}: ${Buffer.from(message).toString()}`),
    );
  }

  close(): void {
    this.api.destroyAgent(this.a.agent);
    this.api.destroyAgent(this.b.agent);
  }
}
