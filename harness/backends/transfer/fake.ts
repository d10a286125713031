/** The fake side. Its state and rules are in assembly/transfer; this file only marshals. */
import {
  fakeDevices,
  type SideContext,
  type SideEvent,
  UsageError,
  virtualTime,
} from '../../backend.ts';
import type { XferDesc, XferOp, XferPluginInfo, XferTelemetry } from './api.ts';
import { Status } from './codes.ts';
import type { Notif, Params, Plugins, TransferEngine } from './engine.ts';
import { type TransferExports, TransferModule } from './fake-module.ts';
import { bitOf, defaultsOf, maskOf, MEM_TYPES, memTypeNumbered, PLUGINS } from './fake-plugins.ts';
import { DescList, type PreparedList, StridedList } from './lists.ts';
import type { MemoryOwner } from './memory-owner.ts';
import { MemoryWatch } from './memory-watch.ts';
import { ROW_WORDS } from './ranges.ts';
import { sideOver, type TransferSide } from './side.ts';

const TELEMETRY_WORDS = 5;
const ORDER_HEADER_WORDS = 4;
const NO_EVENTS: readonly SideEvent[] = [];

/** WebAssembly would truncate anything else into what might be a live handle. */
function handle(value: number): number {
  return typeof value === 'number' && (value | 0) === value ? value : -1;
}

export class FakeTransferEngine implements TransferEngine {
  readonly #module = new TransferModule();
  readonly #memory: MemoryWatch;
  /** By agent and plugin. They change nothing on the fake, which only gives them back. */
  readonly #params = new Map<string, Params>();
  #keepsTime = false;

  constructor(memory: MemoryWatch = new MemoryWatch()) {
    this.#memory = memory;
  }

  createAgent(name: string, telemetry = false): number {
    this.#keepsTime ||= telemetry;
    return this.#wasm.createAgent(this.#module.nameToken(name), Number(telemetry));
  }

  destroyAgent(agent: number): number {
    return this.#copying(this.#wasm.destroyAgent(handle(agent)));
  }

  getAvailPlugins(agent: number): string[] | number {
    return this.#wasm.checkBackends(handle(agent), 0) || [...PLUGINS];
  }

  getPluginParams(agent: number, plugin: string): XferPluginInfo | number {
    return this.#wasm.checkBackends(handle(agent), 0) || (defaultsOf(plugin) ?? Status.notFound);
  }

  createBackend(agent: number, plugin: string, params: Params = {}): number {
    const status = this.#wasm.createBackend(handle(agent), bitOf(plugin));
    if (status === Status.success) this.#params.set(`${agent} ${plugin}`, params);
    return status;
  }

  getBackendParams(agent: number, plugin: string): XferPluginInfo | number {
    const params = { ...this.#params.get(`${agent} ${plugin}`) };
    const status = this.#wasm.checkBackends(handle(agent), bitOf(plugin));
    return status || { params, memTypes: defaultsOf(plugin)!.memTypes };
  }

  pin(buffer: Uint8Array): number {
    return this.#memory.own.addresses.map(buffer).addr;
  }

  registerMem(agent: number, descs: DescList, backends?: Plugins): number {
    return this.#wasm.registerMem(handle(agent), this.#put(descs), maskOf(backends));
  }

  deregisterMem(agent: number, descs: DescList, backends?: Plugins): number {
    return this.#copying(
      this.#wasm.deregisterMem(handle(agent), this.#put(descs), maskOf(backends)),
    );
  }

  queryMem(
    agent: number,
    paths: readonly string[],
    plugin: string,
  ): (Params | undefined)[] | number {
    const answer = (path: string): Params | undefined => {
      const file = this.#memory.owner.statFile(path);
      return file && { size: `${file.size}`, mode: `${file.mode}`, mtime: `${file.mtime}` };
    };
    return this.#wasm.queryMem(handle(agent), bitOf(plugin)) || paths.map(answer);
  }

