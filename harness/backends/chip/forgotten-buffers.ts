/**
 * For `strict`: the buffers that an error path forgot. Finalizing a worker frees them all, so the
 * ledger sees no leak, although a worker that lives long would run out of memory. A buffer counts as
 * forgotten if a call failed before it had been in a run, nothing has used it since, and the worker
 * went on to allocate, run on and free another of its size. Handles are known here only by name.
 */
import type { Evidence, Objection } from '../../backend.ts';

interface Allocation {
  readonly chip: string;
  readonly sizeBytes: number;
  readonly allocated: Evidence;
  /** The buffers that were stranded when this one was allocated. */
  readonly follows: readonly Allocation[];
  hasRun: boolean;
  /** The call that failed, if nothing has used the buffer since. */
  strandedBy?: Evidence | undefined;
  isReplaced: boolean;
}

export class ForgottenBuffers {
  readonly #live = new Map<string, Allocation>();

  allocated(chip: string, buffer: string, sizeBytes: number, allocated: Evidence): void {
    const follows = this.#of(chip).filter((it) => it.strandedBy && it.sizeBytes === sizeBytes);
    const fresh = { hasRun: false, isReplaced: false };
    this.#live.set(buffer, { chip, sizeBytes, allocated, follows, ...fresh });
  }

  used(buffer: string, isRun: boolean): void {
    const it = this.#live.get(buffer);
    if (it)
      Object.assign(it, { strandedBy: undefined, isReplaced: false, hasRun: it.hasRun || isRun });
  }

  failed(chip: string, call: Evidence): void {
    for (const it of this.#of(chip)) if (!it.hasRun) it.strandedBy ??= call;
  }

  freed(buffer: string): void {
    const it = this.#live.get(buffer);
    this.#live.delete(buffer);
    if (it?.hasRun) for (const earlier of it.follows) earlier.isReplaced = true;
  }

  /** The worker has been reset or finalized. */
  emptied(chip: string): Objection | undefined {
    const own = [...this.#live].filter(([, it]) => it.chip === chip);
    for (const [name] of own) this.#live.delete(name);
    const [handle, lost] = own.find(([, it]) => it.strandedBy && it.isReplaced) ?? [];
    if (handle === undefined) return undefined;
    const message =
      `${handle} was neither used nor freed after a call had failed, ` +
      `while ${chip} went on with other buffers of its size`;
    return { kind: 'leak', message, handle, evidence: [lost!.allocated, lost!.strandedBy!] };
  }

  #of(chip: string): Allocation[] {
    return [...this.#live.values()].filter((it) => it.chip === chip);
  }
}
