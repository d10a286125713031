/**
 * Looks for state that a search's first run leaves behind, such as a module's cache. No later run
 * can then be the first, so whatever can only go wrong the first time has had one try.
 */
import type { AnyFunction } from '../../support/values.ts';
import type { Run } from '../run/run.ts';
import { currentRun } from '../shims/context.ts';

export const FRESH_STATE =
  "Load the code with rig.load to make its modules' state fresh for each run.";

export class FirstRun {
  #sign: string | undefined;

  /** What showed that the later runs did not start as the first did. */
  get difference(): string | undefined {
    return (
      this.#sign &&
      `${this.#sign}, so some state outlives a run and no later run was like the first. ${FRESH_STATE}`
    );
  }

  /** For the first run's calls. `await` and `then` both read a promise's `constructor`. */
  readonly watch = (promise: Promise<unknown>, op: string): void => {
    const first = currentRun();
    const noteUse = (): PromiseConstructor => {
      const run = currentRun();
      if (run && run !== first) {
        this.#sign ??= `a later run used the promise that ${op} returned in the first`;
      }
      return Promise;
    };
    const mark = (it: unknown): unknown => Object.setPrototypeOf(it, prototype);
    // On the promise itself, a `constructor` would make V8 slow down every promise in the process.
    const prototype = Object.create(Promise.prototype, {
      constructor: { get: noteUse },
      // oxlint-disable-next-line unicorn/no-thenable -- it is a promise's own
      then: {
        value(this: Promise<unknown>, ...handlers: AnyFunction[]): unknown {
          return mark(Promise.prototype.then.call(this, handlers[0], handlers[1]));
        },
      },
    }) as object;
    mark(promise);
  };

  /** Two runs with the same choices take the same steps, but a sync call is no step. */
  compare(first: Run, repeat: Run): void {
    const [before, after] = [callsOf(first), callsOf(repeat)];
    for (const op of new Set([...before, ...after])) {
      const [a, b] = [before, after].map((calls) => calls.filter((it) => it === op).length);
      if (a !== b)
        this.#sign ??= `calls of ${op} were ${a} in the first run and ${b} in its repeat`;
    }
  }
}

function callsOf({ rig }: Run): string[] {
  return rig.seams.flatMap(({ plan, records }) => records.map(({ op }) => `${plan.name}.${op}`));
}