  getLocalMD(agent: number): Uint8Array | number {
    return this.#metadata(this.#wasm.getLocalMD(handle(agent)));
  }

  getLocalPartialMD(agent: number, descs: DescList, connects: boolean): Uint8Array | number {
    return this.#metadata(
      this.#wasm.getLocalPartialMD(handle(agent), this.#put(descs), Number(connects)),
    );
  }

  loadRemoteMD(agent: number, metadata: Uint8Array): string | number {
    this.#module.putBytes(metadata);
    const name = this.#wasm.loadRemoteMD(handle(agent), metadata.length);
    return name < 0 ? name : this.#module.nameOf(name);
  }

  invalidateRemoteMD(agent: number, peer: string): number {
    return this.#wasm.invalidateRemoteMD(handle(agent), this.#module.nameToken(peer));
  }

  checkRemoteMD(agent: number, peer: string, descs: DescList): number {
    return this.#wasm.checkRemoteMD(handle(agent), this.#module.nameToken(peer), this.#put(descs));
  }

  makeConnection(agent: number, peer: string): number {
    return this.#wasm.makeConnection(handle(agent), this.#module.nameToken(peer));
  }

  prepXferDlist(agent: number, peer: string, descs: PreparedList, backends?: Plugins): number {
    return this.#wasm.prepXferDlist(
      handle(agent),
      this.#module.nameToken(peer),
      this.#put(descs),
      Number(descs instanceof StridedList),
      maskOf(backends),
    );
  }

  releasedDlistH(agent: number, dlist: number): number {
    return this.#wasm.releasedDlistH(handle(agent), handle(dlist));
  }

  createXferReq(
    agent: number,
    op: XferOp,
    local: DescList,
    remote: DescList,
    peer: string,
    notif?: Uint8Array,
    backends?: Plugins,
  ): number {
    this.#module.put(local.rows, remote.rows);
    return this.#wasm.createXferReq(
      handle(agent),
      Number(op === 'write'),
      local.count,
      MEM_TYPES[local.memType],
      MEM_TYPES[remote.memType],
      this.#module.nameToken(peer),
      this.#module.messageToken(notif),
      maskOf(backends),
    );
  }

  makeXferReq(
    agent: number,
    op: XferOp,
    local: number,
    localIndices: Float64Array,
    remote: number,
    remoteIndices: Float64Array,
    notif?: Uint8Array,
    backends?: Plugins,
  ): number {
    this.#module.put(localIndices, remoteIndices);
    return this.#wasm.makeXferReq(
      handle(agent),
      Number(op === 'write'),
      handle(local),
      handle(remote),
      localIndices.length,
      this.#module.messageToken(notif),
      maskOf(backends),
    );
  }

  postXferReq(agent: number, req: number, notif?: Uint8Array): number {
    const message = this.#module.messageToken(notif);
    const status = this.#copying(
      this.#wasm.postXferReq(handle(agent), handle(req), message, this.#nowUs),
    );
    // A transfer to self ends inside its post, so a copy that fails there fails the post.
    return status === Status.success ? this.getXferStatus(agent, req) : status;
  }

  getXferStatus(agent: number, req: number): number {
    return this.#wasm.getXferStatus(handle(agent), handle(req), this.#nowUs);
  }

  getXferTelemetry(agent: number, req: number): XferTelemetry | number {
    const status = this.#wasm.getXferTelemetry(handle(agent), handle(req));
    if (status !== Status.success) return status;
    const [startTimeUs = 0, postDurationUs = 0, xferDurationUs = 0, totalBytes = 0, descCount = 0] =
      this.#module.take(TELEMETRY_WORDS);
    return { startTimeUs, postDurationUs, xferDurationUs, totalBytes, descCount };
  }

  queryXferBackend(agent: number, req: number): string | number {
    const bit = this.#wasm.queryXferBackend(handle(agent), handle(req));
    return PLUGINS.find((plugin) => bitOf(plugin) === bit) ?? bit;
  }

  releaseXferReq(agent: number, req: number): number {
    return this.#wasm.releaseXferReq(handle(agent), handle(req));
  }

  genNotif(agent: number, peer: string, message: Uint8Array): number {
    return this.#wasm.genNotif(
      handle(agent),
      this.#module.nameToken(peer),
      this.#module.messageToken(message),
    );
  }

  getNotifs(agent: number): Notif[] | number {
    const count = this.#wasm.getNotifs(handle(agent));
    if (count < 0) return count;
    const pairs = this.#module.take(count);
    const notifs: Notif[] = [];
    for (let at = 0; at < count; at += 2) {
      const message = this.#module.messageOf(pairs[at + 1]!);
      notifs.push({ sender: this.#module.nameOf(pairs[at]!), message });
    }
    return notifs;
  }

  allocateVram(_device: number, sizeBytes: number): XferDesc {
    if (this.#memory.isForeign) {
      throw new UsageError(
        'allocVram: the memory belongs to the code under test. Register a range of it as VRAM.',
      );
    }
    return this.#memory.own.addresses.map(new Uint8Array(sizeBytes));
  }

  readVram(addr: number, into: Uint8Array): Uint8Array {
    into.set(this.#memory.own.addresses.view(addr, into.length)!);
    return into;
  }

  writeVram(addr: number, bytes: Uint8Array): void {
    this.#memory.own.addresses.view(addr, bytes.length)!.set(bytes);
  }

  inFlight(includeHeld: boolean): readonly number[] {
    return this.#module.take(this.#wasm.inFlight(Number(includeHeld)));
  }

  /** The agents that have sent a notification which has not arrived yet. */
  notifSenders(): readonly number[] {
    return this.#module.take(this.#module.hasMessages ? this.#wasm.notifSenders() : 0);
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
    this.#module.close();
  }

  get #wasm(): TransferExports {
    return this.#module.exports;
  }

  get #nowUs(): number {
    return this.#keepsTime ? Math.round(1000 * (virtualTime()?.elapsedMs ?? 0)) : 0;
  }

  /** Returns the number of the list's type. */
  #put(descs: PreparedList): number {
    this.#module.put(descs instanceof StridedList ? descs.runs : descs.rows);
    return MEM_TYPES[descs.memType];
  }

  #metadata(count: number): Uint8Array | number {
    return count < 0 ? count : this.#module.takeBytes(count);
  }

  /** Hands on the copies that the last call ordered. */
  #copying(status: number): number {
    const count = this.#wasm.takeCopies();
    if (count === 0) return status;
    const words = this.#module.takeWords(count);
    for (let at = 0; at < count;) {
      const req = words[at]!;
      const length = ROW_WORDS * words[at + 3]!;
      const from = at + ORDER_HEADER_WORDS;
      const source = new DescList(
        memTypeNumbered(words[at + 1]!),
        words.slice(from, from + length),
      );
      const target = new DescList(
        memTypeNumbered(words[at + 2]!),
        words.slice(from + length, (at = from + 2 * length)),
      );
      this.#memory.copy(req, source, target, (failed) => {
        if (this.#module.isOpen) this.#wasm.copyFailed(req, failed);
      });
    }
    return status;
  }
}

export function openFake(context: SideContext, owner?: MemoryOwner): TransferSide {
  const memory = new MemoryWatch(owner);
  const engine = new FakeTransferEngine(memory);
  const arrival = (sender: number): SideEvent => ({
    actor: context.nameOf(sender, 'agent'),
    label: 'its notification arrives',
    fire: () => engine.deliverNotif(sender),
  });
  return sideOver(engine, context, {
    description: 'transfer: the WASM fake',
    memory,
    claimDevice: (wanted) => wanted ?? fakeDevices(context.settings)[0]!,
    otherEvents() {
      const senders = engine.notifSenders();
      return senders.length === 0 ? NO_EVENTS : senders.map(arrival);
    },
  });
}
