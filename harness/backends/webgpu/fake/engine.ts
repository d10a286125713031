/** The engine over the model. The real side keeps one too, with no bytes, to judge the same calls. */
import type { InjectedFault } from '../../../backend.ts';
import type { WebGpuAdapterSpec, WebGpuDispatch } from '../api.ts';
import { bytesOf, labelOf } from '../arguments.ts';
import { COMMAND, FILTERS, NO_SCOPE, PROBLEM, ROLE, TEXTURE } from '../codes.ts';
import type { Finisher, EngineListener, WebGpuEngine } from '../engine.ts';
import { causedBy, GPUPipelineError, operationError } from '../error.ts';
import type { Kind, Method } from '../interfaces.ts';
import { type DeviceLoss, GpuPeer } from '../peer.ts';
import { recordOf } from '../records.ts';
import { newAdapter, requestDevice } from './adapters.ts';
import { Buffers } from './buffers.ts';
import { Checks } from './checks.ts';
import { COMMANDS } from './commands.ts';
import { CREATIONS } from './creations.ts';
import { Dispatches } from './dispatches.ts';
import { LANGUAGE_FEATURES } from './limits.ts';
import { WasmModel } from './wasm.ts';

const DESTROYED: DeviceLoss = { reason: 'destroyed', message: 'The device was destroyed.' };
const NO_FAULT = { problem: PROBLEM.none, cause: undefined };

export class FakeWebGpuEngine implements WebGpuEngine {
  readonly gpu = new GpuPeer('gpu', 0, undefined, {
    wgslLanguageFeatures: recordOf('WGSLLanguageFeatures', LANGUAGE_FEATURES),
  });
  readonly model: WasmModel;
  readonly #listener: EngineListener;
  readonly #keepsBytes: boolean;
  readonly #buffers: Buffers;
  readonly #dispatches: Dispatches;
  #adapter: WebGpuAdapterSpec = {};
  #fault: { readonly problem: number; readonly cause: unknown } = NO_FAULT;

  constructor(listener: EngineListener, keepsBytes = true) {
    this.model = new WasmModel(listener);
    this.#listener = listener;
    this.#keepsBytes = keepsBytes;
    this.#buffers = new Buffers(this.model);
    this.#dispatches = new Dispatches(this.model);
  }

  call(self: GpuPeer, method: Method, args: unknown[]): unknown {
    try {
      const result = this.#call(self, method, args);
      const raised = this.model.report(method.name);
      if (raised && result instanceof GpuPeer) {
        result.cause = this.#fault.cause ?? raised.culprit?.cause;
      }
      return result;
    } finally {
      this.#fault = NO_FAULT;
    }
  }

  #call(self: GpuPeer, method: Method, args: unknown[]): unknown {
    const { model } = this;
    const { exports } = model;
    const [first, second, third] = args;
    switch (method.op) {
      case 'requestAdapter':
        return () => newAdapter(this.#adapter);
      case 'getPreferredCanvasFormat':
        return 'bgra8unorm';
      case 'requestDevice':
        return requestDevice(model, self, first as GPUDeviceDescriptor);
      case 'device.destroy':
        this.#buffers.unmapAll(self);
        return this.lose(self, DESTROYED);
      case 'pushErrorScope': {
        const filter = FILTERS.indexOf(first as GPUErrorFilter);
        if (filter < 0) throw new TypeError(`There is no error filter "${String(first)}".`);
        return void exports.pushScope(self.id, filter);
      }
      case 'popErrorScope':
        return this.#popScope(self);
      case 'createBuffer': {
        const { problem, cause } = this.#fault;
        return this.#buffers.create(self, first as GPUBufferDescriptor, problem, cause);
      }
      case 'mapAsync':
        return this.#buffers.map(self, first, second, third);
      case 'getMappedRange':
        return this.#buffers.range(self, first, second);
      case 'unmap':
        return this.#buffers.unmap(self);
      case 'buffer.destroy':
        this.#buffers.unmap(self);
        return void exports.destroyObject(self.id);
      case 'texture.destroy':
      case 'querySet.destroy':
        return void exports.destroyObject(self.id);
      case 'writeBuffer':
        return this.#buffers.write(self, args, this.#keepsBytes);
      case 'writeTexture':
        bytesOf(second);
        return this.#writeTexture(self, first, TEXTURE.COPY_DST);
      case 'copyExternalImageToTexture':
        return this.#writeTexture(self, second, TEXTURE.COPY_DST | TEXTURE.RENDER_ATTACHMENT);
      case 'submit':
        return this.#submit(self, first as Iterable<unknown>);
      case 'onSubmittedWorkDone':
        return () => undefined;
      case 'getCompilationInfo':
        return () => recordOf('GPUCompilationInfo', { messages: [] });
      case 'createComputePipelineAsync':
      case 'createRenderPipelineAsync':
        return this.#createLater(self, method, first);
      case 'commandEncoder.finish':
      case 'renderBundleEncoder.finish':
        return this.#adopt(method.opens!, exports.finish(self.id), self, first);
      case 'end':
        return void exports.endPass(self.id);
      default:
        return method.op in CREATIONS
          ? this.#create(self, method, first)
          : this.#encode(self, method, args);
    }
  }

