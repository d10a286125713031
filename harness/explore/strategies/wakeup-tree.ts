/** The sequences still to be tried from one state, with those that would repeat others left out. */
import { type Action, conflict } from './races.ts';

export interface Branch {
  readonly action: Action;
  readonly children: Branch[];
}

/** Whether some run that begins with `action` is equivalent to one that begins with `sequence`. */
export function canLead(action: Action, sequence: readonly Action[]): boolean {
  const at = sequence.findIndex((it) => it.id === action.id);
  const rivals = at < 0 ? sequence : sequence.slice(0, at);
  return !rivals.some((it) => conflict(it, action) || (at >= 0 && conflict(it, sequence[at]!)));
}

export function insert(tree: Branch[], sequence: readonly Action[]): void {
  let branches = tree;
  let rest = sequence;
  while (rest.length > 0) {
    const leader = branches.find((branch) => canLead(branch.action, rest));
    if (leader === undefined) break;
    const same = rest.find((it) => it.id === leader.action.id);
    // A leaf is searched in full when its turn comes, and so is each other variant of a step.
    if (leader.children.length === 0 || (same && same.variant !== leader.action.variant)) return;
    rest = rest.filter((it) => it !== same);
    branches = leader.children;
  }
  for (const action of rest) {
    const children: Branch[] = [];
    branches.push({ action, children });
    branches = children;
  }
}
