/** Puts the seam in front of a binding's functions and classes, keeping their shape. */
import { UsageError } from '../../support/errors.ts';
import { type AnyFunction, isObject } from '../../support/values.ts';
import type { BackendPlan, Op } from '../declare/backend.ts';
import { adopting, isNamespace } from './adopting.ts';
import type { CallTarget } from './call.ts';
import { isClass } from './members.ts';
import type { Stubs } from './stubs.ts';
import { targetOfNew } from './subclasses.ts';

export interface Interceptor {
  /** Whether the caller is the binding itself, one of whose methods is calling another. */
  readonly isInside: boolean;
  call(op: Op, receiver: unknown, args: unknown[], target: CallTarget): unknown;
  /** The user gets this object, which lies `depth` members along the paths of the operations. */
  handOut(value: object, ops: readonly Op[], depth: number): void;
  /** Code that no operation describes has made this value, which one of its methods may open. */
  adopt(value: unknown): unknown;
}

/**
 * The `api` of a stand-in. Its functions work without a `this`, so they can be spread or passed.
 * `stubs` stand for those that the binding lacks.
 */
export function wrapBinding(
  plan: BackendPlan,
  binding: object | undefined,
  seam: Interceptor,
  stubs: Stubs | undefined,
): object {
  const api = { ...plan.blankApi };
  let deeper: Op[] | undefined;
  const wrap = (op: Op, owner: unknown): AnyFunction => {
    const run: unknown = isObject(owner) ? Reflect.get(owner, op.member) : undefined;
    if (typeof run === 'function') {
      return wrapFunction(op, { run: run as AnyFunction, self: owner, newTarget: undefined }, seam);
    }
    if (stubs) return wrapStub(op, stubs, seam);
    throw new UsageError(`${plan.name} declares ${op.name}, but its binding has no such function.`);
  };
  for (const op of plan.functions) {
    if (op.path.length === 0) api[op.member] = wrap(op, binding);
    else (deeper ??= []).push(op);
  }
  if (deeper) overlayPaths(api, binding, deeper, 0, wrap);
  if (binding === undefined) return api;
  const isBare =
    stubs === undefined &&
    deeper === undefined &&
    Object.getPrototypeOf(binding) === Object.prototype &&
    // Together these two are several times as quick as `Reflect.ownKeys`.
    Object.getOwnPropertyNames(binding).length === plan.functions.length &&
    Object.getOwnPropertySymbols(binding).length === 0;
  if (!isBare) passThrough(binding, api, plan.selfOpeners.length > 0 ? seam : undefined);
  return api;
}

/** Puts views of the binding's members into `facade`. The binding itself serves other rigs too. */
function overlayPaths(
  facade: Record<string, unknown>,
  source: unknown,
  ops: readonly Op[],
  depth: number,
  wrap: (op: Op, owner: unknown) => AnyFunction,
): void {
  for (const key of new Set(ops.flatMap((op) => op.path[depth] ?? []))) {
    const part: unknown = isObject(source) ? Reflect.get(source, key) : undefined;
    const below = ops.filter((op) => op.path[depth] === key);
    const own: Record<string, unknown> = {};
    for (const op of below) if (op.path.length === depth + 1) own[op.member] = wrap(op, part);
    overlayPaths(own, part, below, depth + 1, wrap);
    const base = facade[key] ?? part;
    if (typeof base === 'function') {
      const get = (target: object, name: string): unknown =>
        Reflect.get(Object.hasOwn(own, name) ? own : target, name);
      facade[key] = new Proxy(base, { get });
    } else {
      if (isObject(base)) passThrough(base, own);
      facade[key] = own;
    }
  }
}

function wrapStub(op: Op, stubs: Stubs, seam: Interceptor): AnyFunction {
  const target = { run: stubs.functionFor(op), self: undefined, newTarget: undefined };
  return stubs.isClass(op) ? wrapFunction(op, target, seam) : throughSeam(op, target, seam, true);
}

/**
 * V8 allocates a function that is written straight into a property in its old generation. There it
 * would keep a whole explored run alive until a full collection, and slow a search fourfold.
 */
function throughSeam(op: Op, target: CallTarget, seam: Interceptor, isStub = false): AnyFunction {
  // No arrow, since a stub may stand for a constructor.
  return function (...args: unknown[]): unknown {
    const isNew = isStub && new.target !== undefined;
    return seam.call(op, undefined, args, isNew ? { ...target, newTarget: new.target } : target);
  };
}

function wrapFunction(op: Op, target: CallTarget, seam: Interceptor): AnyFunction {
  if (!isClass(target.run)) return throughSeam(op, target, seam);
  // A proxy keeps the statics, `instanceof` and subclassing.
  const wrapped: AnyFunction = new Proxy(target.run, {
    apply: (_run, _self, args: unknown[]) => seam.call(op, undefined, args, target),
    construct: (run, args: unknown[], newTarget) =>
      seam.call(op, undefined, args, {
        ...target,
        newTarget: targetOfNew(run, wrapped, newTarget),
      }) as object,
  });
  return wrapped;
}

/**
 * Gives `facade` every member of `source` that it lacks, bound to `source`. What those make goes by
 * the `adopter`.
 */
export function passThrough(source: object, facade: object, adopter?: Interceptor): void {
  let owner: object | null = source;
  for (; owner !== null && owner !== Object.prototype; owner = Reflect.getPrototypeOf(owner)) {
    for (const key of Reflect.ownKeys(owner)) {
      if (key === 'constructor' || Object.hasOwn(facade, key)) continue;
      const { value } = Object.getOwnPropertyDescriptor(owner, key) as { value: unknown };
      let member: PropertyDescriptor = {
        get: () => Reflect.get(source, key) as unknown,
        set: (next: unknown) => Reflect.set(source, key, next),
      };
      if (typeof value === 'function' && (adopter || !isClass(value as AnyFunction))) {
        const run = (isClass(value as AnyFunction) ? value : value.bind(source)) as AnyFunction;
        member = { value: adopter ? adopting(run, adopter) : run, writable: true };
      } else if (adopter && isNamespace(value)) {
        member = { value: adopting(value, adopter), writable: true };
      }
      Object.defineProperty(facade, key, { ...member, enumerable: true, configurable: true });
    }
  }
}
