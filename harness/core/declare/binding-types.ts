/** Types that read a binding's operations, and their arguments and results, off its own type. */
import type { AnyFunction } from '../../support/values.ts';

type Constructor = abstract new (...args: never[]) => unknown;
export type ResultOf<F> = F extends AnyFunction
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
/** A branded number or string is an `object` to TypeScript. */
type Data = number | string | bigint | boolean | symbol | ArrayBufferView | readonly unknown[];
type Objects<T> = Exclude<Extract<T, object>, Data>;
type ResultsOf<T> = T extends unknown ? Objects<ResultOf<T[CallableKeys<T> & keyof T]>> : never;
/** The objects that the binding hands out, three levels deep: their methods can be declared. */
type HandlesOf<Api> =
  ResultsOf<Api> | ResultsOf<ResultsOf<Api>> | ResultsOf<ResultsOf<ResultsOf<Api>>>;
/** The objects that these hold in their properties, as a device holds its queue. */
type PartsOf<T> = T extends unknown ? Objects<NonNullable<T[keyof T]>> : never;
type MemberOf<T, Name> = T extends unknown ? (Name extends keyof T ? T[Name] : never) : never;

/** A function of the binding, a method of any handle, `kind.method` for one kind's, or a longer path. */
export type OpName<Api> =
  | CallableKeys<Api>
  | CallableKeys<HandlesOf<Api>>
  | `${string}.${CallableKeys<HandlesOf<Api>>}`
  | `${string}.${string}.${string}`
  | `${keyof Api & string}.${CallableKeys<PartsOf<Api>>}`;

type AtPath<T, Path> = Path extends `${infer Head}.${infer Rest}`
  ? AtPath<NonNullable<MemberOf<T, Head>>, Rest>
  : MemberOf<T, Path>;

export type FunctionOf<Api, Op> = Op extends keyof Api
  ? Api[Op]
  : Op extends `${string}.${infer Path}`
    ? [AtPath<Api, Op>] extends [never]
      ? AtPath<HandlesOf<Api>, Path>
      : AtPath<Api, Op> | AtPath<HandlesOf<Api>, Path>
    : MemberOf<HandlesOf<Api>, Op>;

/** A function that always returns a promise cannot be `sync`. Any other may be declared either way. */
export type SyncRule<F> = [F] extends [(...args: never[]) => infer Result]
  ? unknown extends Result
    ? unknown
    : [Result] extends [never]
      ? unknown
      : [Result] extends [Promise<unknown>]
        ? { readonly sync?: false }
        : unknown
  : unknown;

export type OpArgs<Api, Op> = ArgsOf<FunctionOf<Api, Op>>;

/** Fault names by operation, as keys. This loose form stands in when they are not inferred. */
export type AnyFaults<Api> = { [Op in OpName<Api>]?: Record<string, unknown> };
