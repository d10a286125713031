/**
 * The engine over Dawn. Dawn gives every result and every error. A model with no bytes hears each
 * call first: it makes the findings, counts memory, and stands in for what Dawn cannot be made to do.
 */
import { AsyncResource } from 'node:async_hooks';
import type { InjectedFault, SideContext } from '../../../backend.ts';
import { labelOf } from '../arguments.ts';
import { PROBLEM } from '../codes.ts';
import type { Finisher, EngineListener, WebGpuEngine } from '../engine.ts';
import { GPUValidationError } from '../error.ts';
import { FakeWebGpuEngine } from '../fake/engine.ts';
import type { Method, MethodOp } from '../interfaces.ts';
import { type DeviceLoss, GpuPeer } from '../peer.ts';
import { offerFields, recordOf } from '../records.ts';
import { compilationInfoOf, copyOf, errorOf, offerOf, rejectionOf } from './values.ts';

type Attempt = PromiseSettledResult<unknown>;

const NO_ENTRY_POINT = { entryPoint: 'stuntrig_injected_fault' };

/** How to make Dawn's object invalid, as the model's is after a failed allocation or compilation. */
const SPOILERS: Partial<Record<MethodOp, (descriptor: never) => object>> = {
  createBuffer: () => ({ usage: 0 }),
  createTexture: () => ({ usage: 0 }),
  createQuerySet: () => ({ count: 2 ** 30 }),
  createComputePipeline: (it: GPUComputePipelineDescriptor) => ({
    compute: { ...it.compute, ...NO_ENTRY_POINT },
  }),
  createRenderPipeline: (it: GPURenderPipelineDescriptor) => ({
    vertex: { ...it.vertex, ...NO_ENTRY_POINT },
  }),
};

function attempt(work: () => unknown): Attempt {
  try {
    return { status: 'fulfilled', value: work() };
  } catch (reason) {
    return { status: 'rejected', reason };
  }
}

const deviceOf = ({ device }: GpuPeer): GPUDevice => device.native as GPUDevice;

function callDawn(self: GpuPeer, { name }: Method, args: unknown[]): unknown {
  const native = (self.kind === 'queue' ? deviceOf(self).queue : self.native) as {
    [name: string]: (...args: unknown[]) => unknown;
  };
  return native[name]!(...(copyOf(args, (peer) => peer.native) as unknown[]));
}

export class RealWebGpuEngine implements WebGpuEngine {
  readonly gpu: GpuPeer;
  readonly #model: FakeWebGpuEngine;
  readonly #listener: EngineListener;
  readonly #context: SideContext;
  /** Dawn polls through the global `setImmediate`, which must not be taken for the scenario's. */
  readonly #outside = new AsyncResource('stuntrig');
  readonly #undestroyed = new Set<GpuPeer>();
  #wasSpoilt = false;
  #isClosed = false;

  constructor(gpu: GPU, listener: EngineListener, context: SideContext) {
    const wgslLanguageFeatures = recordOf(
      'WGSLLanguageFeatures',
      new Set(gpu.wgslLanguageFeatures),
    );
    this.gpu = Object.assign(new GpuPeer('gpu', 0, undefined, { wgslLanguageFeatures }), {
      native: gpu,
    });
    this.#listener = listener;
    this.#context = context;
    const heard: EngineListener = {
      raised: (error) => {
        this.#wasSpoilt = [PROBLEM.outOfMemory, PROBLEM.internal].includes(error.problem);
        listener.raised(error);
      },
      uncaptured(device, error) {
        if (!(error instanceof GPUValidationError)) listener.uncaptured(device, error);
      },
      lost: (device) => listener.lost(device),
    };
    this.#model = new FakeWebGpuEngine(heard, false);
    this.#model.setMemory(Infinity);
  }

  call(self: GpuPeer, method: Method, given: unknown[]): unknown {
    const { op } = method;
    if (op === 'importExternalTexture' || op === 'copyExternalImageToTexture') {
      this.#context.fakeOnly(`Dawn on Node has no images or videos for ${op}`);
    }
    const args = copyOf(given) as unknown[];
    if (op === 'requestAdapter') return () => this.#requestAdapter(method, args);
    if (op === 'requestDevice') return () => this.#requestDevice(self, method, args);
    if (op === 'getMappedRange') {
      // On a lost device, Dawn still gives a range of a buffer that was mapped at its creation.
      const isGone = self.device.loss && this.#model.mapState(self) !== 'mapped';
      return isGone ? this.#model.call(self, method, args) : callDawn(self, method, args);
    }

    this.#wasSpoilt = false;
    const modelled = attempt(() => this.#model.call(self, method, args));
    if (modelled.status === 'rejected' && this.#isModelsToRefuse(modelled.reason, args[0])) {
      throw modelled.reason;
    }
    if (method.isAsync) return this.#begin(self, method, args, modelled);
    const result = this.#wasSpoilt
      ? this.#spoil(self, method, args[0] as object)
      : callDawn(self, method, args);
    if (op === 'device.destroy') this.#undestroyed.delete(self);
    else if (self.device.loss) this.#destroyIfUnmapped(self.device);
    if (method.opens === undefined) return result;
    if (modelled.status === 'rejected') throw modelled.reason;
    return Object.assign(modelled.value as GpuPeer, { native: result });
  }

  /** A mistake in the use of the kit, or a mapping that only the model has no memory for. */
  #isModelsToRefuse(error: unknown, descriptor: unknown): boolean {
    if ((error as Error).name === 'UsageError') return true;
    return error instanceof RangeError && (descriptor as GPUBufferDescriptor).size % 4 === 0;
  }

