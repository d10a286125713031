/** The children that this process has started, as Linux lists them under each thread. */
import fs from 'node:fs';
import { startTimeOf } from '../identity.ts';

function childrenOf(thread: string): number[] {
  try {
    const list = fs.readFileSync(`/proc/self/task/${thread}/children`, 'latin1');
    return list.split(' ').filter(Boolean).map(Number);
  } catch {
    return [];
  }
}

export class Children {
  readonly #spared: number | undefined;
  #ofOtherThreads: number[] = [];
  #starts = new Map<number, string | undefined>();

  constructor(spared: number | undefined) {
    this.#spared = spared;
  }

  /** Each as `pid:start`. Reading every thread is too slow to do at each call. */
  list(threads: 'main' | 'all'): string[] {
    const main = String(process.pid);
    const known = new Map(this.#starts);
    if (threads === 'all') {
      const others = fs.readdirSync('/proc/self/task').filter((thread) => thread !== main);
      this.#ofOtherThreads = others.flatMap(childrenOf);
    }
    const pids = [...childrenOf(main), ...this.#ofOtherThreads].filter((it) => it !== this.#spared);
    this.#starts = new Map(pids.map((pid) => [pid, known.get(pid) ?? startTimeOf(pid)]));
    return [...this.#starts].flatMap(([pid, start]) => (start ? `${pid}:${start}` : []));
  }
}
