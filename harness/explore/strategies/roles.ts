/**
 * Pickers that treat steps by their role, which is their place in the code. A hundred workers that
 * run the same code then stop at the same place together, where a priority for each would need a
 * hundred lucky draws.
 */
import { mix } from '../../support/hash.ts';
import type { Step } from '../run/step.ts';
import type { Task } from '../run/task.ts';
import { Notes, type Picker, type PickerFactory, Ranking, RANKS } from './pickers.ts';

const MOST_ROLES = 1000;
const MOST_EARLY_RUNS = 32;
/** The steps to a role from which roles count as shared. */
const SHARING = 2;

/**
 * Steps have one role if they have one shape, and their tasks have met the same set of shapes. So
 * all turns of a loop but the first share their roles. The set is a Bloom filter of 30 bits.
 */
function rankingByRole(rankOf: (role: number, step: Step) => number): Picker {
  const paths = new Notes();
  const pathOf = (task: Task): number =>
    paths.get(task) || (task.parent ? paths.get(task.parent) : 0);
  const ranking = new Ranking((step) => rankOf(mix(pathOf(step.task), step.shape), step));
  return (steps, count) => {
    const index = ranking.highest(steps, count);
    const { task, shape, kind } = steps[index]!;
    // The shape of a start is the actor's name, which says nothing of its code.
    if (kind !== 'start') paths.set(task, pathOf(task) | (1 << (shape % 30)));
    return index;
  };
}

/** Random priorities for roles, not for tasks. */
export const byRole: PickerFactory = (random) => {
  const salt = random.below(RANKS);
  return rankingByRole(
    (role, { task }) => (mix(role, salt) & ~0x3ff) | (mix(task.key, salt) & 0x3ff),
  );
};

/** Each role in turn is slow: it runs only when nothing else can. The rest go in a random order. */
export class SlowRoles {
  readonly #known = new Set<number>();
  /** The roles that have yet to have their turn in this round. */
  #due: number[] = [];
  #runs = 0;
  /** The steps and roles of its last run. */
  #last = { steps: 0, roles: new Set<number>() };

  /**
   * Whether it should get more than its share of runs. That pays in its first round, and where
   * steps share roles. Where each has its own, `pct` delays them just as well.
   */
  get isPromising(): boolean {
    const { steps, roles } = this.#last;
    return (
      this.#runs <= Math.min(this.#known.size, MOST_EARLY_RUNS) && steps >= SHARING * roles.size
    );
  }

  readonly factory: PickerFactory = (random) => {
    if (this.#due.length === 0) this.#due = [...this.#known];
    const [slow] = this.#due.splice(random.below(this.#due.length), 1);
    const last = (this.#last = { steps: 0, roles: new Set<number>() });
    this.#runs++;
    return rankingByRole((role, step) => {
      if (step.isVisible) {
        last.steps++;
        last.roles.add(role);
        this.#meet(role);
      }
      return random.below(RANKS / 2) + (role === slow ? 0 : RANKS / 2);
    });
  };

  #meet(role: number): void {
    if (this.#known.has(role) || this.#known.size === MOST_ROLES) return;
    this.#known.add(role);
    this.#due.push(role);
  }
}
