/**
 * A real finalizer would fire in some later run, and a real `WeakRef` would be cleared at a moment
 * that no token records. So a run only notes its registrations, and keeps alive whatever it refers
 * to weakly. `rig.drop` and `rig.collect` turn the callbacks into steps.
 */
import {
  collectNow,
  finalizeNow,
  RealWeakRef,
  realDeref,
  realRegister,
} from '../../support/garbage.ts';
import { pauseOptimizer } from '../../support/optimizer.ts';
import { isObject } from '../../support/values.ts';

export type Registry = FinalizationRegistry<unknown>;

/** The callbacks of the registries that were made while the shim was installed. */
export const callbacks = new WeakMap<Registry, (held: unknown) => void>();

/** Like a real one, it keeps neither its target nor its registry alive. */
export class Registration {
  readonly #registry: WeakRef<Registry>;
  /** Set while its callback is waiting for the scheduler. */
  withdraw: (() => void) | undefined;
  /** By the registry, since only that may keep the held value alive. */
  #held: WeakMap<Registry, unknown> | undefined;

  constructor(registry: Registry, held: unknown) {
    this.#registry = new RealWeakRef(registry);
    this.#held = new WeakMap([[registry, held]]);
  }

  /** Unless it has been finalized or unregistered, or the registry has been collected. */
  get registry(): Registry | undefined {
    return this.#held && (realDeref.call(this.#registry) as Registry | undefined);
  }

  get isActive(): boolean {
    return this.#held !== undefined;
  }

  end(): void {
    this.#held = undefined;
  }

  /** An older registry hides its callback, which only a real collection can then reach. */
  finalize(registry: Registry): void | Promise<void> {
    const held = this.#held!.get(registry);
    this.end();
    const callback = callbacks.get(registry);
    if (callback === undefined)
      return finalizeNow(() => void realRegister.call(registry, {}, held));
    callback(held);
  }
}

/** An object that the run has made a `WeakRef` to, or has registered. */
interface Watched {
  readonly reference: WeakRef<object>;
  readonly registrations: Registration[];
  hasWeakRef: boolean;
}

export class Finalizers {
  readonly dropped = new WeakSet<object>();
  readonly #byTarget = new WeakMap<object, Watched>();
  readonly #byToken = new WeakMap<object, Registration[]>();
  /** In the order first seen, which makes that of the finalizers the same in every replay. */
  readonly #watched = new Set<Watched>();
  /** Out of the collector's reach, except during a `sweep`. */
  readonly #kept = new Set<object>();
  readonly #onChange: () => void;

  /** The callback hears of each `drop` and `unregister`. */
  constructor(onChange: () => void) {
    this.#onChange = onChange;
  }

  noteWeakRef(target: object): void {
    this.#watch(target).hasWeakRef = true;
  }

  #watch(target: object): Watched {
    let watched = this.#byTarget.get(target);
    if (watched === undefined) {
      watched = { reference: new RealWeakRef(target), registrations: [], hasWeakRef: false };
      this.#byTarget.set(target, watched);
      this.#watched.add(watched);
      this.#kept.add(target);
    }
    return watched;
  }

  register(registry: Registry, target: object, held: unknown, token: unknown): void {
    const registration = new Registration(registry, held);
    this.#watch(target).registrations.push(registration);
    this.#watch(registry);
    if (isObject(token))
      this.#byToken.set(token, [...(this.#byToken.get(token) ?? []), registration]);
  }

  unregister(registry: Registry, token: object): boolean {
    this.#onChange();
    const found = (this.#byToken.get(token) ?? []).filter((it) => it.registry === registry);
    for (const registration of found) {
      registration.end();
      registration.withdraw?.();
    }
    return found.length > 0;
  }

  drop(target: object): Registration[] {
    this.#onChange();
    if (this.dropped.has(target)) return [];
    this.dropped.add(target);
    const watched = this.#byTarget.get(target);
    if (watched === undefined) return [];
    this.#watched.delete(watched);
    return watched.registrations.filter((it) => it.registry);
  }

  /** Whether a collection could change anything that the run can see. It reads no reference. */
  get isWorthSweeping(): boolean {
    return [...this.#watched].some(
      ({ hasWeakRef, registrations }) => hasWeakRef || registrations.some((it) => it.isActive),
    );
  }

  /**
   * Collects what is unreachable, and returns its registrations. Call it first thing in a task,
   * since V8 keeps the target of a `WeakRef` that was made or read in the current one.
   */
  sweep(): Registration[] {
    pauseOptimizer();
    this.#kept.clear();
    collectNow();
    const due: Registration[] = [];
    for (const watched of this.#watched) {
      const target = realDeref.call(watched.reference) as object | undefined;
      if (target) {
        this.#kept.add(target);
      } else {
        this.#watched.delete(watched);
        due.push(...watched.registrations.filter((it) => it.registry));
      }
    }
    return due;
  }
}
