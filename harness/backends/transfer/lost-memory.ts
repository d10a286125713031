/** The findings for a file that was closed under its registration, and for unmapped memory. */
import type { CallContext, Evidence, Objection } from '../../backend.ts';
import type { TransferInternals } from './internals.ts';
import type { DescList } from './lists.ts';
import type { Range } from './ranges.ts';

type LossContext = Pick<
  CallContext<[], unknown, unknown, TransferInternals>,
  'internals' | 'nameOf' | 'evidence'
>;

interface RegisteredFile {
  /** How many registrations each agent has of it. */
  readonly counts: Map<number, number>;
  evidence: Evidence;
  isReported: boolean;
}

function unmapped(name: string, { len }: Range, when: string, evidence: Evidence[]): Objection {
  const message = `${len} registered bytes that ${name} uses had been freed or unmapped ${when}`;
  return { kind: 'unmapped-memory', message, handle: name, evidence };
}

export class LostMemory {
  /** By descriptor. Its number differs between runs, so no message has it. */
  readonly #files = new Map<number, RegisteredFile>();
  /** The last post of each request that can lose something. */
  readonly #posts = new Map<number, { readonly name: string; readonly evidence: Evidence }>();
  /** By a request's list. Its range stays lost, even if new memory gets the address. */
  readonly #lostRanges = new WeakMap<DescList, Range>();

  /** An address or a descriptor that is registered again may by now be another's. */
  checkRegister(
    { internals }: LossContext,
    buffers: unknown,
    inUse: Iterable<DescList>,
  ): Objection | undefined {
    if (internals.memory.isForeign) for (const list of inUse) this.#findLost(internals, list);
    if (this.#files.size === 0) return undefined;
    const list = internals.listOf(buffers);
    return this.#firstClosed(internals, list, 'and its descriptor was then registered again');
  }

  registered(call: LossContext, agent: number, list: DescList): void {
    if (list.memType !== 'FILE') return;
    const evidence = call.evidence('registered');
    for (const { devId } of list.ranges()) {
      const counts = this.#files.get(devId)?.counts ?? new Map<number, number>();
      counts.set(agent, (counts.get(agent) ?? 0) + 1);
      this.#files.set(devId, { counts, evidence, isReported: false });
    }
  }

  deregistered({ internals }: LossContext, agent: number, list: DescList): Objection | undefined {
    if (list.memType !== 'FILE') return undefined;
    const objection = this.#firstClosed(internals, list, 'and was deregistered only afterwards');
    for (const { devId } of list.ranges()) this.#forget(devId, agent, 1);
    return objection;
  }

  agentDestroyed(agent: number): void {
    for (const fd of this.#files.keys()) this.#forget(fd, agent, Infinity);
  }

  /** Refuses the post, which would crash, fail, or reach whichever file has the descriptor now. */
  checkPost(call: LossContext, req: number, lists: readonly DescList[]): Objection | undefined {
    const { memory } = call.internals;
    if (!memory.isForeign && this.#files.size === 0) return undefined;
    const name = call.nameOf(req, 'req');
    this.#posts.set(req, { name, evidence: call.evidence('posted') });
    for (const list of lists) {
      for (const fd of list.files()) {
        if (memory.isClosed(fd)) return this.#closed(fd, `and ${name} was then posted to it`);
      }
      const range = this.#findLost(call.internals, list);
      if (range) return unmapped(name, range, 'before its post', []);
    }
    return undefined;
  }

  /** To the host a range is in use until a status shows the end, however early its bytes moved. */
  ended(call: LossContext, req: number, lists: readonly DescList[]): Objection | undefined {
    if (this.#posts.size === 0) return undefined;
    let found = this.next(call.internals);
    const name = call.nameOf(req, 'req');
    for (const list of lists) {
      found ??= this.#firstClosed(call.internals, list, `with ${name} in flight`);
      const range = !found && this.#findLost(call.internals, list);
      if (range) found = unmapped(name, range, 'in flight', [this.#posts.get(req)!.evidence]);
    }
    return found;
  }

  /** One loss that a copy has met, and that has not been reported. */
  next({ memory }: TransferInternals): Objection | undefined {
    for (let loss; (loss = memory.losses.shift());) {
      const { name, evidence } = this.#posts.get(loss.req)!;
      if (loss.why === 'unmapped') return unmapped(name, loss.range, 'when it landed', [evidence]);
      if (this.#files.get(loss.range.devId)?.isReported) continue;
      return this.#closed(loss.range.devId, `with ${name} in flight`, [evidence]);
    }
    return undefined;
  }

  review(internals: TransferInternals): Objection[] {
    const found: Objection[] = [];
    for (let objection; (objection = this.next(internals));) found.push(objection);
    return found;
  }

  #findLost({ memory }: TransferInternals, list: DescList): Range | undefined {
    if (list.memType === 'FILE') return undefined;
    const range = this.#lostRanges.get(list) ?? memory.owner.findUnmapped?.(list);
    if (range) this.#lostRanges.set(list, range);
    return range;
  }

  #firstClosed({ memory }: TransferInternals, list: DescList, when: string): Objection | undefined {
    for (const fd of list.files()) {
      if (this.#files.get(fd)?.isReported !== false || !memory.isClosed(fd)) continue;
      return { ...this.#closed(fd, when), forward: true };
    }
    return undefined;
  }

  #closed(fd: number, when: string, more: Evidence[] = []): Objection {
    const file = this.#files.get(fd);
    if (file) file.isReported = true;
    const message = `a file was closed while it was registered, ${when}`;
    return { kind: 'file-closed', message, evidence: file ? [file.evidence, ...more] : more };
  }

  #forget(fd: number, agent: number, times: number): void {
    const counts = this.#files.get(fd)?.counts;
    if (counts === undefined) return;
    const left = (counts.get(agent) ?? 0) - times;
    if (left > 0) counts.set(agent, left);
    else if (counts.delete(agent) && counts.size === 0) this.#files.delete(fd);
  }
}
