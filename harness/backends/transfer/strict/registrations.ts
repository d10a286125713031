/**
 * One agent's registrations, and which of those that are left at its end were forgotten.
 *
 * Destroying an agent frees them all, so one that is left is no leak in itself. The question is
 * whether their number grows with the work done. The agent's life is cut into rounds, each of which
 * ends when it publishes its metadata or a request names its memory. Start-up is thus one round,
 * and code that registers for each operation starts a round with each.
 */
import type { Evidence, Objection } from '../../../backend.ts';
import type { TransferInternals } from '../internals.ts';
import type { DescList } from '../lists.ts';
import { type ByteSet, RangeIndex, keyOf, type Range } from '../ranges.ts';

/** A range, from its first registration to its last deregistration. */
interface RegisteredRange extends Range {
  /** One for each time that it counts, oldest first. */
  readonly calls: { readonly round: number; readonly evidence: Evidence }[];
  /** Whether it came with the agent's first call, which is taken to be start-up. */
  readonly isFirst: boolean;
  /** The requests that have named it. */
  names: number;
  posts: number;
  /** Whether one of them named only a part, as users of a pool do. */
  isPool: boolean;
  /** Whether a transfer on it was seen to be done. */
  hasServed: boolean;
  /** The last call to deregister it, if that failed, and whether more was registered since. */
  kept?: { readonly evidence: Evidence; isExcused: boolean; wentOn: boolean } | undefined;
}

const roundOf = ({ calls }: RegisteredRange): number => calls[0]!.round;
const isReused = (it: RegisteredRange): boolean => it.isPool || it.names > 1 || it.posts > 1;

export class Registrations {
  readonly #name: string;
  readonly #live = new Map<string, RegisteredRange>();
  /** The sizes of the ranges that were deregistered after a single transfer. */
  readonly #passingSizes = new Set<number>();
  #round = 0;
  #firstRound: number | undefined;
  #hasDeregistered = false;

  constructor(name: string) {
    this.#name = name;
  }

  add(descs: readonly Range[], evidence: Evidence): void {
    const isFirst = this.#firstRound === undefined;
    this.#firstRound ??= this.#round;
    for (const { kept } of this.#live.values()) if (kept) kept.wentOn = true;
    for (const range of descs) {
      const key = keyOf(range);
      const use = { names: 0, posts: 0, isPool: false, hasServed: false };
      if (!this.#live.has(key)) this.#live.set(key, { ...range, calls: [], isFirst, ...use });
      this.#live.get(key)!.calls.push({ round: this.#round, evidence });
    }
  }

  /** A call is about to remove them. If the seam refuses it, that is the finding. */
  removing(descs: readonly Range[], evidence: Evidence, isExcused: boolean): void {
    for (const desc of descs) {
      const it = this.#live.get(keyOf(desc));
      if (it) it.kept = { evidence, isExcused, wentOn: false };
    }
  }

  remove(descs: readonly Range[]): void {
    this.#hasDeregistered = true;
    for (const desc of descs) {
      const it = this.#live.get(keyOf(desc));
      if (it === undefined) continue;
      it.kept = undefined;
      it.calls.pop();
      if (it.calls.length > 0) continue;
      this.#live.delete(keyOf(desc));
      if (it.hasServed && !isReused(it)) this.#passingSizes.add(it.len);
    }
  }

  /** Returns the last round whose registrations the metadata has. */
  published(): number {
    return this.#round++;
  }

  named(bytes: ByteSet): void {
    this.#round++;
    for (const it of this.#under(bytes)) {
      it.names++;
      it.isPool ||= bytes.countWithin(it) < it.len;
    }
  }

  posted(bytes: ByteSet): void {
    this.#round++;
    for (const it of this.#under(bytes)) it.posts++;
  }

  served(bytes: ByteSet): void {
    for (const it of this.#under(bytes)) it.hasServed = true;
  }

  /** Whether each range has been registered without a break since that round. */
  hasAll(list: DescList, round = Infinity): boolean {
    return new RangeIndex([...this.#live.values()].filter((it) => roundOf(it) <= round)).holdsAll(
      list,
    );
  }

  /** `isWhole` says that no call has failed, so that the code has done all that it meant to. */
  judge(internals: TransferInternals, isWhole: boolean): Objection[] {
    const found: Objection[] = [];
    const report = (kind: string, text: string, evidence: Evidence[]): void =>
      void found.push({ kind, message: `${this.#name} ${text}`, evidence, handle: this.#name });
    for (const it of this.#live.values()) {
      const { calls, kept, len } = it;
      const [first, last] = [calls[0]!, calls.at(-1)!];
      const loss = internals.lossOf(it);
      if (kept) {
        if (kept.isExcused || !kept.wentOn) continue;
        const text = `failed to deregister ${len} bytes, went on registering, and never tried again`;
        report('leak', text, [first.evidence, kept.evidence]);
      } else if (loss) {
        const text =
          loss === 'closed'
            ? 'kept a file registered after it was closed'
            : `kept ${len} bytes registered after their buffer was ${loss}`;
        report('dangling-registration', text, [first.evidence]);
      } else if (last.round > first.round) {
        const text = `registered the same ${len} bytes again and kept both: NIXL counts each registration`;
        report('registration-leak', text, [first.evidence, { ...last.evidence, role: 'again' }]);
      } else if (this.#isAbandoned(it)) {
        const text =
          `never deregistered ${len} bytes whose transfer did not complete, ` +
          'although it deregistered others of that size after theirs';
        report('registration-leak', text, [first.evidence]);
      }
    }
    const pile = isWhole ? this.#pile() : [];
    if (pile.length > 0) {
      const text =
        'registered buffers one after another, used each for a single transfer and ' +
        'deregistered none, so its registrations grow with its transfers';
      const [first, last] = [pile[0]!.calls[0]!.evidence, pile.at(-1)!.calls[0]!.evidence];
      report('registration-leak', text, [first, { ...last, role: 'and' }]);
    }
    return found;
  }

  /** It was meant for one operation, like others before or after it, and that operation gave up. */
  #isAbandoned(it: RegisteredRange): boolean {
    const isForWork = it.names > 0 || roundOf(it) > this.#firstRound!;
    return isForWork && !it.hasServed && !isReused(it) && this.#passingSizes.has(it.len);
  }

  /** Ranges of several rounds that each served once, unless the code shows that it keeps a cache. */
  #pile(): RegisteredRange[] {
    const live = [...this.#live.values()];
    const isCached = (it: RegisteredRange): boolean =>
      !it.isFirst && isReused(it) && (!it.isPool || roundOf(it) > this.#firstRound!);
    if (live.some(isCached) || this.#hasDeregistered) return [];
    const pile = live.filter((it) => it.hasServed && !it.isFirst && !isReused(it) && !it.kept);
    return new Set(pile.map(roundOf)).size > 1 ? pile : [];
  }

  #under(bytes: ByteSet): RegisteredRange[] {
    return [...this.#live.values()].filter((it) => bytes.countWithin(it) > 0);
  }
}
