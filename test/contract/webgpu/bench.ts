/** A device, and short ways to do the usual things with it. */
import { expect } from 'vitest';

export const [MAP_READ, MAP_WRITE, COPY_SRC, COPY_DST] = [1, 2, 4, 8];
export const [INDEX, VERTEX, UNIFORM, STORAGE, INDIRECT, QUERY_RESOLVE] = [
  16, 32, 64, 128, 256, 512,
];
export const READABLE = MAP_READ | COPY_DST;
export const GENERAL = COPY_SRC | COPY_DST | STORAGE;
export const [READ, WRITE] = [1, 2];
/** Copies both ways, binding and rendering. */
export const ANY_TEXTURE = 23;

export const DOUBLE = `
  @group(0) @binding(0) var<storage, read_write> data: array<u32>;
  @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
    data[id.x] *= 2u;
  }`;
const TRIANGLE = `
  @vertex fn vertex() -> @builtin(position) vec4f { return vec4f(0); }
  @fragment fn fragment() -> @location(0) vec4f { return vec4f(1); }`;

/** The name of the error with which it rejects. */
export const outcome = (promise) =>
  promise.then(
    () => 'resolved',
    (error) => error.name,
  );

export function thrown(work) {
  try {
    work();
  } catch (error) {
    return error.name;
  }
  return 'nothing';
}

export class Bench {
  gpu: GPU;
  device: GPUDevice;
  queue: GPUQueue;
  /** Says that the kit must make this finding. */
  finds: (kind: string) => void;

  static async open(gpu: GPU, finds: (kind: string) => void) {
    const device = await (await gpu.requestAdapter()).requestDevice();
    return Object.assign(new Bench(), { gpu, device, queue: device.queue, finds });
  }

  other = () => Bench.open(this.gpu, this.finds);

  buffer = (usage = GENERAL, size = 16, mappedAtCreation = false) =>
    this.device.createBuffer({ usage, size, mappedAtCreation });

  filled = (values: number[]) => {
    const buffer = this.buffer(GENERAL, 4 * values.length);
    this.queue.writeBuffer(buffer, 0, Uint32Array.from(values));
    return buffer;
  };

  texture = (more = {}) =>
    this.device.createTexture({ size: [4, 4], format: 'rgba8unorm', usage: ANY_TEXTURE, ...more });

  record = (encode: (encoder: GPUCommandEncoder) => unknown) => {
    const encoder = this.device.createCommandEncoder();
    encode(encoder);
    return encoder.finish();
  };

  submit = (encode: (encoder: GPUCommandEncoder) => unknown) =>
    this.queue.submit([this.record(encode)]);

  take = async (readable: GPUBuffer) => {
    await readable.mapAsync(READ);
    const values = [...new Uint32Array(readable.getMappedRange())];
    readable.unmap();
    return values;
  };

  read = async (source: GPUBuffer) => {
    const readable = this.buffer(READABLE, source.size);
    this.submit((encoder) => encoder.copyBufferToBuffer(source, 0, readable, 0, source.size));
    const values = await this.take(readable);
    readable.destroy();
    return values;
  };

  doubler = (layout: GPUPipelineLayout | 'auto' = 'auto') => ({
    layout,
    compute: { module: this.device.createShaderModule({ code: DOUBLE }) },
  });

  /** Returns what encodes a dispatch over the buffer. */
  dispatchOver = (buffer: GPUBuffer, count = 1) => {
    const pipeline = this.device.createComputePipeline(this.doubler());
    const entries = [{ binding: 0, resource: { buffer } }];
    const group = this.device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
    return (encoder: GPUCommandEncoder) => {
      const pass = encoder.beginComputePass();
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, group);
      pass.dispatchWorkgroups(count);
      pass.end();
    };
  };

  triangle = (format: GPUTextureFormat = 'rgba8unorm') => {
    const module = this.device.createShaderModule({ code: TRIANGLE });
    return { layout: 'auto', vertex: { module }, fragment: { module, targets: [{ format }] } };
  };

  /** Returns what encodes a render pass into the view. */
  renderTo =
    (view: GPUTextureView, draw = (_pass: GPURenderPassEncoder): unknown => undefined) =>
    (encoder: GPUCommandEncoder) => {
      const colorAttachments = [{ view, loadOp: 'clear', storeOp: 'store' }];
      const pass = encoder.beginRenderPass({ colorAttachments });
      draw(pass);
      pass.end();
    };

  /** The class of the first error that `work` raises, or null. */
  errorIn = async (work: () => unknown, filter: GPUErrorFilter = 'validation') => {
    this.device.pushErrorScope(filter);
    await work();
    return (await this.device.popErrorScope())?.constructor.name ?? null;
  };

  accepts = async (work: () => unknown) => expect(await this.errorIn(work)).toBe(null);

  refuses = async (work: () => unknown, finding?: string) => {
    if (finding) this.finds(finding);
    expect(await this.errorIn(work)).toBe('GPUValidationError');
  };
}
