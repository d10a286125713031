import type { XferDesc } from './api.ts';

interface Mapping {
  readonly base: number;
  readonly buffer: ArrayBufferLike;
}

const FIRST_ADDRESS = 0x10_0000;
const PAGE_BYTES = 4096;

/**
 * Gives the caller's buffers addresses, the same in every run, as the fake's stand-in for process
 * memory. As on the real side, a buffer that was ever registered stays until the rig closes.
 */
export class AddressSpace {
  /** In order of address. */
  readonly #mappings: Mapping[] = [];
  readonly #bases = new Map<ArrayBufferLike, number>();
  #next = FIRST_ADDRESS;

  map({ buffer, byteOffset, byteLength }: Uint8Array): XferDesc {
    let base = this.#bases.get(buffer);
    if (base === undefined) {
      base = this.#next;
      const span = (buffer as { maxByteLength?: number }).maxByteLength ?? buffer.byteLength;
      // A spare page keeps an overrun from ending in the next buffer.
      this.#next += (Math.ceil(span / PAGE_BYTES) + 1) * PAGE_BYTES;
      this.place(base, buffer);
    }
    return { addr: base + byteOffset, len: byteLength };
  }

  /** Notes where a buffer is that has its address already. */
  place(base: number, buffer: ArrayBufferLike): void {
    if (this.#bases.get(buffer) === base) return;
    this.#bases.set(buffer, base);
    this.#mappings.splice(this.#countUpTo(base), 0, { base, buffer });
  }

  /** Returns false, and copies nothing, if either range is no longer there. */
  copy(from: number, to: number, length: number): boolean {
    const source = this.view(from, length);
    const target = this.view(to, length);
    if (source === undefined || target === undefined) return false;
    target.set(source);
    return true;
  }

  view(address: number, length: number): Uint8Array | undefined {
    const mapping = this.#mappings[this.#countUpTo(address) - 1];
    if (mapping === undefined) return undefined;
    const offset = address - mapping.base;
    const { byteLength } = mapping.buffer;
    // A detached buffer has no bytes, and allows not even an empty view.
    const fits = byteLength > 0 && offset + length <= byteLength;
    return fits ? new Uint8Array(mapping.buffer, offset, length) : undefined;
  }

  #countUpTo(address: number): number {
    let low = 0;
    for (let high = this.#mappings.length; low < high;) {
      const middle = (low + high) >>> 1;
      if (this.#mappings[middle]!.base <= address) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
