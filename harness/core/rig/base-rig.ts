import { inspect } from 'node:util';
import { noteBackend, refuseSlip } from '../../settings/mode-matches.ts';
import { siteOfError } from '../../support/call-site.ts';
import { messageOf, UsageError } from '../../support/errors.ts';
import { checkFunction, checkInteger } from '../../support/schema.ts';
import { isObject, isThenable, ownPromise } from '../../support/values.ts';
import { type Backend, type BackendPlan, planOf } from '../declare/backend.ts';
import type { ReviewMoment } from '../declare/declaration.ts';
import type { LoadOptions } from '../declare/modules.ts';
import type { StandIn } from '../declare/stand-in.ts';
import type { FailureKind } from '../errors.ts';
import { recordLeaks } from '../ledger/leaks.ts';
import { PAUSES } from '../seam/faults.ts';
import { openSeam, openStubs, standInFor } from '../seam/open.ts';
import type { RigState } from '../seam/rig-state.ts';
import type { Seam } from '../seam/seam.ts';
import type { Mode } from '../settings.ts';
import {
  type ActorFunctions,
  type ActorResults,
  Actors,
  type ConcurrentlyOptions,
} from './actors.ts';
import { type Resource, resourcePlan } from './resource.ts';
import type { Rig } from './rig.ts';
import { SharedWord, type Word } from './word.ts';

/** What plain tests and explored runs have in common. They differ in how they end. */
export abstract class BaseRig implements Rig {
  readonly state: RigState;
  readonly actors: Actors;
  readonly seams: Seam[] = [];
  #standIns: Map<BackendPlan, unknown> | undefined;
  readonly #cleanups: (() => unknown)[];
  #words: Map<string, Word> | undefined;

  constructor(state: RigState) {
    this.state = state;
    this.#cleanups = state.cleanups;
    this.actors = new Actors(state, () => this.review('joined'));
  }

  get mode(): Mode {
    const { mode, backendModes } = this.state.settings;
    const sides = this.seams.filter((seam) => seam.parts !== undefined);
    if (backendModes === undefined || sides.length === 0) return mode;
    return sides.some((seam) => seam.side.mode === 'hardware') ? 'hardware' : 'fake';
  }

  get ledger(): Rig['ledger'] {
    this.state.checkCaller('rig.ledger');
    return { expect: (kind: FailureKind) => this.state.ledger.expect(kind, this.state.origin()) };
  }

  async use<Api, Faults, Controls>(
    backend: Backend<Api, Faults, Controls>,
  ): Promise<StandIn<Api, Faults, Controls>> {
    this.state.checkCaller('rig.use');
    const plan = planOf(backend);
    noteBackend(plan.name);
    refuseSlip(this.state.settings, plan.name);
    return this.#standIn(plan, openSeam) as StandIn<Api, Faults, Controls>;
  }

  resource(kind: string): Resource {
    this.state.checkCaller('rig.resource');
    return this.#standIn(resourcePlan(kind), openStubs) as Resource;
  }

  async load<Namespace>(specifier: string | URL, options?: LoadOptions): Promise<Namespace> {
    this.state.checkCaller('rig.load');
    if (this.state.closed) throw new UsageError('This rig has closed.');
    return this.state.modules.load(specifier, options) as Promise<Namespace>;
  }

  async devices(count?: number): Promise<readonly number[]> {
    checkInteger('The argument of rig.devices', count, 1);
    return this.state.machine.devices(count);
  }

