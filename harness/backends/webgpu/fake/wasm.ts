/** One instance of webgpu.wasm, with the peers of its handles. It only converts what crosses. */
import { type WasmExports, type WasmInstance, WasmPool } from '../../../backend.ts';
import { PAGE_BYTES, PROBLEM } from '../codes.ts';
import type { EngineListener, Raised } from '../engine.ts';
import {
  type GPUError,
  GPUInternalError,
  GPUOutOfMemoryError,
  GPUValidationError,
} from '../error.ts';
import type { Kind } from '../interfaces.ts';
import { GpuPeer } from '../peer.ts';
import { type AdapterOffer, offerFields } from '../records.ts';
import { LIMIT_NAMES, type GpuLimits } from './limits.ts';
import { problemText } from './messages.ts';

// prettier-ignore
type Exports = WasmExports<
  | 'openDevice' | 'loseDevice' | 'pushScope' | 'popScope' | 'takeError' | 'setMemory'
  | 'memoryInUse' | 'bytesHeld' | 'createObject' | 'createBuffer' | 'destroyObject' | 'beginMap'
  | 'finishMap' | 'claimRange' | 'unmap' | 'mapState' | 'bytesAt' | 'encode' | 'beginPass'
  | 'endPass' | 'finish' | 'write' | 'submit' | 'nextDispatch'
>;

const pool = new WasmPool<Exports>('webgpu');

export class WasmModel {
  readonly exports: Exports;
  /** The errors that scopes hold, by their numbers. */
  readonly captured = new Map<number, GPUError>();
  readonly #instance: WasmInstance<Exports>;
  readonly #listener: EngineListener;
  readonly #peers: GpuPeer[] = [];

  constructor(listener: EngineListener) {
    this.#instance = pool.take();
    this.exports = this.#instance.exports;
    this.#listener = listener;
  }

  /** Gives the next call its words. */
  given(words: readonly number[]): Exports {
    const start = this.#instance.reserve(words.length);
    this.#instance.words.set(words, start);
    return this.exports;
  }

  adopt(
    kind: Kind,
    id: number,
    device: GpuPeer | undefined,
    fields: Record<string, unknown>,
  ): GpuPeer {
    return (this.#peers[id] = new GpuPeer(kind, id, device, fields));
  }

  openDevice(label: string, offer: AdapterOffer): GpuPeer {
    const id = this.given(
      LIMIT_NAMES.map((name) => (offer.limits as GpuLimits)[name]),
    ).openDevice();
    const { features, limits, info } = offerFields(offer);
    return this.adopt('device', id, undefined, { label, features, limits, adapterInfo: info });
  }

  /** Passes on the error that the last call raised, if it raised one. */
  report(method: string): Raised | undefined {
    if (this.exports.takeError() === 0) return undefined;
    const start = this.#instance.output;
    const [number, deviceId, problem, culpritId, detail, isCaptured] = this.#instance.words.slice(
      start,
      start + 6,
    ) as unknown as [number, number, number, number, number, number];
    const [device, culprit] = [this.#peers[deviceId]!, this.#peers[culpritId]];
    const message = `${method}: ${problemText(problem, device, culprit, detail)}`;
    const raised = { device, problem, culprit, isCaptured: isCaptured === 1, message };
    this.#listener.raised(raised);
    if (raised.isCaptured) this.captured.set(number, errorFor(raised));
    else this.#listener.uncaptured(device, errorFor(raised));
    return raised;
  }

  read(buffer: GpuPeer, offset: number, size: number): ArrayBuffer {
    const bytes = new Uint8Array(size);
    this.#eachPage(buffer, offset, size, false, (page, done) => bytes.set(page, done));
    return bytes.buffer;
  }

  write(buffer: GpuPeer, offset: number, bytes: Uint8Array): void {
    this.#eachPage(buffer, offset, bytes.length, true, (page, done) =>
      page.set(bytes.subarray(done, done + page.length)),
    );
  }

  #eachPage(
    { id }: GpuPeer,
    offset: number,
    size: number,
    writes: boolean,
    visit: (page: Uint8Array, done: number) => void,
  ): void {
    for (let done = 0, count; done < size; done += count) {
      count = Math.min(size - done, PAGE_BYTES - ((offset + done) % PAGE_BYTES));
      const address = this.exports.bytesAt(id, offset + done, Number(writes)) >>> 0;
      if (address !== 0) visit(new Uint8Array(this.exports.memory.buffer, address, count), done);
    }
  }

  close(): void {
    pool.give(this.#instance);
  }
}

function errorFor({ problem, message }: Raised): GPUError {
  if (problem === PROBLEM.outOfMemory) return new GPUOutOfMemoryError(message);
  return new (problem === PROBLEM.internal ? GPUInternalError : GPUValidationError)(message);
}
