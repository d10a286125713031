import type { ChipChildCommand, ChipChildResult, Chip, ChipApi, ChipBuffer } from 'stuntrig';
import { type Engine, Queue } from './engine.ts';

const NOTHING: ChipChildResult = { value: 0, data: new Uint8Array(0) };

/** One chip in this process, behind the commands that a child would take. */
export class DirectChip implements Engine {
  readonly size = 1;
  readonly #api: ChipApi;
  readonly #device: number;
  readonly #buffers = new Map<number, ChipBuffer>();
  /** The chip turns down a change to its table while a run is outstanding. */
  readonly #table = new Queue();
  #chip: Chip | undefined;
  #lastBuffer = 0;

  constructor(api: ChipApi, device: number) {
    this.#api = api;
    this.#device = device;
  }

  async start(): Promise<void> {
    this.#chip = this.#api.createChip();
    await this.#api.init(this.#chip, this.#device);
  }

  async send(_rank: number, command: ChipChildCommand): Promise<ChipChildResult> {
    const api = this.#api;
    const chip = this.#chip!;
    const buffer = (id: number): ChipBuffer => this.#buffers.get(id)!;
    switch (command.op) {
      case 'malloc': {
        const allocated = await api.malloc(chip, command.sizeBytes);
        this.#buffers.set(++this.#lastBuffer, allocated);
        return { ...NOTHING, value: this.#lastBuffer };
      }
      case 'copyFrom':
        return { ...NOTHING, data: await api.copyFrom(chip, buffer(command.buffer)) };
      case 'copyTo':
        await api.copyTo(chip, buffer(command.buffer), command.data);
        break;
      case 'free':
        await api.free(chip, buffer(command.buffer));
        this.#buffers.delete(command.buffer);
        break;
      case 'register':
        await this.#table.add(() => api.register(chip, command.id, command.callable));
        break;
      case 'unregister':
        await this.#table.add(() => api.unregister(chip, command.id));
        break;
      case 'run': {
        const args = { ...command, buffers: command.buffers?.map(buffer) };
        await this.#table.add(() => api.run(chip, command.id, args));
        break;
      }
      default:
        throw new TypeError(`A Worker never sends ${command.op}.`);
    }
    return NOTHING;
  }

  async stop(): Promise<void> {
    if (this.#chip === undefined) return;
    await this.#api.finalize(this.#chip);
    this.#chip = undefined;
    this.#buffers.clear();
  }

  abort(): Promise<void> {
    return this.stop();
  }
}
