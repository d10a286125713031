/** A buffer's methods, and the ranges that it has handed out. */
import { bytesOf, labelOf, required, sizeOf } from '../arguments.ts';
import { BUFFER, MAP_MODE, MAP_STATES, NO_MAPPING, PROBLEM } from '../codes.ts';
import type { Finisher } from '../engine.ts';
import { abortError, causedBy, operationError } from '../error.ts';
import type { GpuPeer } from '../peer.ts';
import { Checks } from './checks.ts';
import type { WasmModel } from './wasm.ts';

const RANGE_PROBLEMS = {
  [PROBLEM.ended]: 'the buffer is not mapped',
  [PROBLEM.alignment]: 'the offset must be a multiple of 8, and the size of 4',
  [PROBLEM.range]: 'the range is not within what is mapped',
  [PROBLEM.mapped]: 'the range overlaps one that was handed out before',
};

/** Node 20 has no `transfer`. */
function detach(range: ArrayBuffer & { transfer?(length: number): unknown }): void {
  if (range.transfer) range.transfer(0);
  else structuredClone(range, { transfer: [range] });
}

export class Buffers {
  readonly #model: WasmModel;
  /** By buffer, while it is mapped. */
  readonly #ranges = new Map<GpuPeer, { readonly offset: number; readonly bytes: ArrayBuffer }[]>();

  constructor(model: WasmModel) {
    this.#model = model;
  }

  create(
    device: GpuPeer,
    descriptor: GPUBufferDescriptor,
    injected: number,
    cause: unknown,
  ): GpuPeer {
    const { mappedAtCreation } = required('The descriptor', descriptor);
    const label = labelOf(descriptor);
    const [size, usage] = [sizeOf('size', descriptor.size), sizeOf('usage', descriptor.usage)];
    if (mappedAtCreation && size % 4 !== 0) {
      throw new RangeError('createBuffer: with mappedAtCreation the size must be a multiple of 4.');
    }
    const isMapped = mappedAtCreation ? 1 : 0;
    const id = this.#model.exports.createBuffer(device.id, size, usage, isMapped, injected);
    if (id === NO_MAPPING) {
      throw causedBy(
        new RangeError(`createBuffer: there is no memory to map ${size} bytes.`),
        cause,
      );
    }
    return this.#model.adopt('buffer', id, device, { label, size, usage, isWritable: true });
  }

  state({ id }: GpuPeer): string {
    return MAP_STATES[this.#model.exports.mapState(id)]!;
  }

  #extent({ fields }: GpuPeer, start: unknown, length: unknown): [number, number] {
    const offset = sizeOf('offset', start, 0);
    return [offset, sizeOf('size', length, Math.max(0, (fields['size'] as number) - offset))];
  }

  map(buffer: GpuPeer, given: unknown, offset: unknown, size: unknown): Finisher {
    const { exports } = this.#model;
    const mode = sizeOf('mode', given);
    const wasMapped = this.state(buffer) === 'mapped';
    const early = exports.beginMap(buffer.id, mode, ...this.#extent(buffer, offset, size));
    const raised = this.#model.report('mapAsync');
    if (!wasMapped) buffer.fields['isWritable'] = mode === MAP_MODE.WRITE;
    return () => {
      const problem = wasMapped ? early : exports.finishMap(buffer.id);
      if (problem === PROBLEM.none) return;
      if (problem !== PROBLEM.aborted) throw operationError(raised!.message, buffer.cause);
      throw abortError('mapAsync: the device is lost.', buffer.device.loss?.cause);
    };
  }

  range(buffer: GpuPeer, start: unknown, length: unknown): ArrayBuffer {
    const [offset, size] = this.#extent(buffer, start, length);
    const problem = this.#model.exports.claimRange(buffer.id, offset, size);
    if (problem !== PROBLEM.none)
      throw operationError(`getMappedRange: ${RANGE_PROBLEMS[problem]}.`);
    const bytes = this.#model.read(buffer, offset, size);
    if (!this.#ranges.get(buffer)?.push({ offset, bytes }))
      this.#ranges.set(buffer, [{ offset, bytes }]);
    return bytes;
  }

  unmap(buffer: GpuPeer): void {
    for (const { offset, bytes } of this.#ranges.get(buffer) ?? []) {
      // The code may have transferred it, which a browser would have refused.
      if (bytes.byteLength === 0) continue;
      if (buffer.fields['isWritable']) this.#model.write(buffer, offset, new Uint8Array(bytes));
      detach(bytes);
    }
    this.#ranges.delete(buffer);
    this.#model.exports.unmap(buffer.id);
  }

  unmapAll(device: GpuPeer): void {
    for (const buffer of this.#ranges.keys()) if (buffer.device === device) this.unmap(buffer);
  }

  /** `writeBuffer`. */
  write(queue: GpuPeer, [target, to, data, start, length]: unknown[], keepsBytes: boolean): void {
    const checks = new Checks(queue);
    const { bytes, unit } = bytesOf(data);
    const offset = sizeOf('bufferOffset', to);
    const from = unit * sizeOf('dataOffset', start, 0);
    const size = length === undefined ? bytes.length - from : unit * sizeOf('size', length);
    const buffer = checks.range(target, BUFFER.COPY_DST, offset, Math.max(size, 0));
    if (size < 0 || from + size > bytes.length) {
      throw operationError('writeBuffer: the range is not within the data.');
    }
    if (size % 4 !== 0) throw operationError('writeBuffer: the size is no multiple of 4 bytes.');
    const isAccepted = this.#model.given(checks.words).write(queue.device.id) === 1;
    if (isAccepted && keepsBytes) {
      this.#model.write(buffer, offset, bytes.subarray(from, from + size));
    }
  }
}
