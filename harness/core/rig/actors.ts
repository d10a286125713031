import { captureContext } from '../../support/async-context.ts';
import { siteOfError } from '../../support/call-site.ts';
import { isError, messageOf, UsageError } from '../../support/errors.ts';
import { checkFields, checkFunction } from '../../support/schema.ts';
import type { StrayEvent } from '../../support/stray-errors.ts';
import { listOf } from '../../support/text.ts';
import { Misuse } from '../errors.ts';
import type { Origin } from '../findings.ts';
import type { StepRequest } from '../seam/pacer.ts';
import type { RigState } from '../seam/rig-state.ts';
import { checkRejections, isCovered, type Rejection } from './may-reject.ts';

export type ActorFunctions = Readonly<Record<string, () => unknown>>;
export type ActorResults<A extends ActorFunctions> = {
  -readonly [Name in keyof A]: PromiseSettledResult<Awaited<ReturnType<A[Name]>>>;
};

export interface ConcurrentlyOptions {
  /**
   * The errors with which an actor may reject: classes, patterns for the message, and predicates.
   * Only its own class covers a failed assertion or a `UsageError`.
   */
  readonly mayReject?: readonly Rejection[];
}

/** The promise of `rig.concurrently`, which knows whether anything waits for it. */
class Join<T> extends Promise<T> {
  isAwaited = false;
}

// `await` calls no `then` on a native promise, but like `then` it reads this. The answer `Promise`
// keeps an `await` as many microtasks long as on any other promise.
Reflect.defineProperty(Join.prototype, 'constructor', {
  get(this: Join<unknown>) {
    this.isAwaited = true;
    return Promise;
  },
});

/** One call of `rig.concurrently`. */
interface Group {
  readonly origin: Origin;
  readonly mayReject: readonly Rejection[];
  readonly outcomes: ActorResults<ActorFunctions>;
  readonly errors: unknown[];
  /** The positions at which its actors finished. */
  readonly finishes: number[];
  readonly settle: () => void;
  starts: readonly StepRequest[];
  join: Join<unknown> | undefined;
  isReported: boolean;
}

interface Actor {
  readonly name: string;
  readonly group: Group;
  finished: boolean;
}

const NO_REJECTIONS: readonly Rejection[] = [];
const ACTOR_LIMIT = 10_000;

/** Runs the actors of one rig, and knows which of them have not finished. */
export class Actors {
  /** The running threads that the code started by itself. The report of a hang names them too. */
  threads: Set<{ readonly name: string | undefined }> | undefined;
  readonly #state: RigState;
  #entries: Actor[] = [];
  /** Errors that the ledger has, so that it gets each only once. */
  #recorded: Set<unknown> | undefined;

  readonly #onJoin: () => void;

  constructor(state: RigState, onJoin: () => void) {
    this.#state = state;
    this.#onJoin = onJoin;
  }

  /** The actors that have not settled. */
  get unfinished(): { readonly name: string }[] {
    return this.#entries.filter((it) => !it.finished);
  }

  /** Waits for every actor, then rejects with the first error that `mayReject` does not cover. */
  run(
    actors: ActorFunctions,
    options: ConcurrentlyOptions | undefined,
  ): Promise<ActorResults<ActorFunctions>> {
    const origin = this.#state.origin();
    let made: Group | undefined;
    const join = new Join<ActorResults<ActorFunctions>>((resolve, reject) => {
      const mayReject = checkArguments(actors, options);
      const names = Object.keys(actors);
      if (names.length > ACTOR_LIMIT) {
        throw new UsageError(
          `rig.concurrently was given ${names.length} actors, and the limit is ${ACTOR_LIMIT}.`,
        );
      }
      const outcomes: ActorResults<ActorFunctions> = {};
      const errors: unknown[] = [];
      const group: Group = (made = {
        origin,
        mayReject,
        outcomes,
        errors,
        finishes: [],
        settle: () => (errors.length > 0 ? reject(errors[0]) : resolve(outcomes)),
        starts: [],
        join: undefined,
        isReported: false,
      });
      group.starts = names.map((name, index) =>
        this.#add({ name, group, finished: false }, actors, index === 0),
      );
      if (names.length === 0) group.settle();
      for (const start of group.starts) this.#state.pacer.schedule(start);
    });
    if (made) made.join = join;
    return join;
  }

