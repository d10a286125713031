import type { Backend } from '../declare/backend.ts';
import type { LoadOptions } from '../declare/modules.ts';
import type { StandIn } from '../declare/stand-in.ts';
import type { FailureKind } from '../errors.ts';
import type { Mode } from '../settings.ts';
import type { ActorFunctions, ActorResults, ConcurrentlyOptions } from './actors.ts';
import type { Resource } from './resource.ts';
import type { Word } from './word.ts';

/** One test's, or one explored run's, world. */
export interface Rig extends AsyncDisposable {
  /** Where backends differ in mode: `hardware` if any that this rig uses is on its real side. */
  readonly mode: Mode;
  readonly ledger: {
    /** Accepts one finding of this kind, and fails the test if none occurs. */
    expect(kind: FailureKind): void;
  };

  /** This rig's stand-in for the backend: its fake, or in hardware mode its real side. */
  use<Api, Faults, Controls>(
    backend: Backend<Api, Faults, Controls>,
  ): Promise<StandIn<Api, Faults, Controls>>;
  /** This rig's stand-in for things of one kind that are created, used and destroyed. */
  resource(kind: string): Resource;
  /** A module's namespace, with module state that is fresh for this rig and shared by its loads. */
  // oxlint-disable-next-line typescript/no-explicit-any -- as for an `import()` of a variable
  load<Namespace = any>(specifier: string | URL, options?: LoadOptions): Promise<Namespace>;
  /** Waits for devices, which nobody else has until the rig closes. The first call sets how many. */
  devices(count?: number): Promise<readonly number[]>;
  /** This rig's shared int32 of that name. */
  word(name: string): Word;

  /**
   * Runs the actors, each starting at a scheduling point, and resolves to how each one ended.
   * A rejection that `mayReject` does not cover fails the run, and so does a forgotten `await`.
   */
  concurrently<A extends ActorFunctions>(
    actors: A,
    options?: ConcurrentlyOptions,
  ): Promise<ActorResults<A>>;
  /** A scheduling point: the explorer may run anything else first. */
  step(label?: string): Promise<void>;
  /** A recorded choice: the explorer tries each value. A plain test gets the first. */
  choose<const T>(label: string, values: readonly T[]): T;
  /**
   * The explorer injects no fault until `work` settles, and a lasting fault ends. It serves set-up,
   * and the check that the code works again after a failure.
   */
  withoutFaults<T>(work: () => T): Promise<Awaited<T>>;
  /** Resolves when nothing can run without the test's help. It does not wait for timers. */
  idle(): Promise<void>;

  /** Says that the test is done with the object. The explorer may then finalize it at any step. */
  drop(target: object): void;
  /** Collects garbage and waits for its finalizers, and in a search for those of dropped objects too. */
  collect(): Promise<void>;

  /** Skips the rest of the test in hardware mode. */
  fakeOnly(reason: string): void;
  /** Skips the rest of the test in fake mode. */
  hardwareOnly(reason: string): void;

  /** Registers a cleanup. They run last first, after the checks, whether or not those passed. */
  onClose(cleanup: () => unknown): void;
  /** Cleans everything up, then throws one `RigFailure` if a check failed. */
  close(): Promise<void>;
}
