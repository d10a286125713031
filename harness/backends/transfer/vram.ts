/** One rig's device memory, on either side. */
import { checkFields, checkInteger, UsageError } from '../../backend.ts';
import type { Vram, XferDesc } from './api.ts';
import { checkBytes, isDesc } from './arguments.ts';
import type { TransferEngine } from './engine.ts';
import { covers } from './ranges.ts';

/** Gives the device to use, once the rig has it. */
export type ClaimDevice = (wanted: number | undefined) => number | Promise<number>;

const VRAM_BYTES_LIMIT = 2 ** 31;

export class VramPool {
  readonly #engine: TransferEngine;
  readonly #claim: ClaimDevice;
  readonly #allocations: (XferDesc & { readonly device: number })[] = [];
  #closed = false;

  constructor(engine: TransferEngine, claim: ClaimDevice) {
    this.#engine = engine;
    this.#claim = claim;
  }

  async allocate(sizeBytes: number, options: { readonly device?: number } = {}): Promise<Vram> {
    if (!Number.isInteger(sizeBytes) || sizeBytes < 1 || sizeBytes > VRAM_BYTES_LIMIT) {
      throw new UsageError(
        'allocVram: sizeBytes must be a whole number from 1 to the limit, 2 GiB.',
      );
    }
    checkFields('The second argument of allocVram', options, ['device']);
    checkInteger('allocVram: device', options.device, 0);
    const device = await this.#claim(options.device);
    const range = this.#open().allocateVram(device, sizeBytes);
    this.#allocations.push({ ...range, device });
    return Object.freeze({
      ...range,
      device,
      read: () => this.#open().readVram(range.addr, new Uint8Array(range.len)),
      write: (bytes: Uint8Array, offset = 0) => {
        const target = { addr: range.addr + offset, len: checkBytes('write: bytes', bytes).length };
        if (!isDesc(target) || !covers(range, target)) {
          throw new RangeError(`${bytes.length} bytes at ${offset} do not fit in ${range.len}.`);
        }
        this.#open().writeVram(target.addr, bytes);
      },
    });
  }

  /** Absent unless the range lies within one allocation. */
  readonly deviceOf = (desc: XferDesc): number | undefined => {
    for (const allocation of this.#allocations)
      if (covers(allocation, desc)) return allocation.device;
    return undefined;
  };

  close(): void {
    this.#closed = true;
  }

  #open(): TransferEngine {
    if (this.#closed) throw new UsageError('VRAM was used after its rig had closed.');
    return this.#engine;
  }
}
