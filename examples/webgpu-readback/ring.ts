/** A few staging buffers of one device, through which results come back to the host. */
export class StagingRing {
  readonly #device: GPUDevice;
  readonly #slotBytes: number;
  /** A slot has no buffer until it is first needed, or after its buffer has failed. */
  readonly #free: (GPUBuffer | undefined)[];
  readonly #waiting: ((slot: GPUBuffer | undefined) => void)[] = [];

  constructor(device: GPUDevice, slots: number, slotBytes: number) {
    this.#device = device;
    this.#slotBytes = slotBytes;
    this.#free = Array.from({ length: slots });
  }

  /** `encode` adds the work that fills `source`. */
  async read(
    source: GPUBuffer,
    encode: (encoder: GPUCommandEncoder) => void,
  ): Promise<Uint32Array> {
    let staging = await this.#acquire();
    try {
      const usage = GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST;
      staging ??= this.#device.createBuffer({ label: 'staging', size: this.#slotBytes, usage });
      const encoder = this.#device.createCommandEncoder();
      encode(encoder);
      encoder.copyBufferToBuffer(source, 0, staging, 0, source.size);
      this.#device.queue.submit([encoder.finish()]);
      await staging.mapAsync(GPUMapMode.READ, 0, source.size);
      const result = new Uint32Array(staging.getMappedRange(0, source.size).slice(0));
      staging.unmap();
      return result;
    } catch (error) {
      // It may be invalid, and would then fail every read that came to it.
      staging?.destroy();
      staging = undefined;
      throw error;
    } finally {
      this.#release(staging);
    }
  }

  async #acquire(): Promise<GPUBuffer | undefined> {
    if (this.#free.length > 0) return this.#free.pop();
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  #release(slot: GPUBuffer | undefined): void {
    const next = this.#waiting.shift();
    if (next) next(slot);
    else this.#free.push(slot);
  }
}
