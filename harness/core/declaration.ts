/** The types in which a backend is declared. docs/own-backend.md is their manual. */
import type { FailureKind } from './findings.ts';
import type { Mode } from './settings.ts';
import type { Side, SideContext } from './side.ts';

// oxlint-disable-next-line typescript/no-explicit-any -- only `any` matches every parameter list
export type AnyFunction = (...args: any[]) => any;

/** An argument's position, the receiver, or a function that finds handles in the arguments. */
export type Selector<Args extends unknown[]> = number | 'this' | ((...args: Args) => unknown);

/** Where a call's handles are. Keyed by kind, it also refuses a handle of another kind. */
export type HandleSelectors<Args extends unknown[]> =
  | Selector<Args>
  | readonly Selector<Args>[]
  | Readonly<Record<string, Selector<Args> | readonly Selector<Args>[]>>;

/** Whether a handle survives a failed call, which decides if a retry is right or a double free. */
export type Leaves = 'live' | 'released';

/** What a declaration's hooks know about the call in hand. */
export interface CallContext<Args extends unknown[], Controls, State> {
  readonly args: Args;
  /** The receiver, when the operation is a method. */
  readonly self: unknown;
  /** This stand-in's own copy of the declaration's `state`. */
  readonly state: State;
  /** The controls of the side in use. */
  readonly controls: Controls;
  /** A handle's name in reports, such as `ctx#1`. Integer handles need their kind. */
  nameOf(handle: unknown, kind?: string): string;
  isLive(handle: unknown, kind?: string): boolean;
}

/** A guard's objection to a call. It is recorded whether or not the call goes on. */
export interface Objection {
  readonly kind: FailureKind;
  readonly message: string;
  /** Let the call through, where the real library allows it. By default it is refused. */
  readonly forward?: boolean;
}

export interface HandleDeclaration<Api> {
  /** The kind that must outlive this one. The opening call names the parent among its `uses`. */
  readonly parent?: string;
  /** Releasing the parent releases this handle too, so it is no `parent-before-child`. */
  readonly closesWithParent?: boolean;
  /** What a stub returns for this kind. Default: `object`. */
  readonly stub?: 'object' | 'integer';
  /** Releases a leaked handle when the rig closes, children first. */
  cleanup?(api: Api, handle: never): unknown;
}

export interface FaultDeclaration<Args extends unknown[], Result, Controls, State> {
  /** What the call throws. Default: an `InjectedFault`. */
  error?(...args: Args): unknown;
  /** What the call returns instead of throwing, for bindings that use status codes. */
  returns?(...args: Args): Result;
  /** The call never settles. Async operations only. */
  readonly hangs?: boolean;
  /** The call goes through as usual; only `effect` shows that the fault fired. */
  readonly silent?: boolean;
  /** Changes the backend as the fault fires: before the call, or after it with `when: 'after'`. */
  effect?(call: CallContext<Args, Controls, State>): void;
  /** Whether the fault makes sense for this call. One that does not is passed over. */
  applies?(call: CallContext<Args, Controls, State>): boolean;
  /** Whether the call takes effect first. Default: `after` for a release, otherwise `before`. */
  readonly when?: 'before' | 'after';
  /** For a release, another way to say `when`: `live` is before, `released` is after. */
  readonly leaves?: Leaves;
  /** Explore it without being named. Default: yes, unless it hangs or leaves a handle live. */
  readonly explored?: boolean;
  /** The real side cannot produce it, so a test that arms it is skipped on hardware. */
  readonly fakeOnly?: boolean;
}

