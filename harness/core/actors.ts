import type { Point } from './driver.ts';
import { messageOf, Misuse, UsageError } from './errors.ts';
import { siteOfError } from './site.ts';
import { checkFields, checkFunction } from './usage.ts';
import type { World } from './world.ts';

export type Actors = Readonly<Record<string, () => unknown>>;
export type Outcomes<A extends Actors> = {
  -readonly [Name in keyof A]: PromiseSettledResult<Awaited<ReturnType<A[Name]>>>;
};

type ErrorClass = abstract new (...args: never[]) => unknown;

export interface ConcurrentlyOptions {
  /** The classes of error with which an actor may reject. */
  readonly mayReject?: readonly ErrorClass[];
}

const ACTOR_LIMIT = 10_000;

/** Runs the actors of one rig, and knows which of them have not finished. */
export class Cast {
  readonly #world: World;
  #entries: { readonly name: string; finished: boolean }[] = [];
  /** Errors that the ledger has, so that it gets each only once. */
  #recorded: Set<unknown> | undefined;

  constructor(world: World) {
    this.#world = world;
  }

  /** The actors that have not settled. */
  get unfinished(): { readonly name: string }[] {
    return this.#entries.filter((it) => !it.finished);
  }

  /** Waits for every actor, then rejects with the first error that `mayReject` does not cover. */
  run(actors: Actors, options: ConcurrentlyOptions | undefined): Promise<Outcomes<Actors>> {
    return new Promise((resolve, reject) => {
      const mayReject = checkArguments(actors, options);
      const { driver, trace } = this.#world;
      const outcomes: Outcomes<Actors> = {};
      const errors: unknown[] = [];
      const names = Object.keys(actors);
      if (names.length > ACTOR_LIMIT) {
        throw new UsageError(
          `rig.concurrently was given ${names.length} actors, and the limit is ${ACTOR_LIMIT}.`,
        );
      }
      const finishes: number[] = [];

      const join = (): void => (errors.length > 0 ? reject(errors[0]) : resolve(outcomes));
      const starts = names.map((name, index): Point => {
        const entry = { name, finished: false };
        this.#entries.push(entry);
        const finish = (outcome: PromiseSettledResult<unknown>): void => {
          outcomes[name] = outcome;
          entry.finished = true;
          if (finishes.push(driver.position) < names.length) return;
          this.#entries = this.#entries.filter((it) => !it.finished);
          const joins = { firstStart: starts[0]!, finishes };
          driver.schedule({ kind: 'join', name: '', joins, run: join });
        };
        const failed = (reason: unknown): void => {
          if (!mayReject.some((allowed) => reason instanceof allowed)) {
            errors.push(reason);
            if (driver.explores && !(reason instanceof UsageError)) this.recordThrow(reason, name);
          }
          finish({ status: 'rejected', reason });
        };
        const run = (): void => {
          trace?.add({ actor: name }, 'starts');
          try {
            const result = Promise.resolve(this.#world.runAs(name, actors[name]!));
            result.then((value) => finish({ status: 'fulfilled', value }), failed);
          } catch (error) {
            failed(error);
          }
        };
        return { kind: 'start', name, leads: index === 0, run };
      });
      if (starts.length === 0) join();
      for (const start of starts) driver.schedule(start);
    });
  }

  /** Records an error that ended an actor, or with no `actor` the scenario or a callback. */
  recordThrow(error: unknown, actor?: string, kind = 'assertion'): void {
    const { ledger, driver } = this.#world;
    // A refused call is in the ledger under its own kind.
    if (error instanceof Misuse && ledger.findings.length > 0) return;
    if (this.#recorded?.has(error)) return;
    (this.#recorded ??= new Set()).add(error);
    const site = driver.detailed ? siteOfError(error) : undefined;
    const name = error instanceof Error && error.name !== 'Error' ? `${error.name}: ` : '';
    const evidence = site || actor ? [{ role: 'thrown', origin: { site, actor } }] : [];
    ledger.record(kind, `${name}${messageOf(error)}`, evidence, error);
  }
}

function checkArguments(actors: Actors, options?: ConcurrentlyOptions): readonly ErrorClass[] {
  checkFields('The first argument of rig.concurrently', actors);
  for (const name in actors) {
    if (typeof actors[name] !== 'function') checkFunction(`The actor "${name}"`, actors[name]);
  }
  if (options === undefined) return [];
  checkFields('The second argument of rig.concurrently', options, ['mayReject']);
  const { mayReject = [] } = options;
  if (!Array.isArray(mayReject) || mayReject.some((it) => typeof it !== 'function')) {
    throw new UsageError('mayReject must be an array of error classes.');
  }
  return mayReject as readonly ErrorClass[];
}