  #adopt(kind: Kind, id: number, maker: GpuPeer, descriptor: unknown, fields?: object): GpuPeer {
    return this.model.adopt(kind, id, maker.device, { ...fields, label: labelOf(descriptor) });
  }

  #create(self: GpuPeer, { op, opens, isAsync }: Method, argument: unknown): GpuPeer {
    const checks = new Checks(self);
    const made = CREATIONS[op]!(checks, argument as never);
    const { role = ROLE.plain, bytes = 0, usage = 0 } = made;
    const id = this.model
      .given(checks.words)
      .createObject(self.device.id, role, bytes, usage, this.#fault.problem, Number(isAsync));
    return this.#adopt(opens!, id, self, argument, made.fields);
  }

  #createLater(device: GpuPeer, method: Method, descriptor: unknown): Finisher {
    const pipeline = this.#create(device, method, descriptor);
    const raised = this.model.report(method.name);
    return () => {
      if (raised === undefined || device.loss) return pipeline;
      const error = new GPUPipelineError(raised.message, { reason: 'validation' });
      throw causedBy(error, raised.culprit?.cause);
    };
  }

  #encode(encoder: GpuPeer, { op, opens }: Method, args: unknown[]): GpuPeer | undefined {
    const checks = new Checks(encoder);
    const [command = COMMAND.other, source = 0, from = 0, target = 0, to = 0, size = 0] =
      COMMANDS[op]?.call(this.#dispatches, checks, ...(args as never[])) ?? [];
    const exports = this.model.given(checks.words);
    if (opens) return this.#adopt(opens, exports.beginPass(encoder.id), encoder, args[0]);
    return void exports.encode(encoder.id, command, source, from, target, to, size);
  }

  #writeTexture(queue: GpuPeer, target: unknown, usage: number): void {
    const checks = new Checks(queue);
    checks.use((target as GPUTexelCopyTextureInfo).texture, 'texture', usage);
    this.model.given(checks.words).write(queue.device.id);
  }

  #submit(queue: GpuPeer, buffers: Iterable<unknown>): void {
    const checks = new Checks(queue);
    for (const buffer of buffers) checks.use(buffer, 'commandBuffer');
    if (this.model.given(checks.words).submit(queue.device.id) === 1) this.#dispatches.drain();
  }

  #popScope(device: GpuPeer): Finisher {
    const number = this.model.exports.popScope(device.id);
    return () => {
      if (number === NO_SCOPE) throw operationError('popErrorScope: no scope is open.');
      return this.model.captured.get(number) ?? null;
    };
  }

  mapState(buffer: GpuPeer): string {
    return this.#buffers.state(buffer);
  }

  inject(problem: number, cause: InjectedFault): void {
    this.#fault = { problem, cause };
  }

  lose(device: GpuPeer, loss: DeviceLoss): void {
    this.model.exports.loseDevice(device.id, Number(loss.reason === 'destroyed'));
    if (device.loss) return;
    device.loss = loss;
    this.#listener.lost(device);
  }

  setMemory(bytes: number): void {
    this.model.exports.setMemory(bytes);
  }

  memoryInUse(): number {
    return this.model.exports.memoryInUse();
  }

  bytesHeld({ id }: GpuPeer): number {
    return this.model.exports.bytesHeld(id);
  }

  onDispatch(run: (dispatch: WebGpuDispatch) => void): void {
    this.#dispatches.run = run;
  }

  setAdapter(spec: WebGpuAdapterSpec): void {
    this.#adapter = spec;
  }

  close(): void {
    this.model.close();
  }
}
