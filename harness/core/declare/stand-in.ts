/** What a test holds of a backend, and the options of its levers. */
import type { OpArgs } from './binding-types.ts';

/** One call through the seam. It holds copies and names, so it keeps nothing alive. */
export interface CallRecord {
  readonly op: string;
  /** For a method, the name of its handle. */
  readonly on?: string;
  /** Handle objects appear as their names, plain data as a copy, other objects as `[Class]`. */
  readonly args: readonly unknown[];
  /** `refused` calls were stopped by the seam as misuse. */
  status: 'pending' | 'returned' | 'threw' | 'refused';
  /** The result, copied like the arguments, or the error's message. */
  result?: unknown;
  /** The fault that fired on this call. */
  fault?: string;
}

/** Which calls a fault or a hold is for. Counting starts when it is armed. */
export interface TriggerOptions<Args extends unknown[]> {
  /** Only calls whose arguments match are counted. */
  where?(...args: Args): boolean;
  /** The first call to be hit, from 1. Default: the next one. */
  readonly nth?: number;
}

export interface FailOptions<
  Args extends unknown[] = unknown[],
  Name extends string = string,
> extends TriggerOptions<Args> {
  /** Default: the operation's first fault. */
  readonly fault?: Name;
  /** How many calls in a row fail; all of them must happen. Default: 1. */
  readonly times?: number;
  /** Every call fails from then on. */
  readonly always?: boolean;
  /** Whether the call takes effect first. Default: as the fault is declared. */
  readonly when?: 'before' | 'after';
}

export interface HoldOptions<Args extends unknown[] = unknown[]> extends TriggerOptions<Args> {
  /** Stop the call `before` it takes effect (the default), or `after`, with its result withheld. */
  readonly when?: 'before' | 'after';
}

export interface Hold {
  /** Resolves once a call has stopped at the hold. */
  readonly reached: Promise<CallRecord>;
  /** Lets that call go on. If it has not arrived yet, it will not stop. */
  readonly resume: () => void;
}

type OpOf<Faults> = keyof Faults & string;
/** An operation that declares no fault has `failed`. */
type FaultOf<Faults, Op extends keyof Faults> = [keyof NonNullable<Faults[Op]>] extends [never]
  ? 'failed'
  : keyof NonNullable<Faults[Op]> & string;
type FaultEntry<Faults> = {
  [Op in OpOf<Faults>]-?: Op | `${Op}:${FaultOf<Faults, Op>}`;
}[OpOf<Faults>];
type EventEntry = `${string}:emits ${string}`;

export interface StandInBase<Api, Faults> {
  /** The only part that goes to the code under test. */
  readonly api: Api;
  /** Arms a fault, by default for the next call. The test fails if it never fires. */
  readonly fail: <Op extends OpOf<Faults>>(
    op: Op,
    options?: FailOptions<OpArgs<Api, Op>, FaultOf<Faults, Op>>,
  ) => void;
  /** Stops one async call, by default the next. The test fails if none arrives. */
  readonly hold: <Op extends OpOf<Faults>>(op: Op, options?: HoldOptions<OpArgs<Api, Op>>) => Hold;
  /** The calls made so far, in order, of one operation or of all. */
  readonly calls: (op?: OpOf<Faults>) => CallRecord[];
  /** Sets what the explorer may fail, as `op`, `op:fault` or `kind:emits event`. With no arguments, nothing. */
  readonly mayFail: (...entries: (FaultEntry<Faults> | EventEntry)[]) => void;
  /** For a backend whose handles declare `events`: makes the handle emit one now. */
  readonly emit: (handle: unknown, event: string, ...args: unknown[]) => void;
}

/** A backend within one rig: its `api`, the levers of the seam, and the backend's own controls. */
export type StandIn<Api, Faults, Controls = object> = StandInBase<Api, Faults> & Controls;