  #standIn(
    plan: BackendPlan,
    open: (state: RigState, plan: BackendPlan) => Seam | Promise<Seam>,
  ): unknown {
    if (this.state.closed) throw new UsageError('This rig has closed.');
    let standIn = (this.#standIns ??= new Map<BackendPlan, unknown>()).get(plan);
    if (standIn === undefined) {
      const seam = open(this.state, plan);
      standIn = seam instanceof Promise ? seam.then((it) => this.#adopt(it)) : this.#adopt(seam);
      this.#standIns.set(plan, standIn);
    }
    return standIn;
  }

  #adopt(seam: Seam): unknown {
    if (this.state.closed) return Promise.resolve(seam.side.close()).then(() => standInFor(seam));
    this.seams.push(seam);
    if (seam.parts) this.#cleanups.push(() => seam.side.close());
    if (seam.parts && seam.plan.hasCleanups) this.#cleanups.push(() => this.#releaseLeaks(seam));
    return standInFor(seam);
  }

  word(name: string): Word {
    this.#words ??= new Map();
    let word = this.#words.get(name);
    if (word === undefined) {
      if (typeof name !== 'string') throw new UsageError('rig.word needs a name, as a string.');
      this.#words.set(name, (word = new SharedWord(this.state, name)));
    }
    return word;
  }

  concurrently<A extends ActorFunctions>(
    actors: A,
    options?: ConcurrentlyOptions,
  ): Promise<ActorResults<A>> {
    this.state.checkCaller('rig.concurrently');
    return this.actors.run(actors, options) as Promise<ActorResults<A>>;
  }

  step(label = 'step'): Promise<void> {
    this.state.checkCaller('rig.step');
    const { pacer, trace } = this.state;
    const name = typeof label === 'string' ? label : inspect(label);
    const { promise, resolve } = pending();
    pacer.schedule({ kind: 'step', name, run: trace ? this.#traced(name, resolve) : resolve });
    return promise;
  }

  #traced(name: string, resolve: () => void): () => void {
    const origin = this.state.origin(this.state.pacer.explores);
    return () => {
      this.state.trace!.add(origin, name);
      resolve();
    };
  }

  choose<const T>(label: string, values: readonly T[]): T {
    this.state.checkCaller('rig.choose');
    if (!Array.isArray(values) || values.length === 0) {
      throw new UsageError(`rig.choose(${inspect(label)}) needs an array of at least one value.`);
    }
    const value = values[this.state.pacer.decider?.choose(label, values.length) ?? 0] as T;
    const { trace } = this.state;
    trace?.add(this.state.origin(), `${label} = ${inspect(value, { depth: 0, compact: true })}`);
    return value;
  }

  async withoutFaults<T>(work: () => T): Promise<Awaited<T>> {
    this.state.checkCaller('rig.withoutFaults');
    checkFunction('The argument of rig.withoutFaults', work);
    this.pauseFaults(1);
    try {
      const result = work();
      return (isThenable(result) ? await result : result) as Awaited<T>;
    } finally {
      this.pauseFaults(-1);
    }
  }

  pauseFaults(change: 1 | -1): void {
    if (change > 0) this.endOutages();
    this.state.faultPauses += change;
    this.state.pacer.accesses?.touch({ scope: PAUSES, part: undefined, write: true });
  }

  endOutages(): void {
    for (const seam of this.seams) seam.faults.endOutages();
  }

  idle(): Promise<void> {
    this.state.checkCaller('rig.idle');
    return this.state.pacer.idle();
  }

  drop(target: object): void {
    this.state.checkCaller('rig.drop');
    if (!isObject(target))
      throw new UsageError(`rig.drop needs an object, not ${inspect(target)}.`);
    this.state.drops?.drop(target);
    this.state.pacer.drop?.(target);
  }

  collect(): Promise<void> {
    this.state.checkCaller('rig.collect');
    const collection = this.state.pacer.collect();
    this.state.drops?.collect(collection);
    return collection;
  }

  fakeOnly(reason: string): void {
    if (this.mode !== 'fake') this.state.skip(`fake only: ${reason}`);
  }

  hardwareOnly(reason: string): void {
    if (this.mode !== 'hardware') this.state.skip(`hardware only: ${reason}`);
  }

  onClose(cleanup: () => unknown): void {
    checkFunction('The argument of rig.onClose', cleanup);
    if (this.state.closed) throw new UsageError('This rig has closed.');
    this.#cleanups.push(cleanup);
  }

  abstract close(): Promise<void>;

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  review(moment: ReviewMoment): void {
    const { strict } = this.state.rules;
    // Actors that outlive the scenario can still finish, but they meet no faults.
    if (moment === 'returned') this.actors.recordUnfinished(false);
    if (moment === 'ended') this.actors.recordUnfinished(strict);
    for (const seam of this.seams) seam.review(moment);
  }

  recordLeaks(): void {
    this.review('ended');
    const { ledger, rules } = this.state;
    for (const seam of this.seams) recordLeaks(seam.table, ledger, rules.strict);
  }

  /** Runs every cleanup and records their errors. It is sync for as long as they are. */
  cleanUp(): void | Promise<void> {
    this.state.end();
    for (let cleanup; (cleanup = this.#cleanups.pop());) {
      try {
        const result = ownPromise(cleanup());
        if (!(result instanceof Promise)) continue;
        return result
          .catch((error: unknown) => this.#cleanupFailed(error))
          .then(() => this.cleanUp());
      } catch (error) {
        this.#cleanupFailed(error);
      }
    }
  }

  async #releaseLeaks({ table, plan, parts, side }: Seam): Promise<void> {
    for (const handle of [...table.unreleased].toReversed()) {
      const value = handle.recall?.();
      // A call that never came back may still be using it.
      if (value === undefined || handle.state !== 'live' || handle.users.length > 0) continue;
      try {
        const cleanup = (): unknown =>
          plan.kinds[handle.kind]!.cleanup!(parts!.api, value as never);
        await side.run(`cleaning up ${handle.name}`, () => side.within(cleanup));
      } catch (error) {
        this.#cleanupFailed(error);
      }
    }
  }

  #cleanupFailed(error: unknown): void {
    const evidence = [{ role: 'thrown', origin: { site: siteOfError(error) } }];
    this.state.ledger.record('cleanup', messageOf(error), evidence, error);
  }
}

function pending(): { promise: Promise<void>; resolve: () => void } {
  let resolve!: () => void;
  const promise = new Promise<void>((given) => (resolve = given));
  return { promise, resolve };
}