export interface OpDeclaration<Args extends unknown[], Result, Faults, Controls, State> {
  /** The call returns its result, not a promise. A constructor is always sync. */
  readonly sync?: boolean;
  /** The kind of handle that the call returns; `from` finds it if it is not the result itself. */
  readonly opens?: string | { readonly kind: string; from(result: Result, ...args: Args): unknown };
  /** Handles that must be live, and are in use until the call settles. */
  readonly uses?: HandleSelectors<Args>;
  /** Handles that the call releases. */
  readonly closes?: HandleSelectors<Args>;
  /** Handles, besides its parent, that must outlive the one opened here. */
  dependsOn?(call: CallContext<Args, Controls, State>): readonly unknown[];
  /** Releasing a released handle again is legal, and is forwarded. */
  readonly idempotent?: boolean;
  /** Ledger findings that the real library survives: they are recorded, and the call goes on. */
  readonly forwards?: readonly FailureKind[];
  /** Recognises a result that means failure, for bindings that use status codes. */
  failed?(result: Result): boolean;
  /** What a release that fails by itself does to its handle. Default: `live`. */
  readonly failureLeaves?: Leaves;
  /** Judges misuse that the ledger cannot see. It runs on both sides, after the handle checks. */
  guard?(call: CallContext<Args, Controls, State>): Objection | undefined;
  /** Runs when the side has answered, so that `state` can follow what the guards need. */
  observe?(
    call: CallContext<Args, Controls, State>,
    outcome: PromiseSettledResult<Result>,
  ): Objection | undefined | void;
  /** Calls on one handle take effect in the order made, so a search does not reorder them. */
  readonly inOrder?: boolean;
  /** The call changes nothing, so the explorer can tell a polling loop from progress. */
  readonly readOnly?: boolean | ((call: CallContext<Args, Controls, State>) => boolean);
  /** The word of its handle's mailbox that the call loads or stores, which the trace viewer marks. */
  readonly word?: string;
  /** The parts of the backend that the call touches, for `dpor`. Default: all of it. */
  touches?(call: CallContext<Args, Controls, State>): string | readonly string[] | undefined;
  /** The call waits for something else to happen, so `rig.idle()` does not wait for it. */
  readonly waits?: boolean;
  /** The stub's behaviour, when the backend has no `fake`. */
  fake?(...args: Args): Result | Promise<Result>;
  readonly faults?: {
    readonly [Name in keyof Faults]: FaultDeclaration<Args, Result, Controls, State>;
  };
}

type Constructor = abstract new (...args: never[]) => unknown;
type ResultOf<F> = F extends AnyFunction
  ? Awaited<ReturnType<F>>
  : F extends abstract new (...args: never[]) => infer Instance
    ? Instance
    : never;
type ArgsOf<F> = F extends (...args: infer Args) => unknown
  ? Args
  : F extends abstract new (...args: infer Args) => unknown
    ? Args
    : unknown[];
type CallableKeys<T> = T extends unknown
  ? { [K in keyof T]-?: T[K] extends AnyFunction | Constructor ? K : never }[keyof T] & string
  : never;
type Objects<T> = Exclude<Extract<T, object>, ArrayBufferView | readonly unknown[]>;
type ResultsOf<T> = T extends unknown ? Objects<ResultOf<T[CallableKeys<T> & keyof T]>> : never;
/** The objects that the binding hands out, three levels deep: their methods can be declared. */
type HandlesOf<Api> =
  ResultsOf<Api> | ResultsOf<ResultsOf<Api>> | ResultsOf<ResultsOf<ResultsOf<Api>>>;
type MemberOf<T, Name> = T extends unknown ? (Name extends keyof T ? T[Name] : never) : never;

/** A function of the binding, a method of any handle, or `kind.method` for one kind's. */
export type OpName<Api> =
  CallableKeys<Api> | CallableKeys<HandlesOf<Api>> | `${string}.${CallableKeys<HandlesOf<Api>>}`;

type FunctionOf<Api, Op> = Op extends keyof Api
  ? Api[Op]
  : MemberOf<HandlesOf<Api>, Op extends `${string}.${infer Method}` ? Method : Op>;

export type OpArgs<Api, Op> = ArgsOf<FunctionOf<Api, Op>>;

/** Fault names by operation, as keys. This loose form stands in when they are not inferred. */
export type AnyFaults<Api> = { [Op in OpName<Api>]?: Record<string, unknown> };

type SideFactory<Api, Controls> = (
  context: SideContext,
) => Side<Api, Controls> | Api | Promise<Side<Api, Controls> | Api>;

export interface BackendDeclaration<Api, Faults, Controls, State> {
  readonly name: string;
  readonly handles?: Readonly<Record<string, HandleDeclaration<NoInfer<Api>>>>;
  /** Members of the binding that are not listed here are passed through unchecked. */
  readonly ops: {
    readonly [Op in keyof Faults]: OpDeclaration<
      OpArgs<NoInfer<Api>, Op>,
      ResultOf<FunctionOf<NoInfer<Api>, Op>>,
      Faults[Op],
      NoInfer<Controls>,
      NoInfer<State>
    >;
  };
  /** Makes what `guard` and `observe` remember, once per stand-in. It must not retain handles. */
  readonly state?: (context: { readonly mode: Mode }) => State;
  /** Makes the side for fake mode, once per rig. Without it, each operation is a stub. */
  readonly fake?: SideFactory<Api, Controls>;
  /** Makes the side for hardware mode, once per rig. */
  readonly real?: SideFactory<Api, Controls>;
}
