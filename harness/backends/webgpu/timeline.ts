/**
 * WebGPU's content timeline, for one rig and either engine: it takes each method through the seam,
 * and tells the code what a device has done.
 */
import { getEventListeners } from 'node:events';
import type { SideContext } from '../../backend.ts';
import { CanvasContexts } from './canvas.ts';
import { frontOf } from './classes.ts';
import type { Finisher, EngineListener, Raised, WebGpuEngine } from './engine.ts';
import { type GPUError, GPUUncapturedErrorEvent } from './error.ts';
import { type Method, type Notice } from './interfaces.ts';
import { MisuseJudge } from './misuse.ts';
import { type PeerOwner, GpuPeer } from './peer.ts';
import { PendingWork, type Settlers } from './pending.ts';
import { recordOf } from './records.ts';

interface DeviceRecord {
  readonly front: EventTarget;
  readonly announceLoss: (info: object) => void;
  /** The errors that are still to be dispatched, in order. */
  readonly errors: GPUError[];
}

export class ContentTimeline implements PeerOwner, EngineListener {
  readonly engine: WebGpuEngine;
  readonly misuse: MisuseJudge;
  readonly devices = new Map<GpuPeer, DeviceRecord>();
  readonly #context: SideContext;
  readonly #canvases = new CanvasContexts(this);
  readonly #pending: PendingWork;
  /** Notices that arose within a call, and wait for it to return. */
  readonly #notices: (() => void)[] = [];
  #depth = 0;
  #isClosed = false;

  constructor(context: SideContext, open: (listener: EngineListener) => WebGpuEngine) {
    this.#context = context;
    this.misuse = new MisuseJudge(context);
    this.engine = open(this);
    this.#pending = new PendingWork(this.engine);
  }

  /** The object that the code under test gets for a peer. */
  handOut(peer: GpuPeer): object {
    peer.owner = this;
    const front = frontOf(peer);
    if (peer.kind !== 'device') return front;
    const lost = new Promise<object>((announceLoss) => {
      this.devices.set(peer, { front: front as EventTarget, announceLoss, errors: [] });
    });
    const queue = this.handOut(new GpuPeer('queue', 0, peer, { label: '' }));
    Object.assign(peer.fields, { lost, queue, onuncapturederror: null });
    return front;
  }

  invoke(self: GpuPeer, front: object, method: Method, args: unknown[]): unknown {
    // A report shows a queue's calls as its device's.
    const { kind } = self;
    const receiver = kind === 'queue' ? this.devices.get(self.device)!.front : front;
    if (this.#isClosed) return this.#context.call(method.op, receiver, args, () => {});
    this.#depth++;
    try {
      if (method.isAsync)
        return this.#ask(self, kind === 'gpu' ? undefined : receiver, method, args);
      return this.#context.call(method.op, receiver, args, () => this.#run(self, method, args));
    } finally {
      if (--this.#depth === 0 && this.#notices.length > 0) {
        for (const notify of this.#notices.splice(0)) notify();
      }
    }
  }

  #run(self: GpuPeer, method: Method, args: unknown[]): unknown {
    this.misuse.begin(self, method, args);
    if (self.kind === 'canvasContext') return this.#canvases.call(self, method, args);
    if (self.kind === 'buffer') this.#pending.meet(self, method);
    const result = this.engine.call(self, method, args);
    return result instanceof GpuPeer ? this.handOut(result) : result;
  }

  #ask(self: GpuPeer, receiver: unknown, method: Method, args: unknown[]): Promise<unknown> {
    const { op } = method;
    let settlers!: Settlers;
    const promise = new Promise((resolve, reject) => (settlers = { resolve, reject }));
    const begin = (): Finisher => {
      const start = (): Finisher => this.#run(self, method, args) as Finisher;
      if (op === 'mapAsync') return this.#pending.map(self, settlers, start);
      const end = start();
      if (op === 'onSubmittedWorkDone') return this.#pending.workDone(self, settlers, end);
      const lost = op === 'requestDevice' ? [...this.devices.keys()].filter((it) => it.loss) : [];
      const handOut = (result: unknown): unknown => {
        if (!(result instanceof GpuPeer)) return result;
        if (op === 'requestDevice') self.fields['made'] = result;
        this.misuse.noteSuccessor(lost, result);
        return this.handOut(result);
      };
      return () => {
        const result = end();
        return result instanceof Promise ? result.then(handOut) : handOut(result);
      };
    };
    (this.#context.call(op, receiver, args, begin) as Promise<unknown>).then(
      (value) => settlers.resolve(value),
      (error: unknown) => settlers.reject(error),
    );
    this.misuse.noteBegun();
    return promise;
  }

  mapState(buffer: GpuPeer): string {
    if (this.#isClosed) return 'unmapped';
    this.#context.noteRead();
    return this.#pending.mapState(buffer);
  }

  lose(device: GpuPeer, cause?: unknown): void {
    this.engine.lose(device, { reason: 'unknown', message: 'stuntrig lost the device.', cause });
  }

  raised(error: Raised): void {
    const { front } = this.devices.get(error.device)!;
    this.#context.noteListeners();
    this.misuse.raised(error, getEventListeners(front, 'uncapturederror').length > 0);
  }

  uncaptured(device: GpuPeer, error: GPUError): void {
    const { front, errors } = this.devices.get(device)!;
    const notifyFirst = (): void =>
      this.notify('uncapturederror', front, [errors[0]!.message.split('\n', 1)[0]], () => {
        const init = { error: errors.shift()!, cancelable: true };
        if (errors.length > 0) notifyFirst();
        front.dispatchEvent(new GPUUncapturedErrorEvent('uncapturederror', init));
      });
    if (errors.push(error) === 1) notifyFirst();
  }

  lost(device: GpuPeer): void {
    const { front, announceLoss } = this.devices.get(device)!;
    const { reason, message } = device.loss!;
    this.notify('lost', front, [reason], () =>
      announceLoss(recordOf('GPUDeviceLostInfo', { reason, message })),
    );
  }

  /** Runs `tell` in a later turn of its own, which in a search is a step. */
  notify(op: Notice, receiver: object, args: unknown[], tell: () => void): void {
    const send = (): void => {
      if (this.#isClosed) return;
      const told = this.#context.call(op, receiver, args, () => () => {}) as Promise<void>;
      void told.then(() => {
        this.#context.noteListeners();
        if (!this.#isClosed) tell();
      });
    };
    if (this.#depth > 0) this.#notices.push(send);
    else send();
  }

  close(): void {
    this.#isClosed = true;
    this.#pending.close();
    this.engine.close();
  }
}
