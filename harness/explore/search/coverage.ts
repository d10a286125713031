/** What a search as a whole did and did not exercise. */
import type { BackendPlan } from '../../core/declare/backend.ts';
import type { Expectation } from '../../core/ledger/ledger.ts';
import { explorableIn } from '../../core/seam/faults.ts';
import type { Seam } from '../../core/seam/seam.ts';
import type { Untried } from '../../report/summary.ts';
import { CutOffs, type RunBounds } from '../run/bounds.ts';
import type { Run } from '../run/run.ts';

/** What it takes to repeat a run. */
interface Witness {
  readonly bounds: RunBounds;
  readonly values: readonly number[];
}

interface BackendCoverage {
  readonly plan: BackendPlan;
  readonly called: Set<string>;
  /** As `op:fault`: those that the explorer was allowed to inject, and those that it did. */
  readonly offered: Set<string>;
  readonly fired: Set<string>;
  /** For each declared method that a handle could have had: what to say if none ever did. */
  readonly methods: Map<string, string | undefined>;
  explorable?: unknown;
}

export class Coverage {
  offeredChoice = false;
  /** For each expectation that no run has met: the choices of a run that armed it. */
  readonly #unmet = new Map<string, Witness>();
  readonly #met = new Set<string>();
  readonly cutOffs = new CutOffs();
  #leftActors = false;
  /** By the backend's name, since a scenario may define its backend anew in each run. */
  readonly #backends = new Map<string, BackendCoverage>();

  add({ rig, bounds, choices, cutOffs, hasReturned }: Run): void {
    this.offeredChoice ||= choices.values.length > 0;
    this.cutOffs.include(cutOffs);
    this.#leftActors ||= hasReturned && rig.actors.unfinished.length > 0;
    const { expectations } = rig.state.ledger;
    for (let at = 0; at < expectations.length; at++) {
      const key = keyOf(expectations, at);
      if (expectations[at]!.met) {
        this.#met.add(key);
        this.#unmet.delete(key);
      } else if (!this.#met.has(key) && !this.#unmet.has(key)) {
        this.#unmet.set(key, { bounds, values: choices.values });
      }
    }
    for (const seam of rig.seams) this.#addCalls(seam);
  }

  #addCalls({ plan, faults, records, methods }: Seam): void {
    let backend = this.#backends.get(plan.name);
    if (backend === undefined) {
      backend = {
        plan,
        called: new Set(),
        offered: new Set(),
        fired: new Set(),
        methods: new Map(),
      };
      this.#backends.set(plan.name, backend);
    }
    let last: string | undefined;
    for (const { op } of records) if (op !== last) backend.called.add((last = op));
    for (const name of faults.injected) backend.fired.add(name);
    for (const op of methods?.bound ?? []) backend.methods.set(op.name, undefined);
    for (const { op, message } of methods?.unbound ?? []) {
      if (!backend.methods.has(op.name)) backend.methods.set(op.name, message);
    }
    if (backend.explorable === faults.explorable) return;
    backend.explorable = faults.explorable;
    for (const [op, list] of faults.explorable) {
      for (const fault of list) backend.offered.add(`${op.name}:${fault.name}`);
    }
  }

  /** The choices of a run that armed something which never fired in any run. */
  get witness(): Witness | undefined {
    return this.#unmet.values().next().value;
  }

  /** Those of a run's expectations that no run met. */
  unmetIn({ rig }: Run): Expectation[] {
    const { expectations } = rig.state.ledger;
    return expectations.filter((_, at) => this.#unmet.has(keyOf(expectations, at)));
  }

  /** A sentence for each declared method that no handle had in any run. */
  get unboundMethods(): string[] {
    return [...this.#backends.values()]
      .flatMap(({ methods }) => [...methods.values()])
      .filter((message) => message !== undefined);
  }

  /** What was not tried on the operations that the code called. */
  untried({ faultSet, strict }: RunBounds): Untried {
    const untried = { neverFired: [], optIn: [], excluded: [], checks: [] } as Record<
      keyof Untried,
      string[]
    >;
    for (const { plan, called, offered, fired } of this.#backends.values()) {
      for (const [op, faults] of explorableIn(plan, 'all')) {
        for (const { name: fault, explored } of called.has(op.name) ? faults : []) {
          const name = `${op.name}:${fault}`;
          if (fired.has(name)) continue;
          const isOptIn = !explored && faultSet !== 'all';
          const list = offered.has(name) ? 'neverFired' : isOptIn ? 'optIn' : 'excluded';
          untried[list].push(`${plan.name}.${name}`);
        }
      }
      for (const op of strict ? [] : called) {
        untried.checks.push(...(plan.ops.get(op)?.declared.strictAdds ?? []));
      }
    }
    if (this.cutOffs.jumps) untried.checks.push('jumps of the clock');
    if (this.#leftActors && !strict) untried.checks.push('actors that never finish');
    return { ...untried, checks: [...new Set(untried.checks)] };
  }
}

/** Two that read alike are told apart by their order. */
function keyOf(expectations: readonly Expectation[], at: number): string {
  const { complaint } = expectations[at]!;
  return `${expectations.slice(0, at).filter((it) => it.complaint === complaint).length} ${complaint}`;
}
