/**
 * Makes a failing run simpler, keeping its bug. A changed choice shifts the meaning of every later
 * index, so the edits are made to a plan that names tasks instead. Each candidate is a real run,
 * and records choices of its own.
 */
import { type Finding, kindsOf } from '../../core/findings.ts';
import { realNowMs } from '../../support/real-time.ts';
import type { RunBounds } from '../run/bounds.ts';
import type { Candidates, Chooser } from '../run/choices.ts';
import { Run, type RunSetup } from '../run/run.ts';
import type { RunScript } from '../run/run-loop.ts';
import type { Draw, DrawKind, Step, StepKind } from '../run/step.ts';
import { type Bug, shapeOf } from './identity.ts';

const RUN_LIMIT = 5000;
const STEP_LIMIT = 1_000_000;
const DETAIL_PAST_THE_FAILURE = 200;
/** A candidate for an endless run is given up this many steps after the original began to repeat. */
const STEPS_PAST_THE_KNEE = 400;

type Drawn = Pick<Draw, 'kind' | 'value'>;

interface PlannedStep {
  readonly task: number;
  readonly actor: number;
  readonly kind: StepKind;
  readonly draws: readonly Drawn[];
  readonly offset: number | undefined;
  readonly persists: boolean;
}

type ShrinkPlan = readonly PlannedStep[];

/** Takes the plan's first move that can run, and the usual one when there is none. */
class Guided implements Chooser {
  readonly #moves: PlannedStep[];
  #draws: Drawn[];
  #taken = 0;
  #offset = 0;

  constructor([setup, ...moves]: ShrinkPlan) {
    this.#moves = moves;
    this.#draws = [...setup!.draws];
  }

  pickStep({ steps, ordinary, usual }: Candidates): number {
    this.#draws = [];
    for (let at = 0; at < this.#moves.length; at++) {
      const { kind, persists } = this.#moves[at]!;
      // An ordinary poll must not be taken for the choice to go on polling.
      const mayBeLongShot = kind === 'timer' || persists || ordinary === steps.length;
      const index = this.#take(at, mayBeLongShot ? steps : steps.slice(0, ordinary));
      if (index >= 0) return index;
    }
    this.#taken = Infinity;
    return usual;
  }

  #take(at: number, steps: readonly Step[]): number {
    const move = this.#moves[at]!;
    const index = steps.findIndex((step) => step.task.key === move.task && step.kind === move.kind);
    if (index < 0) return index;
    this.#moves.splice(at, 1);
    this.#taken = at;
    this.#draws.push(...move.draws);
    return index;
  }

  draw(kind: DrawKind, count: number, partners: readonly Step[] = []): number {
    if (kind === 'offset') return this.#offset;
    if (kind === 'partner') {
      const offset = this.#moves[this.#taken]?.offset;
      this.#offset = offset ?? 0;
      return offset === undefined ? 0 : this.#take(this.#taken, partners) + 1;
    }
    const at = this.#draws.findIndex((draw) => draw.kind === kind);
    return at < 0 ? 0 : Math.min(this.#draws.splice(at, 1)[0]!.value, count - 1);
  }
}

function planOf(run: Run): ShrinkPlan {
  const matters = (step: Step, at: number): boolean =>
    at === 0 || step.isVisible || step.width > 1 || step.draws !== undefined;
  return shown(run)
    .filter(matters)
    .map(({ task, kind, draws = [], offset, persists }) => ({
      task: task.key,
      actor: task.root.key,
      kind,
      draws,
      offset,
      persists,
    }));
}

function shown(run: Run): Step[] {
  return run.choices.taken.slice(0, run.failingAt + 1);
}

/** Compared from the left: faults, steps plus switches, then all else that is out of the ordinary. */
function costOf(run: Run): number[] {
  const { taken, values } = run.choices;
  const visible = shown(run).filter((step) => step.isVisible);
  const switches = visible.filter(
    (it, at) => at > 0 && it.task.root !== visible[at - 1]!.task.root,
  );
  const draws = taken.flatMap((step) => step.draws ?? []);
  return [
    draws.filter((draw) => draw.kind === 'fault' && draw.value > 0).length,
    visible.length + switches.length,
    switches.length,
    taken.reduce((sum, step) => sum + (step.offset === undefined ? 0 : step.offset + 1), 0),
    draws.reduce((sum, draw) => sum + draw.value, 0),
    values.filter((value) => value > 0).length,
  ];
}

function isCheaper(a: readonly number[], b: readonly number[]): boolean {
  const at = a.findIndex((value, index) => value !== b[index]);
  return at >= 0 && a[at]! < b[at]!;
}