  #add(actor: Actor, actors: ActorFunctions, leads: boolean): StepRequest {
    const context = captureContext();
    const run = (): void => context.runInAsyncScope(() => this.#start(actor, actors));
    this.#entries.push(actor);
    return { kind: 'start', name: actor.name, leads, run };
  }

  #start(actor: Actor, actors: ActorFunctions): void {
    const { name } = actor;
    this.#state.trace?.add({ actor: name }, 'starts');
    try {
      Promise.resolve(this.#state.runAs(name, actors[name]!)).then(
        (value) => this.#finish(actor, { status: 'fulfilled', value }),
        (reason: unknown) => this.#fail(actor, reason),
      );
    } catch (error) {
      this.#fail(actor, error);
    }
  }

  #fail(actor: Actor, reason: unknown): void {
    const { name, group } = actor;
    if (!isCovered(reason, group.mayReject)) {
      group.errors.push(reason);
      const isVerdict = this.#state.pacer.explores && !(reason instanceof UsageError);
      if (isVerdict) this.recordThrow(reason, name);
    }
    this.#finish(actor, { status: 'rejected', reason });
  }

  #finish(actor: Actor, outcome: PromiseSettledResult<unknown>): void {
    const { pacer } = this.#state;
    const { outcomes, finishes, starts, settle } = actor.group;
    outcomes[actor.name] = outcome;
    actor.finished = true;
    if (finishes.push(pacer.position) < starts.length) return;
    this.#entries = this.#entries.filter((it) => !it.finished);
    if (!this.#state.closed) this.#onJoin();
    const joins = { firstStart: starts[0]!, finishes };
    pacer.schedule({ kind: 'join', name: '', joins, run: settle });
  }

  /**
   * Records the actors that are still running. Those that something waits for may have been left
   * behind on purpose, as by a race with a timeout, so they count only with `evenAwaited`.
   */
  recordUnfinished(evenAwaited: boolean): void {
    if (this.#entries.length === 0) return;
    const { ledger, pacer } = this.#state;
    // A scenario that threw had no chance to wait.
    if (ledger.findings.some((finding) => finding.kind === 'assertion')) return;
    const running = this.#entries.filter((it) => !it.finished);
    for (const group of new Set(running.map((it) => it.group))) {
      const { isAwaited } = group.join!;
      if (group.isReported || (isAwaited && !evenAwaited)) continue;
      group.isReported = true;
      const names = running.filter((it) => it.group === group).map((it) => it.name);
      const who = names.length > 1 ? `actors ${listOf(names)} were` : `actor ${names[0]} was`;
      const message =
        `${pacer.explores ? 'the scenario returned' : 'the test ended'} while ${who} running` +
        (isAwaited ? '' : '\nAwait rig.concurrently.');
      ledger.record('unfinished-actor', message, [{ role: 'started', origin: group.origin }]);
    }
  }

  /** Records an error that ended an actor, or with no `actor` the scenario or a callback. */
  recordThrow(error: unknown, actor?: string, kind = 'assertion'): void {
    const { ledger, pacer } = this.#state;
    // A refused call is in the ledger under its own kind.
    const isRefusal = error instanceof Misuse && !ledger.isAllowedRefusal(error);
    if (isRefusal && ledger.findings.length > 0) return;
    if (this.#recorded?.has(error)) return;
    (this.#recorded ??= new Set()).add(error);
    const site = pacer.detailed ? siteOfError(error) : undefined;
    const name = isError(error) && error.name !== 'Error' ? `${error.name}: ` : '';
    const evidence = site || actor ? [{ role: 'thrown', origin: { site, actor } }] : [];
    ledger.record(kind, `${name}${messageOf(error)}`, evidence, error);
  }
}

function checkArguments(
  actors: ActorFunctions,
  options?: ConcurrentlyOptions,
): readonly Rejection[] {
  checkFields('The first argument of rig.concurrently', actors);
  for (const name in actors) {
    if (typeof actors[name] !== 'function') checkFunction(`The actor "${name}"`, actors[name]);
  }
  if (options === undefined) return NO_REJECTIONS;
  checkFields('The second argument of rig.concurrently', options, ['mayReject']);
  return checkRejections(options.mayReject ?? []);
}

/** The kind of finding for an error that nobody handled. */
export function kindOfStray(event: StrayEvent): string {
  return event === 'unhandledRejection' ? 'unhandled-rejection' : 'assertion';
}
