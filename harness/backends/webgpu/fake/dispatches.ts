/** Calls the test's function in place of each dispatch, with the buffers that were bound to it. */
import { UsageError } from '../../../backend.ts';
import type { WebGpuDispatch } from '../api.ts';
import type { GpuPeer } from '../peer.ts';
import type { BufferBinding } from './creations.ts';
import type { WasmModel } from './wasm.ts';

type Groups = readonly (readonly BufferBinding[] | undefined)[];
/** The counts, or where an indirect dispatch finds them. */
type Workgroups = WebGpuDispatch['workgroups'] | Pick<BufferBinding, 'buffer' | 'offset'>;

interface Recorded {
  readonly pipeline: GpuPeer;
  readonly groups: Groups;
  readonly workgroups: Workgroups;
}

export class Dispatches {
  run: ((dispatch: WebGpuDispatch) => void) | undefined;
  readonly #model: WasmModel;
  readonly #recorded = new Map<number, Recorded>();
  #lastToken = 0;

  constructor(model: WasmModel) {
    this.#model = model;
  }

  bind({ fields }: GpuPeer, index: number, buffers: readonly BufferBinding[]): void {
    fields['bound'] = Object.assign([], fields['bound'], { [index]: buffers });
  }

  /** Returns the token by which the model will ask for it. */
  record({ fields }: GpuPeer, workgroups: Workgroups): number {
    const [pipeline, groups] = [fields['pipeline'] as GpuPeer, (fields['bound'] ?? []) as Groups];
    this.#recorded.set(++this.#lastToken, { pipeline, groups, workgroups });
    return this.#lastToken;
  }

  /** Does the work that has been submitted. If the function throws, the rest is still done. */
  drain(): void {
    const errors: unknown[] = [];
    for (let token; (token = this.#model.exports.nextDispatch()) !== 0;) {
      try {
        if (this.run) this.#play(this.#recorded.get(token)!);
      } catch (error) {
        errors.push(error);
      }
      this.#recorded.delete(token);
    }
    if (errors.length > 0) throw errors[0];
  }

  #play({ pipeline, groups, workgroups }: Recorded): void {
    const model = this.#model;
    const opened = new Map<BufferBinding, { before: Buffer; bytes: ArrayBuffer }>();
    const binding = (group: number, number: number): ArrayBuffer => {
      const bound = groups[group]?.find((it) => it.binding === number);
      if (!bound) throw new UsageError(`No buffer is bound at group ${group}, binding ${number}.`);
      if (!opened.has(bound)) {
        const bytes = model.read(bound.buffer, bound.offset, bound.size);
        opened.set(bound, { before: Buffer.from(bytes.slice(0)), bytes });
      }
      return opened.get(bound)!.bytes;
    };
    const counts =
      'buffer' in workgroups
        ? [...new Uint32Array(model.read(workgroups.buffer, workgroups.offset, 12))]
        : workgroups;
    const { label, program } = pipeline.fields;
    this.run!({ ...(program as object), label, workgroups: counts, binding } as WebGpuDispatch);
    for (const [{ buffer, offset }, { before, bytes }] of opened) {
      const after = new Uint8Array(bytes);
      if (!before.equals(after)) model.write(buffer, offset, after);
    }
  }
}
