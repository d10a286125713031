/** The types in which a model is written. docs/hardware/differential.md is their manual. */
import type { Backend } from '../../core/declare/backend.ts';
import type { AnyFaults } from '../../core/declare/binding-types.ts';
import type { StandIn } from '../../core/declare/stand-in.ts';
import type { Ref } from './step.ts';

type Calls<T> = {
  readonly [Name in keyof T as T[Name] extends (...args: never[]) => unknown ? Name : never]: (
    ...args: unknown[]
  ) => Ref;
};

/**
 * What an action writes its steps with. They run once it has returned, and a step that needs the
 * result of one that failed is left out.
 */
export interface Sequence<Api, Faults = AnyFaults<Api>, Controls = object> {
  /** Each adds that call. Its arguments are plain data, and may contain references. */
  readonly api: Calls<Api>;
  /** The same for `fail` and the backend's own controls. */
  readonly standIn: Calls<Omit<StandIn<Api, Faults, Controls>, 'api'>>;
  construct(name: keyof Api & string, ...args: unknown[]): Ref;
  method(on: Ref, name: string, ...args: unknown[]): Ref;
  /** Gives each side its own copy, such as a buffer for calls to fill. */
  value(name: string, value: unknown): Ref;
  /** Gives both sides the same object, which a report calls by that name: an import, say. */
  constant(name: string, value: unknown): Ref;
  /** A member of the stand-in that is no function, such as `devices`. It is not compared. */
  member(name: keyof Controls & string): Ref;
  /** Compares what the reference holds by then. */
  read(ref: Ref): void;
  /** Makes the steps that `write` adds in one tick. Otherwise the rig goes idle after each. */
  together(write: () => void): void;

  /** Mostly a live handle of the kind; now and then a released, forged or misplaced one. */
  handle(kind: string): Ref;
  /** The live handles of the kind, oldest first. */
  live(kind: string): Ref[];
  /** The results of the earlier steps of that name that succeeded, oldest first. */
  results(name: string): Ref[];
  /** What the reference holds on the fake, to guide a choice. */
  peek(ref: Ref): unknown;

  /** From an empty list there is nothing to pick, and the action adds no step. */
  pick<const T>(values: readonly T[]): T;
  /** Like `pick`, but it favours the last few. */
  recent<T>(values: readonly T[]): T;
  /** A whole number from 0 up to, and without, `limit`. */
  below(limit: number): number;
  chance(odds: number): boolean;
}

/** How a step ended on one side, with whatever differs by nature left out. */
export type StepOutcome =
  | { readonly status: 'returned' | 'threw'; readonly value: unknown }
  | { readonly status: 'pending'; readonly value?: undefined };

/** The first thing that the two sides did differently. */
export interface Difference {
  /** The step's name; `findings` for what the ledger recorded; `close` for the rig's end. */
  readonly name: string;
  readonly fake: StepOutcome;
  readonly real: StepOutcome;
  /** The names of the steps up to there. */
  readonly after: readonly string[];
}

export interface Model<Api, Faults = AnyFaults<Api>, Controls = object> {
  readonly backend: Backend<Api, Faults, Controls>;
  /** Opens each sequence. */
  setup?(this: void, sequence: Sequence<Api, Faults, Controls>): void;
  readonly actions: Readonly<
    Record<string, (sequence: Sequence<Api, Faults, Controls>) => unknown>
  >;
  /** How often each action is drawn, by its name. Default: 1. */
  readonly weights?: Readonly<Record<string, number>>;
  /** Ends each sequence, as by reading the buffers. */
  finish?(this: void, sequence: Sequence<Api, Faults, Controls>): void;
  /** By a step's name: the part of its result that must agree. Default: all of it. */
  readonly views?: Readonly<
    Record<string, (result: never, standIn: StandIn<Api, Faults, Controls>) => unknown>
  >;
  /** The part of an error that must agree. Default: its `name` and its `code`. */
  viewError?(this: void, error: unknown): unknown;
  /** Wait also for the calls that are declared `waits`, since each ends by a deadline of its own. */
  readonly awaitsAll?: boolean;
  /** Differences that are accepted, by their description. Each ends its sequence, and is counted. */
  readonly known?: Readonly<Record<string, (difference: Difference) => boolean>>;
}

type Loose = Record<string, (...args: unknown[]) => unknown>;
export type AnyModel = Model<Loose, object, Loose>;
export type AnySequence = Sequence<Loose, object, Loose>;
