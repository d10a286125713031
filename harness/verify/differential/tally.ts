/** What a round has covered, so that a pass says how much it means. */
import { planOf } from '../../core/declare/backend.ts';
import { count, listOf, printable } from '../../support/text.ts';
import type { AnyModel } from './model.ts';
import { isCall } from './step.ts';
import type { Comparison } from './trial.ts';

export class Tally {
  sequences = 0;
  /** Calls through the seam on which the sides agreed. */
  calls = 0;
  failedCalls = 0;
  readonly known = new Map<string, number>();
  readonly #model: AnyModel;
  readonly #cutShort = new Map<string, number>();
  readonly #called = new Set<string>();
  readonly #succeeded = new Set<string>();
  #realSide: string | undefined;

  constructor(model: AnyModel) {
    this.#model = model;
  }

  add({ agreed, fakeOnly, realSide }: Comparison, known: string | undefined): void {
    this.sequences++;
    this.#realSide = realSide;
    if (known !== undefined) increment(this.known, known);
    if (fakeOnly !== undefined) increment(this.#cutShort, fakeOnly);
    for (const [step, { status }] of agreed.flatMap((it) => [...(it.moment?.ended ?? [])])) {
      if (!isCall(step)) continue;
      this.calls++;
      this.#called.add(step.name);
      if (status === 'threw') this.failedCalls++;
      else this.#succeeded.add(step.name);
    }
  }

  summary(seed: number): string {
    const { backend } = this.#model;
    const members = new Set([...planOf(backend).ops.values()].map((op) => op.member));
    const uncalled = [...members].filter((name) => !this.#called.has(name));
    const failing = [...this.#called].filter((name) => !this.#succeeded.has(name));
    const counted = (heading: string, counts: Map<string, number>): string[] =>
      [...counts].map(([what, times]) => `${heading} ${count(times, 'sequence')}: ${what}`);
    const lines = [
      `${backend.name}: the sides agree on ${count(this.sequences, 'sequence')} from seed ${seed}: ` +
        `${count(this.calls, 'call')}, of which ${this.failedCalls.toLocaleString('en-US')} failed alike.`,
      ...counted('A known difference ended', this.known),
      ...counted('A step that needs the fake ended', this.#cutShort),
      ...(uncalled.length > 0 ? [`Never called: ${listOf(uncalled)}`] : []),
      ...(failing.length > 0 ? [`Never succeeded: ${listOf(failing)}`] : []),
      ...(this.#realSide ? [`Ran on: ${this.#realSide}`] : []),
    ];
    return lines.map(printable).join('\n');
  }
}

function increment(counts: Map<string, number>, key: string): void {
  counts.set(key, (counts.get(key) ?? 0) + 1);
}
