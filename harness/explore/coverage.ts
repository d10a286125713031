/** What a search as a whole did and did not exercise. */
import type { Expectation } from '../core/ledger.ts';
import type { Run } from './run.ts';

export class Coverage {
  offeredChoice = false;
  /** For each expectation that no run has met: the choices of a run that armed it. */
  readonly #unmet = new Map<string, readonly number[]>();
  readonly #met = new Set<string>();
  readonly #faults = new Map<string, boolean>();
  readonly #lastExplorable = new Map<string, unknown>();

  add({ rig, choices }: Run): void {
    this.offeredChoice ||= choices.values.length > 0;
    const { expectations } = rig.world.ledger;
    for (let at = 0; at < expectations.length; at++) {
      const key = keyOf(expectations, at);
      if (expectations[at]!.met) {
        this.#met.add(key);
        this.#unmet.delete(key);
      } else if (!this.#met.has(key) && !this.#unmet.has(key)) {
        this.#unmet.set(key, choices.values);
      }
    }
    for (const { plan, faults } of rig.seams) {
      for (const name of faults.injected) this.#faults.set(`${plan.name}.${name}`, true);
      if (this.#lastExplorable.get(plan.name) === faults.explorable) continue;
      this.#lastExplorable.set(plan.name, faults.explorable);
      for (const [op, list] of faults.explorable) {
        for (const fault of list) {
          const name = `${plan.name}.${op.name}:${fault.name}`;
          if (!this.#faults.has(name)) this.#faults.set(name, false);
        }
      }
    }
  }

  /** The choices of a run that armed something which never fired in any run. */
  get witness(): readonly number[] | undefined {
    return this.#unmet.values().next().value;
  }

  /** Those of a run's expectations that no run met. */
  unmetIn({ rig }: Run): Expectation[] {
    const { expectations } = rig.world.ledger;
    return expectations.filter((_, at) => this.#unmet.has(keyOf(expectations, at)));
  }

  /** The faults that the explorer was allowed to inject and never did. */
  get neverFired(): string[] {
    return [...this.#faults].filter(([, fired]) => !fired).map(([name]) => name);
  }
}

/** Two that read alike are told apart by their order. */
function keyOf(expectations: readonly Expectation[], at: number): string {
  const { complaint } = expectations[at]!;
  return `${expectations.slice(0, at).filter((it) => it.complaint === complaint).length} ${complaint}`;
}
