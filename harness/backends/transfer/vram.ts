/** One rig's device memory, on either side. */
import { types } from 'node:util';
import { UsageError } from '../../core/errors.ts';
import { checkFields, checkInteger } from '../../core/usage.ts';
import type { Vram, XferDesc } from './api.ts';
import { checkBytes, isDesc, refuse } from './arguments.ts';
import type { Driver } from './driver.ts';

/** Gives the device to use, once the rig has it. */
export type ClaimDevice = (wanted: number | undefined) => number | Promise<number>;

const VRAM_BYTES_LIMIT = 2 ** 31;

export class VramPool {
  readonly #driver: Driver;
  readonly #claim: ClaimDevice;
  readonly #allocations: XferDesc[] = [];
  #closed = false;

  constructor(driver: Driver, claim: ClaimDevice) {
    this.#driver = driver;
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
    this.#allocations.push(range);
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

  /** Each of NIXL's lists has one type of memory, so a mixed one cannot even be passed to it. */
  checkUnmixed<Item extends XferDesc | Uint8Array>(
    what: string,
    list: readonly Item[],
  ): readonly Item[] {
    if (this.#allocations.length === 0) return list;
    const count = list.filter((item) => this.has(item)).length;
    if (count === 0 || count === list.length) return list;
    return refuse(what, 'all host memory or all VRAM', list);
  }

  has(item: unknown): boolean {
    if (types.isUint8Array(item) || !isDesc(item)) return false;
    return this.#allocations.some((allocation) => covers(allocation, item));
  }

  close(): void {
    this.#closed = true;
  }

  #open(): Driver {
    if (this.#closed) throw new UsageError('VRAM was used after its rig had closed.');
    return this.#driver;
  }
}

function covers(outer: XferDesc, inner: XferDesc): boolean {
  return outer.addr <= inner.addr && inner.addr + inner.len <= outer.addr + outer.len;
}
