import { createHash } from 'node:crypto';
import type { SideContext } from '../../backend.ts';
import { AddressSpace } from './address-space.ts';
import type { XferDesc } from './api.ts';
import type { TransferEngine } from './engine.ts';
import type { TransferInternals } from './internals.ts';
import { readList } from './list-reader.ts';
import { DescList, NO_DESCS } from './lists.ts';
import type { MemoryWatch } from './memory-watch.ts';
import { keyOf, type Range, ROW_WORDS } from './ranges.ts';
import type { VramPool } from './vram.ts';

/** Looks at either side for the checks. It holds a buffer no longer than the engine does. */
export class Inspector implements TransferInternals {
  readonly memory: MemoryWatch;
  readonly lastRead: TransferInternals['lastRead'] = {
    prepared: NO_DESCS,
    local: NO_DESCS,
    remote: NO_DESCS,
  };
  readonly #engine: TransferEngine;
  readonly #vram: VramPool;
  readonly #context: SideContext;
  readonly #deaths = new Map<number, number>();
  readonly #dropped = new Set<string>();
  #host = new AddressSpace();

  constructor(engine: TransferEngine, memory: MemoryWatch, vram: VramPool, context: SideContext) {
    this.memory = memory;
    this.#engine = engine;
    this.#vram = vram;
    this.#context = context;
  }

  listOf(given: unknown): DescList {
    try {
      return readList('', given, this.#vram.deviceOf);
    } catch {
      // The side throws the same error when it gets the call.
      return NO_DESCS;
    }
  }

  registered(buffers: readonly (Uint8Array | XferDesc)[], list: DescList): void {
    this.memory.registered(list);
    if (!this.#context.strict) return;
    for (const [index, bytes] of buffers.entries()) {
      if ('addr' in bytes) continue;
      const desc = list.at(index);
      this.#host.place(desc.addr - bytes.byteOffset, bytes.buffer);
      const listener = this.#dropListener(keyOf(desc));
      for (const target of [bytes, bytes.buffer]) this.#context.onCollected(target, listener);
    }
  }

  died(agent: number): void {
    this.#deaths.set(agent, this.deathsOf(agent) + 1);
  }

  deathsOf(agent: number): number {
    return this.#deaths.get(agent) ?? 0;
  }

  digest(list: DescList): string | undefined {
    const { memType, rows } = list;
    if (memType === 'FILE') return undefined;
    if (this.memory.isForeign) return this.memory.owner.digest?.(list);
    const hash = createHash('sha256');
    for (let at = 0; at < rows.length;) {
      const addr = rows[at]!;
      let len = rows[at + 1]!;
      const first = at;
      for (at += ROW_WORDS; rows[at] === addr + len; at += ROW_WORDS) len += rows[at + 1]!;
      // Neighbours are read at once, unless they turn out to lie in two buffers.
      const joined = this.#bytesOf(memType, addr, len);
      if (joined) {
        hash.update(joined);
        continue;
      }
      for (let row = first; row < at; row += ROW_WORDS) {
        const bytes = this.#bytesOf(memType, rows[row]!, rows[row + 1]!);
        if (bytes === undefined) return undefined;
        hash.update(bytes);
      }
    }
    return hash.digest('base64');
  }

  lossOf(range: Range): ReturnType<TransferInternals['lossOf']> {
    const { memory } = this;
    if (range.memType === 'FILE') return memory.isClosed(range.devId) ? 'closed' : undefined;
    if (memory.isForeign) {
      const list = DescList.of([range]);
      const isLost = memory.owner.isDangling?.(list) ?? memory.owner.findUnmapped?.(list);
      return isLost ? 'unmapped' : undefined;
    }
    if (this.#dropped.has(keyOf(range))) return 'dropped';
    return range.memType === 'VRAM' || this.#host.view(range.addr, range.len)
      ? undefined
      : 'detached';
  }

  close(): void {
    this.#host = new AddressSpace();
  }

  #bytesOf(memType: 'DRAM' | 'VRAM', addr: number, len: number): Uint8Array | undefined {
    if (memType === 'DRAM') return this.#host.view(addr, len);
    const isAllocated = this.#vram.deviceOf({ addr, len }) !== undefined;
    return isAllocated ? this.#engine.readVram(addr, new Uint8Array(len)) : undefined;
  }

  /** Made here, where its scope holds no buffer. */
  #dropListener(key: string): () => void {
    return () => void this.#dropped.add(key);
  }
}