/** Each pass yields simpler plans. The first move is the scenario's start, and stays. */
const PASSES: readonly ((plan: ShrinkPlan) => Iterable<ShrinkPlan>)[] = [
  function* cutTheEnd(plan) {
    for (let kept = 1; kept < plan.length; kept = Math.ceil(kept * 1.25)) yield plan.slice(0, kept);
    yield plan;
  },
  function* calmTheChoices(plan) {
    for (const [at, move] of plan.entries()) {
      for (const [index, { kind, value }] of move.draws.entries()) {
        for (const lower of new Set([0, 1, value >> 1, value - 1])) {
          if (lower < 0 || lower >= value) continue;
          yield plan.with(at, { ...move, draws: move.draws.with(index, { kind, value: lower }) });
        }
      }
      if (move.persists) yield plan.with(at, { ...move, persists: false });
      if (move.offset === undefined) continue;
      yield plan.with(at, { ...move, offset: undefined });
      for (let offset = 0; offset < move.offset; offset++) yield plan.with(at, { ...move, offset });
    }
  },
  function* delayFaults(plan) {
    for (const [from, move] of plan.entries()) {
      const index = move.draws.findIndex(({ kind, value }) => kind === 'fault' && value > 1);
      if (index < 0) continue;
      const without = plan.with(from, { ...move, draws: move.draws.toSpliced(index) });
      // A lasting fault may matter for only one later call, which then offered no choice.
      for (let at = plan.length - 1; at > from; at--) {
        const draws = [{ kind: 'fault', value: 1 } as const, ...plan[at]!.draws];
        yield without.with(at, { ...plan[at]!, draws });
      }
    }
  },
  function* postponeActors(plan) {
    const actors = [...new Set(plan.map((move) => move.actor))].slice(1);
    for (
      let size = Math.ceil(actors.length / 2);
      size > 0;
      size = size > 1 ? Math.ceil(size / 2) : 0
    ) {
      for (let from = 0; from < actors.length; from += size) {
        const postponed = new Set(actors.slice(from, from + size));
        yield plan.filter((move) => !postponed.has(move.actor));
      }
    }
  },
  function* joinStretches(plan) {
    const stretches = stretchesOf(plan);
    for (const [at, stretch] of stretches.entries()) {
      const sameActor = (other: PlannedStep[]): boolean => other[0]!.actor === stretch[0]!.actor;
      const next = stretches.findIndex((other, index) => index > at && sameActor(other));
      if (at === 0 || next < 0) continue;
      yield stretches
        .toSpliced(next, 1)
        .toSpliced(at + 1, 0, stretches[next]!)
        .flat();
      yield stretches.toSpliced(next, 0, stretch).toSpliced(at, 1).flat();
    }
  },
  function* dropMoves(plan) {
    const stretches = stretchesOf(plan);
    for (let at = stretches.length - 1; at > 0; at--) yield stretches.toSpliced(at, 1).flat();
    for (let at = plan.length - 1; at > 0; at--) yield plan.toSpliced(at, 1);
  },
  function* swapStretches(plan) {
    const stretches = stretchesOf(plan);
    for (let at = 2; at < stretches.length; at++) {
      yield stretches.toSpliced(at - 1, 2, stretches[at]!, stretches[at - 1]!).flat();
    }
  },
];

/** The plan cut wherever the actor changes. A same-tick pair is never cut. */
function stretchesOf(plan: ShrinkPlan): PlannedStep[][] {
  const stretches: PlannedStep[][] = [];
  for (const [at, move] of plan.entries()) {
    const goesOn = at > 1 && (move.actor === plan[at - 1]!.actor || move.offset !== undefined);
    if (goesOn) stretches.at(-1)!.push(move);
    else stretches.push([move]);
  }
  return stretches;
}

/** Stacks are captured until shortly after the failing step, if the run may never end. */
export function detailedStepsFor(run: Run): number {
  const isEndless = run.choices.taken.length >= run.bounds.maxSteps;
  return isEndless ? run.failingAt + DETAIL_PAST_THE_FAILURE : Infinity;
}

/** Only `detailed` candidates show their lines, and they are far slower. */
export function* shrink(
  setup: RunSetup,
  failing: Run,
  bug: Bug,
  { deadlineMs, detailed }: { readonly deadlineMs: number; readonly detailed: boolean },
): RunScript<Run> {
  const kinds = kindsOf(failing.findings);
  const isBug = detailed ? bug.is : bug.hasShape;
  const earlier = failing.findings.slice(0, failing.findings.indexOf(failing.lead!)).map(shapeOf);
  // Nothing new may come before it, or the bug would be shown as the result of another.
  const failsAlike = (run: Run): boolean => {
    const at = run.findings.findIndex(isBug);
    const isAlike = (it: Finding, index: number): boolean =>
      index < at ? earlier.includes(shapeOf(it)) : kinds.includes(it.kind);
    return at >= 0 && run.findings.every(isAlike) && bug.hasFaultsOf(run);
  };
  const candidate = (guide: ShrinkPlan, within: RunBounds): Run => {
    const detailedSteps = detailed ? detailedStepsFor(failing) : 0;
    return new Run(setup, within, new Guided(guide), { detailedSteps, leads: isBug });
  };
  const isEndless = failing.choices.taken.length >= failing.bounds.maxSteps;
  const maxSteps = Math.min(failing.bounds.maxSteps, 2 * (failing.failingAt + STEPS_PAST_THE_KNEE));
  const bounds = isEndless ? { ...failing.bounds, maxSteps } : failing.bounds;

  let best = {
    run: failing,
    plan: planOf(failing),
    cost: costOf(failing),
    guide: [] as ShrinkPlan,
  };
  let runs = 0;
  let steps = 0;
  const canGoOn = (): boolean => runs < RUN_LIMIT && steps < STEP_LIMIT && realNowMs() < deadlineMs;
  for (let pass = 0, fruitless = 0; fruitless < PASSES.length && canGoOn();) {
    const before = best;
    for (const guide of PASSES[pass]!(best.plan)) {
      const run = candidate(guide, bounds);
      runs++;
      yield run;
      steps += run.choices.taken.length;
      const cost = failsAlike(run) ? costOf(run) : best.cost;
      const isNoLonger = run.steps <= best.run.steps || cost[0]! < best.cost[0]!;
      if (isNoLonger && isCheaper(cost, best.cost)) best = { run, plan: planOf(run), cost, guide };
      if (best !== before || !canGoOn()) break;
    }
    fruitless = best === before ? fruitless + 1 : 0;
    if (best === before) pass = (pass + 1) % PASSES.length;
  }
  if (best.run.bounds === failing.bounds) return best.run;

  // It was judged under a lower cap, which a run that is merely long would reach too.
  const full = candidate(best.guide, failing.bounds);
  yield full;
  return failsAlike(full) ? full : failing;
}
