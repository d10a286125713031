/**
 * Optimal dynamic partial order reduction: Abdulla, Aronis, Jonsson and Sagonas, POPL 2014.
 *
 * It departs from the paper in three ways. A step is known by the step that caused it, not by a
 * process. A step may hold choices of its own, and then each variant is searched in turn. And a step
 * can be withdrawn, as a timer is when cleared: it is then tried in place of the step that did so,
 * and that step conflicts with all others, since any of them might have come before the withdrawn one.
 */
import { hashText, mix } from '../../support/hash.ts';
import type { Candidates } from '../run/choices.ts';
import type { DrawKind, Step } from '../run/step.ts';
import { Odometer } from './exhaustive.ts';
import { type Action, actionOf, conflict, racesIn, unknownAction } from './races.ts';
import type { Strategy } from './strategy.ts';
import { type Branch, canLead, insert } from './wakeup-tree.ts';

/** The state before one step of the current run. */
class Node {
  readonly offered: readonly number[];
  /** What they were, to notice a run that does not repeat its prefix. */
  print = 0;
  /** Steps whose every continuation from here has been covered. */
  readonly asleep: Action[];
  readonly pending: Branch[];
  /** The step being searched from here, with the plan for what follows it. */
  id = 0;
  plan: Branch | undefined;
  variants = new Odometer();
  /** What that step has touched in any of its variants. */
  touched: Action | undefined;

  constructor(offered: readonly number[], asleep: Action[], pending: Branch[]) {
    this.offered = offered;
    this.asleep = asleep;
    this.pending = pending;
  }

  isAwake(id: number): boolean {
    return this.offered.includes(id) && !this.asleep.some((action) => action.id === id);
  }

  /** The other steps that were on offer here, and are not among the `next` ones. */
  withdrawn(next: readonly number[]): number[] {
    return this.offered.filter((id) => id !== this.id && !next.includes(id));
  }

  /** Takes up the next pending branch, if there is one that can still add something. */
  takeBranch(): boolean {
    for (let branch; (branch = this.pending.shift());) {
      if (!this.isAwake(branch.action.id)) continue;
      this.id = branch.action.id;
      this.plan = branch;
      return true;
    }
    return false;
  }

  /** Moves to the next variant or branch, or returns false if this state is done. */
  turn(): boolean {
    if (this.variants.turn()) return true;
    if (this.touched) this.asleep.push(this.touched);
    this.touched = undefined;
    return this.takeBranch();
  }
}

export class Dpor implements Strategy {
  readonly tracksAccesses = true;
  readonly orderedLists = new Set<string>();
  strayedAt: number | undefined;
  /** How many of those lists were known when the tree was begun. */
  #knownLists = 0;
  /** The first node stands for the scenario's start, which may hold choices too. */
  #nodes = [new Node([], [], [])];
  #position = 0;
  #previous: Step | undefined;

  startRun(): boolean {
    this.#position = 0;
    this.#previous = undefined;
    for (const node of this.#nodes) node.variants.rewind();
    return this.#nodes.length > 0;
  }

  restart(): void {
    this.#nodes = [new Node([], [], [])];
  }

  pickStep(candidates: Candidates): number {
    const position = ++this.#position;
    if (position === this.#nodes.length) this.#extend(candidates);
    // With no node, all that could run is asleep: the run is a repeat, and only needs finishing.
    const node = this.#nodes[position];
    let index = node ? candidates.steps.findIndex((step) => step.id === node.id) : candidates.usual;
    if (index < 0 || (node && node.print !== printOf(candidates.steps))) {
      this.strayedAt ??= position;
      index = candidates.usual;
    }
    this.#previous = candidates.steps[index];
    return index;
  }

  #extend({ steps, usual }: Candidates): void {
    const parent = this.#nodes.at(-1)!;
    const offered = steps.map((step) => step.id);
    const last = this.#previous && actionOf(this.#previous, parent.withdrawn(offered).length > 0);
    const node = new Node(
      offered,
      last ? parent.asleep.filter((action) => !conflict(action, last)) : [],
      last && parent.plan?.action.variant === last.variant ? parent.plan.children : [],
    );
    node.print = printOf(steps);
    if (!node.takeBranch()) {
      const id = [steps[usual]!.id, ...node.offered].find((it) => node.isAwake(it));
      if (id === undefined) return;
      node.id = id;
    }
    this.#nodes.push(node);
  }

  draw(_kind: DrawKind, count: number): number {
    const variants = this.#nodes[this.#position]?.variants;
    const value = variants?.read(count, 0) ?? 0;
    if (variants?.strayed) this.strayedAt ??= this.#position;
    return value;
  }

  endRun(taken: readonly Step[]): void {
    if (this.orderedLists.size > this.#knownLists) {
      // The runs so far took some steps for independent that are not.
      this.#knownLists = this.orderedLists.size;
      return this.restart();
    }
    const nodes = this.#nodes;
    if (taken.length < nodes.length) {
      this.strayedAt ??= taken.length;
      return;
    }
    const withdrawn = nodes.map((node, position) => {
      const next = position + 1 === taken.length ? [] : nodes[position + 1]?.offered;
      return next ? node.withdrawn(next) : [];
    });
    const actions = taken.map((step, at) => actionOf(step, (withdrawn[at]?.length ?? 0) > 0));
    for (const [position, node] of nodes.entries()) {
      const action = actions[position]!;
      node.touched = node.touched ? merged(node.touched, action) : action;
      for (const id of withdrawn[position]!) plan(node, [unknownAction(id)]);
    }
    for (const { position, sequence } of racesIn(taken, actions)) {
      const node = nodes[position];
      if (node) plan(node, sequence);
    }
    while (nodes.length > 0 && !nodes.at(-1)!.turn()) nodes.pop();
  }
}

function printOf(steps: readonly Step[]): number {
  return steps.reduce((print, step) => hashText(step.location ?? '', mix(print, step.hash)), 0);
}

function plan(node: Node, sequence: readonly Action[]): void {
  if (node.asleep.some((action) => canLead(action, sequence))) return;
  const first = sequence[0]!;
  if (node.offered.includes(first.id)) {
    insert(node.pending, sequence);
  } else if (sequence.length > 1 || !first.optional) {
    // The reversal cannot begin as it did in this run, so any other step may be the way to it.
    for (const id of node.offered) if (id !== node.id) plan(node, [unknownAction(id)]);
  }
}

function merged(a: Action, b: Action): Action {
  if (a.variant === b.variant) return a;
  const added = b.accesses.filter(
    (y) => !a.accesses.some((x) => x.scope === y.scope && x.part === y.part && x.write === y.write),
  );
  return { ...b, wild: a.wild || b.wild, accesses: [...a.accesses, ...added] };
}
