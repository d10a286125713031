/** The children that this process has started, as Linux lists them under each thread. */
import { childrenOf, OWN_PID, ownThreads, startTimeOf } from '../process-identity.ts';

export class Children {
  readonly #spared: number | undefined;
  #ofOtherThreads: number[] = [];
  #starts = new Map<number, string | undefined>();

  constructor(spared: number | undefined) {
    this.#spared = spared;
  }

  /** Each as `pid:startTicks`. Reading every thread is too slow to do at each call. */
  list(threads: 'main' | 'all'): string[] {
    const known = this.#starts;
    if (threads === 'all') {
      const others = ownThreads().filter((thread) => thread !== OWN_PID);
      this.#ofOtherThreads = others.flatMap(childrenOf);
    }
    const pids = [...childrenOf(OWN_PID), ...this.#ofOtherThreads].filter(
      (it) => it !== this.#spared,
    );
    this.#starts = new Map(pids.map((pid) => [pid, known.get(pid) ?? startTimeOf(pid)]));
    return [...this.#starts].flatMap(([pid, start]) => (start ? `${pid}:${start}` : []));
  }
}
