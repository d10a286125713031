/** The types in which a backend is declared. docs/backends/own-backend.md is their manual. */
import type { FailureKind, Leaves } from '../errors.ts';
import type { Evidence } from '../findings.ts';
import type { Mode } from '../settings.ts';
import type { FunctionOf, OpArgs, ResultOf, SyncRule } from './binding-types.ts';
import type { Side, SideContext } from './side.ts';

/** An argument's position, the receiver, or a function that finds handles in the arguments. */
export type Selector<Args extends unknown[]> = number | 'this' | ((...args: Args) => unknown);

/** Where a call's handles are. Keyed by kind, it also refuses a handle of another kind. */
export type HandleSelectors<Args extends unknown[]> =
  | Selector<Args>
  | readonly Selector<Args>[]
  | Readonly<Record<string, Selector<Args> | readonly Selector<Args>[]>>;

/** What a declaration's hooks know about the call in hand. */
export interface CallContext<Args extends unknown[], Controls, State, Internals = unknown> {
  readonly args: Args;
  /** The receiver, when the operation is a method. */
  readonly self: unknown;
  /** This stand-in's own copy of the declaration's `state`. */
  readonly state: State;
  /** The controls of the side in use. */
  readonly controls: Controls;
  /** The `internals` of the side in use, which tests do not see. */
  readonly internals: Internals;
  /** A handle's name in reports, such as `ctx#1`. Integer handles need their kind. */
  nameOf(handle: unknown, kind?: string): string;
  /** Whether the handle is open: it has been neither released, nor has it ended by itself. */
  isLive(handle: unknown, kind?: string): boolean;
  /** Says that the handle has ended by itself, so that it needs no release. */
  end(handle: unknown, kind?: string): void;
  /** If a fake worker or a forked child made the call: runs `listener` once that has stopped. */
  onCallerExit(listener: () => void): void;
  /** This call as a line of a later finding, under a role such as `posted`. */
  evidence(role: string): Evidence;
}

/** A guard's objection to a call. It is recorded whether or not the call goes on. */
export interface Objection {
  readonly kind: FailureKind;
  readonly message: string;
  /** Let the call through, where the real library allows it. By default it is refused. */
  readonly forward?: boolean;
  /** Earlier calls that had a part in it, from `call.evidence`. */
  readonly evidence?: readonly Evidence[];
  /** The name of the handle that it is about, for `allow`. Default: those of the call. */
  readonly handle?: string;
}

/**
 * When a backend's `review` is asked: as the actors of a `rig.concurrently` have all ended, as a
 * search's scenario returns, and at the end, once all that was pending has finished.
 */
export type ReviewMoment = 'joined' | 'returned' | 'ended';

/** Something that a handle tells its listeners, with no call. */
export interface EventDeclaration {
  /** It always comes, some time after the opening. Otherwise it is a fault, which a search may inject. */
  readonly always?: boolean;
  /** The handle has then ended by itself, whoever emitted the event. */
  readonly ends?: boolean;
  /** What the listeners get. Default: nothing, or an `InjectedFault` for `error`. */
  args?(): unknown[];
  /** Delivers it, for a handle that has no `emit`, `dispatchEvent` or `on<name>`. */
  // oxlint-disable-next-line typescript/no-explicit-any -- a kind's name says nothing of its types
  fire?(event: { readonly handle: any; readonly args: any[]; readonly openedWith: any[] }): void;
}

export interface HandleDeclaration<Api> {
  /** The kind that must outlive this one. The opening call names the parent among its `uses`. */
  readonly parent?: string;
  /** Releasing the parent releases this handle too, so it is no `parent-before-child`. */
  readonly closesWithParent?: boolean;
  /** Garbage collection frees it, so it is no leak. One that is `wasteful` is a leak under `strict`. */
  readonly collected?: boolean | 'wasteful';
  /** What it may emit, by name. */
  readonly events?: Readonly<Record<string, EventDeclaration>>;
  /** What a stub returns for this kind. Default: `object`. */
  readonly stub?: 'object' | 'integer';
  /** Releases a leaked handle when the rig closes, children first. */
  cleanup?(api: Api, handle: never): unknown;
}

