/** Refuses an operation whose name is nearly one of the binding's, since nothing would check that one. */
import { UsageError } from '../../support/errors.ts';
import { slipFor } from '../../support/spelling.ts';
import { isObject } from '../../support/values.ts';
import type { BackendPlan, Op } from '../declare/backend.ts';
import { methodNames } from './members.ts';

const checked = new WeakSet<BackendPlan>();

/** A shape would give the slip a stub, and make the function that was meant inert. */
export function refuseSlipsIn(shape: object, plan: BackendPlan): void {
  if (checked.has(plan)) return;
  for (const op of plan.functions) {
    const owner = op.path.reduce(memberOf, shape);
    refuseSlip(plan, op, owner, 'its shape');
    const prototype = memberOf(memberOf(owner, op.member), 'prototype');
    for (const method of op.opens === undefined ? [] : plan.methodsOf(op.opens)) {
      // One that names no kind may be another kind's.
      if (method.methodOf !== undefined || Object.keys(plan.kinds).length === 1)
        refuseSlip(plan, method, prototype, `the ${op.name} of its shape`);
    }
  }
  checked.add(plan);
}

/** For an object that lacks the method that would open it, but has another of that kind's. */
export function refuseSlipOn(object: object, plan: BackendPlan): void {
  for (const op of plan.selfOpeners) {
    if (plan.methodsOf(op.opens!).some((it) => it.member in object))
      refuseSlip(plan, op, object, 'its object');
  }
}

function refuseSlip(plan: BackendPlan, op: Op, owner: unknown, what: string): void {
  const firstName = (it: Op): string => (it.isMethod && it.path[0]) || it.member;
  if (!isObject(owner) || firstName(op) in owner) return;
  const declared = new Set([...plan.ops.values()].map(firstName));
  const near = slipFor(
    firstName(op),
    methodNames(owner).filter((name) => !declared.has(name)),
  );
  if (near === undefined) return;
  throw new UsageError(
    `${plan.name} declares ${op.name}, but ${what} has no such function. Did you mean ${near}?`,
  );
}

function memberOf(owner: unknown, key: string): unknown {
  return isObject(owner) ? Reflect.get(owner, key) : undefined;
}