  #spoil(device: GpuPeer, method: Method, descriptor: object): unknown {
    const spoilt = { ...descriptor, ...SPOILERS[method.op]!(descriptor as never) };
    deviceOf(device).pushErrorScope('validation');
    try {
      return callDawn(device, method, [spoilt]);
    } finally {
      this.#context.outside(deviceOf(device).popErrorScope());
    }
  }

  #watched<T>(answer: unknown): Promise<T> {
    this.#context.outside(answer as Promise<T>);
    return answer as Promise<T>;
  }

  async #requestAdapter(method: Method, args: unknown[]): Promise<GpuPeer | null> {
    const native = await this.#watched<GPUAdapter | null>(callDawn(this.gpu, method, args));
    if (native === null) return null;
    return Object.assign(
      new GpuPeer('adapter', 0, undefined, offerFields(offerOf(native, native.info))),
      {
        native,
      },
    );
  }

  async #requestDevice(
    adapter: GpuPeer,
    method: Method,
    args: unknown[],
  ): Promise<GpuPeer | undefined> {
    const native = await this.#watched<GPUDevice>(callDawn(adapter, method, args));
    if (this.#isClosed) return native.destroy();
    const offer = offerOf(native, native.adapterInfo);
    const device = this.#model.model.openDevice(labelOf(args[0]), offer);
    device.native = native;
    this.#undestroyed.add(device);
    native.addEventListener('uncapturederror', (event) => {
      event.preventDefault();
      if (!device.loss) this.#listener.uncaptured(device, errorOf(event.error));
    });
    void native.lost.then(({ message }) => {
      if (!device.loss && !this.#isClosed) this.lose(device, { reason: 'unknown', message });
    });
    return device;
  }

  #begin(self: GpuPeer, method: Method, args: unknown[], modelled: Attempt): Finisher {
    const answer = this.#watched(callDawn(self, method, args));
    const wasLost = self.device.loss !== undefined;
    return async () => {
      const expected =
        modelled.status === 'rejected' ? modelled : attempt(modelled.value as Finisher);
      const [actual] = await Promise.allSettled([answer]);
      // Dawn may have answered before the loss, or may not have been told of it yet.
      const isOverruled = wasLost || (method.op === 'mapAsync' && actual.status === 'fulfilled');
      if (expected.status === 'rejected' && isOverruled && self.device.loss) throw expected.reason;
      if (method.op === 'popErrorScope' && wasLost) return null;
      if (actual.status === 'rejected') {
        const { cause } = (expected.status === 'rejected' ? expected.reason : {}) as Error;
        throw rejectionOf(actual.reason, cause);
      }
      return this.#resultOf(method, actual.value, expected);
    };
  }

  #resultOf({ op, opens }: Method, value: unknown, expected: Attempt): unknown {
    if (op === 'getCompilationInfo') return compilationInfoOf(value as GPUCompilationInfo);
    if (op === 'popErrorScope') {
      if (value) return errorOf(value as GPUError);
      const injected = expected.status === 'fulfilled' ? expected.value : null;
      return injected instanceof GPUValidationError ? null : injected;
    }
    if (opens === undefined) return undefined;
    if (expected.status === 'rejected') throw expected.reason;
    return Object.assign(expected.value as GpuPeer, { native: value });
  }

  mapState(buffer: GpuPeer): string {
    return (buffer.native as GPUBuffer).mapState;
  }

  inject(problem: number, cause: InjectedFault): void {
    this.#model.inject(problem, cause);
  }

  lose(device: GpuPeer, loss: DeviceLoss): void {
    this.#model.lose(device, loss);
    this.#destroyIfUnmapped(device);
  }

  /** Dawn loses a device only through `destroy()`, which also unmaps. A true loss does not. */
  #destroyIfUnmapped(device: GpuPeer): void {
    if (!this.#undestroyed.has(device) || this.#model.model.exports.loseDevice(device.id, 0) > 0)
      return;
    this.#undestroyed.delete(device);
    this.#outside.runInAsyncScope(() => deviceOf(device).destroy());
  }

  setMemory(bytes: number): void {
    this.#model.setMemory(bytes);
  }

  memoryInUse(): number {
    return this.#model.memoryInUse();
  }

  bytesHeld(resource: GpuPeer): number {
    return this.#model.bytesHeld(resource);
  }

  onDispatch(): void {}

  setAdapter(): void {
    this.#context.fakeOnly('a real adapter offers what it has');
  }

  close(): void {
    this.#isClosed = true;
    for (const device of this.#undestroyed) deviceOf(device).destroy();
    this.#model.close();
  }
}