export interface FaultDeclaration<
  Args extends unknown[],
  Result,
  Controls,
  State,
  Internals = unknown,
> {
  /** What the call throws. Default: an `InjectedFault`. */
  error?(...args: Args): unknown;
  /** What the call returns instead of throwing, for bindings that use status codes. */
  returns?(...args: Args): Result;
  /** The call never settles. Async operations only. */
  readonly hangs?: boolean;
  /** The call goes through as usual; only `effect` shows that the fault fired. */
  readonly silent?: boolean;
  /** Changes the backend as the fault fires: before the call, or after it with `when: 'after'`. */
  effect?(call: CallContext<Args, Controls, State, Internals>): void;
  /** Whether the fault makes sense for this call. One that does not is passed over. */
  applies?(call: CallContext<Args, Controls, State, Internals>): boolean;
  /** Whether the call takes effect first. Default: `after` for a release, otherwise `before`. */
  readonly when?: 'before' | 'after';
  /** For a release, another way to say `when`: `live` is before, `released` is after. */
  readonly leaves?: Leaves;
  /** Explore it without being named. Default: yes, unless it hangs or leaves a handle live. */
  readonly explored?: boolean;
  /** The real side cannot produce it, so a test that arms it is skipped on hardware. */
  readonly fakeOnly?: boolean;
  /** Another fault, as `op:fault`, that this one is at another moment. `keepGoing` takes them for one. */
  readonly sameAs?: string;
}

export interface OpDeclaration<
  Args extends unknown[],
  Result,
  Faults,
  Controls,
  State,
  Internals = unknown,
> {
  /** The call returns its result, not a promise. A constructor is always sync. */
  readonly sync?: boolean;
  /** The call ends in an error-first callback: its last function, or the argument at this position. */
  readonly callback?: boolean | number;
  /**
   * What waits for its turn in a search: the whole `call`, which is the default; only the `answer`
   * of a call that takes effect as it is made; or `none` of it, where the side's events time it.
   * A `split` call begins as it is made, and returns the function that ends it at its turn.
   */
  readonly pacing?: 'call' | 'answer' | 'none' | 'split';
  /** The kind of handle that the call returns; `from` finds it if it is not the result itself. */
  readonly opens?:
    | string
    | { readonly kind: string; from(result: Result, ...args: Args): unknown }
    | { readonly kind: string; readonly from: 'this' };
  /** Handles that must be live, and are in use until the call settles. */
  readonly uses?: HandleSelectors<Args>;
  /** Handles that the call releases. */
  readonly closes?: HandleSelectors<Args>;
  /** Handles, besides its parent, that must outlive the one opened here. */
  dependsOn?(call: CallContext<Args, Controls, State, Internals>): readonly unknown[];
  /** The release may come while calls are pending, and cancels them: all, or those of these operations. */
  readonly cancels?: boolean | readonly string[];
  /** The release may come while calls are pending, and is answered after them. */
  readonly drains?: boolean | readonly string[];
  /** What this call rejects with if it is cancelled and the side cannot say. Default: an `AbortError`. */
  cancelled?(...args: Args): unknown;
  /** Releasing a released handle again is legal, and is forwarded. */
  readonly idempotent?: boolean;
  /** Ledger findings that the real library survives: they are recorded, and the call goes on. */
  readonly forwards?: readonly FailureKind[];
  /** Recognises a result that means failure, for bindings that use status codes. */
  failed?(result: Result): boolean;
  /** What a release that fails by itself does to its handle. Default: `live`. */
  readonly failureLeaves?: Leaves;
  /** Judges misuse that the ledger cannot see. It runs on both sides, after the handle checks. */
  guard?(call: CallContext<Args, Controls, State, Internals>): Objection | undefined;
  /** Runs when the side has answered, so that `state` can follow what the guards need. */
  observe?(
    call: CallContext<Args, Controls, State, Internals>,
    outcome: PromiseSettledResult<Result>,
  ): Objection | undefined | void;
  /** Calls on one handle take effect in the order made, so a search does not reorder them. */
  readonly inOrder?: boolean;
  /** The call changes nothing, so the explorer can tell a polling loop from progress. */
  readonly readOnly?: boolean | ((call: CallContext<Args, Controls, State, Internals>) => boolean);
  /** For a `readOnly` call that takes away what it finds, so that the order of two matters. */
  readonly consumes?: boolean;
  /** What `strict` adds to this call, in a few words each, for the summary of a pass without it. */
  readonly strictAdds?: readonly string[];
  /** With `false`, a plain test does not note the caller's line, unless asked for `evidence` as the call is made. */
  readonly site?: boolean;
  /** The word of its handle's mailbox that the call loads or stores, which the trace viewer marks. */
  readonly word?: string;
  /** The parts of the backend that the call touches, for `dpor`. Default: all of it. */
  touches?(
    call: CallContext<Args, Controls, State, Internals>,
  ): string | readonly string[] | undefined;
  /** The call waits for something else to happen, so `rig.idle()` does not wait for it. */
  readonly waits?: boolean;
  /** The stub's behaviour, when the backend has no `fake`. */
  fake?(...args: Args): Result | Promise<Result>;
  /** Left out, the operation has the opt-in fault `failed`. With `{}`, `faultSet` passes it over. */
  readonly faults?: {
    readonly [Name in keyof Faults]: FaultDeclaration<Args, Result, Controls, State, Internals>;
  };
}

