/** Doubles numbers on the GPU. When its device is lost, it opens another and does the work again. */
import { StagingRing } from './ring.ts';

/** The DOM's types would have it. */
declare const navigator: NavigatorGPU;

const SHADER = `
  @group(0) @binding(0) var<storage, read_write> data: array<u32>;
  @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
    data[id.x] *= 2u;
  }`;
const ATTEMPTS = 3;
const SLOT_BYTES = 1024;

/** All that dies with a device. */
interface Context {
  readonly device: GPUDevice;
  readonly pipeline: GPUComputePipeline;
  readonly ring: StagingRing;
}

export class Doubler {
  readonly #slots: number;
  readonly #Ring: typeof StagingRing;
  #context: Promise<Context> | undefined;

  constructor(slots = 2, Ring = StagingRing) {
    this.#slots = slots;
    this.#Ring = Ring;
  }

  async double(values: readonly number[]): Promise<number[]> {
    if (values.length === 0 || 4 * values.length > SLOT_BYTES) {
      throw new RangeError(`double takes from 1 to ${SLOT_BYTES / 4} numbers.`);
    }
    for (let attempt = 1; ; attempt++) {
      const opening = (this.#context ??= this.#open());
      const context = await opening.catch((error: unknown) => {
        this.#forget(opening);
        throw error;
      });
      try {
        return await this.#run(context, values);
      } catch (error) {
        if ((error as Error).name !== 'AbortError') throw error;
        // The map may reject before `lost` settles, so the rejection itself is the sign.
        this.#forget(opening);
        if (attempt === ATTEMPTS) throw error;
      }
    }
  }

  /** Call it once no `double` is under way. */
  async close(): Promise<void> {
    const context = await this.#context?.catch(() => undefined);
    this.#context = undefined;
    context?.device.destroy();
  }

  /** Another caller may have replaced it already. */
  #forget(opening: Promise<Context>): void {
    if (this.#context === opening) this.#context = undefined;
  }

  async #open(): Promise<Context> {
    const adapter = await navigator.gpu.requestAdapter();
    if (adapter === null) throw new Error('This machine has no WebGPU adapter.');
    const device = await adapter.requestDevice();
    try {
      const compute = { module: device.createShaderModule({ code: SHADER }) };
      const pipeline = await device.createComputePipelineAsync({ layout: 'auto', compute });
      return { device, pipeline, ring: new this.#Ring(device, this.#slots, SLOT_BYTES) };
    } catch (error) {
      device.destroy();
      throw error;
    }
  }

  async #run({ device, pipeline, ring }: Context, values: readonly number[]): Promise<number[]> {
    const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
    device.pushErrorScope('out-of-memory');
    const data = device.createBuffer({ label: 'data', size: 4 * values.length, usage });
    try {
      // Work on an invalid buffer is dropped without a sign, and an old result would be read.
      const error = await device.popErrorScope();
      if (error) throw new Error('The GPU is out of memory.', { cause: error });
      device.queue.writeBuffer(data, 0, Uint32Array.from(values));
      const entries = [{ binding: 0, resource: { buffer: data } }];
      const group = device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
      const reading = ring.read(data, (encoder) => {
        const pass = encoder.beginComputePass();
        pass.setPipeline(pipeline);
        pass.setBindGroup(0, group);
        pass.dispatchWorkgroups(values.length);
        pass.end();
      });
      return [...(await reading)];
    } finally {
      data.destroy();
    }
  }
}
