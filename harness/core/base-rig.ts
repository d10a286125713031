import { inspect } from 'node:util';
import { type Actors, Cast, type ConcurrentlyOptions, type Outcomes } from './actors.ts';
import { type Backend, type Plan, planOf } from './backend.ts';
import { messageOf, UsageError } from './errors.ts';
import type { FailureKind } from './findings.ts';
import { isObject } from './handles.ts';
import { type Resource, resourcePlan } from './resource.ts';
import type { Rig } from './rig.ts';
import type { Seam } from './seam.ts';
import type { Mode } from './settings.ts';
import { siteOfError } from './site.ts';
import { openSeam, openStubs, type StandIn, standInFor } from './stand-in.ts';
import { checkFunction, checkInteger } from './usage.ts';
import { SharedWord, type Word } from './word.ts';
import type { World } from './world.ts';

/** What plain tests and explored runs have in common. They differ in how they end. */
export abstract class BaseRig implements Rig {
  readonly world: World;
  readonly cast: Cast;
  readonly seams: Seam[] = [];
  #standIns: Map<Plan, unknown> | undefined;
  readonly #cleanups: (() => unknown)[] = [];
  #words: Map<string, Word> | undefined;

  constructor(world: World) {
    this.world = world;
    this.cast = new Cast(world);
  }

  get mode(): Mode {
    const { mode, backendModes } = this.world.settings;
    const sides = this.seams.filter((seam) => seam.parts !== undefined);
    if (backendModes === undefined || sides.length === 0) return mode;
    return sides.some((seam) => seam.port.mode === 'hardware') ? 'hardware' : 'fake';
  }

  get ledger(): Rig['ledger'] {
    return { expect: (kind: FailureKind) => this.world.ledger.excuse(kind, this.world.origin()) };
  }

  async use<Api, Faults, Controls>(
    backend: Backend<Api, Faults, Controls>,
  ): Promise<StandIn<Api, Faults, Controls>> {
    return this.#standIn(planOf(backend), openSeam) as StandIn<Api, Faults, Controls>;
  }

  resource(kind: string): Resource {
    return this.#standIn(resourcePlan(kind), openStubs) as Resource;
  }

  async devices(count?: number): Promise<readonly number[]> {
    checkInteger('The argument of rig.devices', count, 1);
    return this.world.station.devices(count);
  }

  #standIn(plan: Plan, open: (world: World, plan: Plan) => Seam | Promise<Seam>): unknown {
    if (this.world.closed) throw new UsageError('This rig has closed.');
    let standIn = (this.#standIns ??= new Map<Plan, unknown>()).get(plan);
    if (standIn === undefined) {
      const seam = open(this.world, plan);
      standIn = seam instanceof Promise ? seam.then((it) => this.#adopt(it)) : this.#adopt(seam);
      this.#standIns.set(plan, standIn);
    }
    return standIn;
  }

  #adopt(seam: Seam): unknown {
    if (this.world.closed) return Promise.resolve(seam.port.close()).then(() => standInFor(seam));
    this.seams.push(seam);
    if (seam.parts) this.#cleanups.push(() => seam.port.close());
    for (const kind in seam.plan.kinds) {
      if (!seam.plan.kinds[kind]!.cleanup || !seam.parts) continue;
      this.#cleanups.push(() => this.#releaseLeaks(seam));
      break;
    }
    return standInFor(seam);
  }

  word(name: string): Word {
    this.#words ??= new Map();
    let word = this.#words.get(name);
    if (word === undefined) {
      if (typeof name !== 'string') throw new UsageError('rig.word needs a name, as a string.');
      this.#words.set(name, (word = new SharedWord(this.world, name)));
    }
    return word;
  }

  concurrently<A extends Actors>(actors: A, options?: ConcurrentlyOptions): Promise<Outcomes<A>> {
    return this.cast.run(actors, options) as Promise<Outcomes<A>>;
  }

  step(label = 'step'): Promise<void> {
    const { driver, trace } = this.world;
    const name = typeof label === 'string' ? label : inspect(label);
    const { promise, resolve } = pending();
    driver.schedule({ kind: 'step', name, run: trace ? this.#traced(name, resolve) : resolve });
    return promise;
  }

  #traced(name: string, resolve: () => void): () => void {
    const origin = this.world.origin(this.world.driver.explores);
    return () => {
      this.world.trace!.add(origin, name);
      resolve();
    };
  }

  choose<const T>(label: string, values: readonly T[]): T {
    if (!Array.isArray(values) || values.length === 0) {
      throw new UsageError(`rig.choose(${inspect(label)}) needs an array of at least one value.`);
    }
    const value = values[this.world.driver.choose(label, values.length)] as T;
    const { trace } = this.world;
    trace?.add(this.world.origin(), `${label} = ${inspect(value, { depth: 0, compact: true })}`);
    return value;
  }

  idle(): Promise<void> {
    return this.world.driver.idle();
  }

  drop(target: object): void {
    if (!isObject(target))
      throw new UsageError(`rig.drop needs an object, not ${inspect(target)}.`);
    this.world.driver.drop(target);
  }

  collect(): Promise<void> {
    return this.world.driver.collect();
  }

  fakeOnly(reason: string): void {
    if (this.mode !== 'fake') this.world.skip(`fake only: ${reason}`);
  }

  hardwareOnly(reason: string): void {
    if (this.mode !== 'hardware') this.world.skip(`hardware only: ${reason}`);
  }

  onClose(cleanup: () => unknown): void {
    checkFunction('The argument of rig.onClose', cleanup);
    if (this.world.closed) throw new UsageError('This rig has closed.');
    this.#cleanups.push(cleanup);
  }

  abstract close(): Promise<void>;

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  recordLeaks(): void {
    for (const seam of this.seams) seam.lifetimes.recordLeaks();
  }

  /** Runs every cleanup and records their errors. It is sync for as long as they are. */
  cleanUp(): void | Promise<void> {
    this.world.end();
    for (let cleanup; (cleanup = this.#cleanups.pop());) {
      try {
        const result = cleanup();
        if (!(result instanceof Promise)) continue;
        return result
          .catch((error: unknown) => this.#cleanupFailed(error))
          .then(() => this.cleanUp());
      } catch (error) {
        this.#cleanupFailed(error);
      }
    }
  }

  async #releaseLeaks({ table, plan, parts, port }: Seam): Promise<void> {
    for (const handle of [...table.unreleased].toReversed()) {
      const value = handle.recall?.();
      // A call that never came back may still be using it.
      if (value === undefined || handle.state !== 'live' || handle.users.length > 0) continue;
      try {
        const cleanup = (): unknown =>
          plan.kinds[handle.kind]!.cleanup!(parts!.api, value as never);
        await port.run(`cleaning up ${handle.name}`, () => port.within(cleanup));
      } catch (error) {
        this.#cleanupFailed(error);
      }
    }
  }

  #cleanupFailed(error: unknown): void {
    const evidence = [{ role: 'thrown', origin: { site: siteOfError(error) } }];
    this.world.ledger.record('cleanup', messageOf(error), evidence, error);
  }
}

function pending(): { promise: Promise<void>; resolve: () => void } {
  let resolve!: () => void;
  const promise = new Promise<void>((given) => (resolve = given));
  return { promise, resolve };
}
