/** The fake side. Its state and rules are in assembly/transfer; this file only marshals. */
import { UsageError } from '../../core/errors.ts';
import type { SideContext, SideEvent } from '../../core/side.ts';
import { fakeDevices } from '../../core/station.ts';
import { type CommonExports, type WasmInstance, WasmPool } from '../common/wasm.ts';
import { AddressSpace } from './address-space.ts';
import type { XferDesc, XferOp } from './api.ts';
import type { Driver, Notif } from './driver.ts';
import { sideOver, type TransferSide } from './side.ts';

// prettier-ignore
type ExportName =
  | 'createAgent' | 'destroyAgent' | 'createBackend' | 'registerMem' | 'deregisterMem'
  | 'getLocalMD' | 'loadRemoteMD' | 'invalidateRemoteMD' | 'checkRemoteMD'
  | 'prepXferDlist' | 'releasedDlistH' | 'createXferReq' | 'makeXferReq'
  | 'postXferReq' | 'getXferStatus' | 'releaseXferReq' | 'genNotif' | 'getNotifs'
  | 'inFlight' | 'land' | 'notifSenders' | 'deliverNotif' | 'takeCopies' | 'copyFailed'
  | 'holdAll' | 'hold' | 'resume' | 'fail' | 'loseNotif' | 'stickStatus'
  | 'killAgent' | 'restartAgent';

/** docs/abi/transfer.md gives each one's parameters. */
type Exports = CommonExports & Record<ExportName, (...args: number[]) => number>;
type Descs = readonly XferDesc[];

const pool = new WasmPool<Exports>('transfer');
const NONE: readonly never[] = [];
const NO_TOKEN = 0;
const WORDS_PER_COPY = 4;
const WORD_BYTES = Float64Array.BYTES_PER_ELEMENT;

/** WebAssembly would truncate anything else into what might be a live handle. */
function handle(value: number): number {
  return typeof value === 'number' && (value | 0) === value ? value : -1;
}

export class FakeDriver implements Driver {
  #leased: WasmInstance<Exports> | undefined = pool.take();
  readonly #memory = new AddressSpace();
  /** The module knows names and messages only by their index here. */
  readonly #names: string[] = [''];
  readonly #messages: (Uint8Array | undefined)[] = [undefined];

  createAgent(name: string): number {
    return this.#wasm.createAgent(this.#nameToken(name));
  }

  destroyAgent(agent: number): number {
    return this.#copying(this.#wasm.destroyAgent(handle(agent)));
  }

  createBackend(agent: number, plugin: string): number {
    return this.#wasm.createBackend(handle(agent), Number(plugin === 'UCX'));
  }

  registerMem(agent: number, buffers: readonly (Uint8Array | XferDesc)[]): XferDesc[] | number {
    const descs = buffers.map((it) =>
      'addr' in it ? { addr: it.addr, len: it.len } : this.#memory.map(it),
    );
    this.#putDescs(descs);
    const status = this.#wasm.registerMem(handle(agent));
    return status < 0 ? status : descs;
  }

  deregisterMem(agent: number, descs: Descs): number {
    this.#putDescs(descs);
    return this.#copying(this.#wasm.deregisterMem(handle(agent)));
  }

  getLocalMD(agent: number): Uint8Array | number {
    const count = this.#wasm.getLocalMD(handle(agent));
    if (count < 0) return count;
    const { output, words } = this.#instance;
    return new Uint8Array(words.buffer, output * WORD_BYTES, count * WORD_BYTES).slice();
  }

  loadRemoteMD(agent: number, metadata: Uint8Array): string | number {
    const at = this.#instance.reserve(Math.ceil(metadata.length / WORD_BYTES));
    if (metadata.length > 0)
      new Uint8Array(this.#instance.words.buffer).set(metadata, at * WORD_BYTES);
    const name = this.#wasm.loadRemoteMD(handle(agent), metadata.length);
    return name < 0 ? name : this.#names[name]!;
  }

  invalidateRemoteMD(agent: number, peer: string): number {
    return this.#wasm.invalidateRemoteMD(handle(agent), this.#nameToken(peer));
  }

  checkRemoteMD(agent: number, peer: string, descs: Descs): number {
    this.#putDescs(descs);
    return this.#wasm.checkRemoteMD(handle(agent), this.#nameToken(peer));
  }

  prepXferDlist(agent: number, peer: string, descs: Descs): number {
    this.#putDescs(descs);
    return this.#wasm.prepXferDlist(handle(agent), this.#nameToken(peer));
  }

  releasedDlistH(agent: number, dlist: number): number {
    return this.#wasm.releasedDlistH(handle(agent), handle(dlist));
  }

  createXferReq(
    agent: number,
    op: XferOp,
    local: Descs,
    remote: Descs,
    peer: string,
    notif: Uint8Array | undefined,
  ): number {
    this.#putDescs([...local, ...remote]);
    return this.#wasm.createXferReq(
      handle(agent),
      Number(op === 'write'),
      local.length,
      this.#nameToken(peer),
      this.#messageToken(notif),
    );
  }

