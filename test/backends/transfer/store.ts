/** An agent with the POSIX backend, a buffer and a file. */
import { closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { TransferApi, XferAgent, XferDesc, XferReq } from 'stuntrig';
import { scratchDir } from '../../support/scratch.ts';
import { pattern, SIZE } from './pair.ts';

export class Store {
  readonly api: TransferApi;
  readonly agent: XferAgent;
  readonly dir = scratchDir();
  readonly path = join(this.dir, 'blocks');
  readonly bytes = pattern();
  readonly memory: XferDesc;
  readonly file: XferDesc;
  #open = [openSync(this.path, 'w+')];

  constructor(api: TransferApi) {
    this.api = api;
    this.agent = api.createAgent('store');
    api.createBackend(this.agent, 'POSIX');
    [this.memory] = api.registerMem(this.agent, [this.bytes]);
    [this.file] = api.registerMem(this.agent, [
      { memType: 'FILE', devId: this.#open[0], addr: 0, len: SIZE },
    ]);
  }

  request(op: 'read' | 'write', addr: number, len: number, file = this.file): XferReq {
    return this.api.createXferReq(
      this.agent,
      op,
      [{ ...this.memory, len }],
      [{ ...file, addr, len }],
      'store',
    );
  }

  wait(req: XferReq): void {
    while (this.api.getXferStatus(this.agent, req) === 'in-progress');
  }

  finish(req: XferReq): void {
    this.wait(req);
    this.api.releaseXferReq(this.agent, req);
  }

  run(req: XferReq): void {
    this.api.postXferReq(this.agent, req);
    this.finish(req);
  }

  closeFile(): void {
    for (const fd of this.#open.splice(0)) closeSync(fd);
  }

  /** Opens another file until it has the closed one's descriptor. */
  reopenOn(path: string): string {
    do this.#open.push(openSync(path, 'w+'));
    while (this.#open.at(-1)! < this.file.devId!);
    expect(this.#open.at(-1)).toBe(this.file.devId);
    return path;
  }

  close(): void {
    this.api.destroyAgent(this.agent);
    this.closeFile();
  }
}