/** One operation's faults, in a backend's `Faults` type. */
export type FaultNames<Names extends string> = Record<Names, unknown>;

/** An operation that declares no fault has only `failed`, which a search injects only if named. */
export type DefaultFault = Partial<FaultNames<'failed'>>;

type SideFactory<Api, Controls, Internals> = (
  context: SideContext,
) => Side<Api, Controls, Internals> | Api | Promise<Side<Api, Controls, Internals> | Api>;

export interface BackendDeclaration<Api, Faults, Controls, State, Internals = unknown> {
  readonly name: string;
  readonly handles?: Readonly<Record<string, HandleDeclaration<NoInfer<Api>>>>;
  /** Members of the binding that are not listed here are passed through unchecked. */
  readonly ops: {
    readonly [Op in keyof Faults]: OpDeclaration<
      OpArgs<NoInfer<Api>, Op>,
      ResultOf<FunctionOf<NoInfer<Api>, Op>>,
      Faults[Op],
      NoInfer<Controls>,
      NoInfer<State>,
      NoInfer<Internals>
    > &
      SyncRule<FunctionOf<NoInfer<Api>, Op>>;
  };
  /** Functions of the library that the backend does not serve. A call is refused with this advice. */
  readonly leftOut?: Readonly<Record<string, string>>;
  /** Makes what `guard` and `observe` remember, once per stand-in. It must not retain handles. */
  readonly state?: (context: { readonly mode: Mode; readonly strict: boolean }) => State;
  /** Judges what no single call shows, such as something that was left behind. */
  review?(
    context: Pick<
      CallContext<[], NoInfer<Controls>, NoInfer<State>, NoInfer<Internals>>,
      'state' | 'controls' | 'internals'
    >,
    moment: ReviewMoment,
  ): readonly Objection[] | undefined;
  /** The sides pass each call to `context.call` themselves, so the kit wraps nothing of theirs. */
  readonly routed?: boolean;
  /** Makes the side for fake mode, once per rig. Without it, each operation is a stub. */
  readonly fake?: SideFactory<Api, Controls, Internals>;
  /** Loads the real binding, once. The fake gets its constants, and does nothing for its other functions. */
  readonly shape?: () => unknown;
  /** Makes the side for hardware mode, once per rig. */
  readonly real?: SideFactory<Api, Controls, Internals>;
}