  makeXferReq(
    agent: number,
    op: XferOp,
    local: number,
    localIndices: readonly number[],
    remote: number,
    remoteIndices: readonly number[],
    notif: Uint8Array | undefined,
  ): number {
    const at = this.#instance.reserve(localIndices.length + remoteIndices.length);
    this.#instance.words.set(localIndices, at);
    this.#instance.words.set(remoteIndices, at + localIndices.length);
    return this.#wasm.makeXferReq(
      handle(agent),
      Number(op === 'write'),
      handle(local),
      handle(remote),
      localIndices.length,
      this.#messageToken(notif),
    );
  }

  postXferReq(agent: number, req: number): number {
    const status = this.#wasm.postXferReq(handle(agent), handle(req));
    // A transfer to self ends inside its post, so a copy that fails there fails the post.
    return status < 0 || this.#copy() ? status : this.getXferStatus(agent, req);
  }

  getXferStatus(agent: number, req: number): number {
    return this.#wasm.getXferStatus(handle(agent), handle(req));
  }

  releaseXferReq(agent: number, req: number): number {
    return this.#wasm.releaseXferReq(handle(agent), handle(req));
  }

  genNotif(agent: number, peer: string, message: Uint8Array): number {
    return this.#wasm.genNotif(handle(agent), this.#nameToken(peer), this.#messageToken(message));
  }

  getNotifs(agent: number): Notif[] | number {
    const count = this.#wasm.getNotifs(handle(agent));
    if (count < 0) return count;
    const pairs = this.#take(count);
    const notifs: Notif[] = [];
    for (let at = 0; at < count; at += 2) {
      const message = this.#messages[pairs[at + 1]!]!.slice();
      notifs.push({ sender: this.#names[pairs[at]!]!, message });
    }
    return notifs;
  }

  allocateVram(_device: number, sizeBytes: number): XferDesc {
    return this.#memory.map(new Uint8Array(sizeBytes));
  }

  readVram(addr: number, into: Uint8Array): Uint8Array {
    into.set(this.#memory.view(addr, into.length)!);
    return into;
  }

  writeVram(addr: number, bytes: Uint8Array): void {
    this.#memory.view(addr, bytes.length)!.set(bytes);
  }

  inFlight(includeHeld: boolean): readonly number[] {
    return this.#take(this.#wasm.inFlight(Number(includeHeld)));
  }

  /** The agents that have sent a notification which has not arrived yet. */
  notifSenders(): readonly number[] {
    return this.#take(this.#wasm.notifSenders());
  }

  deliverNotif(sender: number): void {
    this.#wasm.deliverNotif(sender);
  }

  holdAll(): void {
    this.#wasm.holdAll();
  }

  hold(req: number): number {
    return this.#wasm.hold(handle(req));
  }

  resume(): void {
    this.#wasm.resume();
  }

  land(req: number): number {
    return this.#copying(this.#wasm.land(handle(req)));
  }

  fail(req: number, afterBytes: number): number {
    return this.#copying(this.#wasm.fail(handle(req), afterBytes));
  }

  loseNotif(req: number): number {
    return this.#wasm.loseNotif(handle(req));
  }

  stickStatus(req: number): number {
    return this.#wasm.stickStatus(handle(req));
  }

  killAgent(agent: number): number {
    return this.#copying(this.#wasm.killAgent(handle(agent)));
  }

  restartAgent(agent: number): number {
    return this.#copying(this.#wasm.restartAgent(handle(agent)));
  }

  close(): void {
    if (this.#leased !== undefined) pool.give(this.#leased);
    this.#leased = undefined;
  }

  /** Once closed, the instance may be another rig's. */
  get #instance(): WasmInstance<Exports> {
    if (this.#leased !== undefined) return this.#leased;
    throw new UsageError('The transfer fake was used after its rig had closed.');
  }

  get #wasm(): Exports {
    return this.#instance.exports;
  }

  #nameToken(name: string): number {
    const known = this.#names.indexOf(name);
    return known < 0 ? this.#names.push(name) - 1 : known;
  }

  #messageToken(message: Uint8Array | undefined): number {
    return message === undefined ? NO_TOKEN : this.#messages.push(Uint8Array.from(message)) - 1;
  }

  #putDescs(descs: Descs): void {
    let at = this.#instance.reserve(2 * descs.length);
    const { words } = this.#instance;
    for (const { addr, len } of descs) {
      words[at++] = addr;
      words[at++] = len;
    }
  }

  #take(count: number): readonly number[] {
    if (count === 0) return NONE;
    const { output, words } = this.#instance;
    const taken: number[] = [];
    for (let index = 0; index < count; index++) taken.push(words[output + index]!);
    return taken;
  }

  /** Makes the copies that the last call ordered, and returns whether all could be made. */
  #copy(): boolean {
    const orders = this.#take(this.#wasm.takeCopies());
    let complete = true;
    for (let at = 0; at < orders.length; at += WORDS_PER_COPY) {
      if (this.#memory.copy(orders[at + 1]!, orders[at + 2]!, orders[at + 3]!)) continue;
      this.#wasm.copyFailed(orders[at]!);
      complete = false;
    }
    return complete;
  }

  #copying(status: number): number {
    this.#copy();
    return status;
  }
}

export function openFake(context: SideContext): TransferSide {
  const driver = new FakeDriver();
  const arrival = (sender: number): SideEvent => ({
    actor: context.nameOf(sender, 'agent'),
    label: 'its notification arrives',
    fire: () => driver.deliverNotif(sender),
  });
  return sideOver(driver, context, {
    description: 'transfer: the WASM fake',
    claimDevice: (wanted) => wanted ?? fakeDevices(context.settings)[0]!,
    otherEvents: () => driver.notifSenders().map(arrival),
  });
}
