/**
 * What the seam itself keeps about an operation, as `dpor` sees it: its records, and the faults and
 * holds that the test has set for it. Each stage of a call reads that state, so calls stay
 * independent of each other. The test's `fail`, `mayFail`, `hold` and `calls` write it.
 */
import type { BackendPlan, Op } from '../declare/backend.ts';
import type { RigState } from './rig-state.ts';

export function touchStage({ pacer }: RigState, plan: BackendPlan, op: Op): void {
  pacer.accesses?.touch({ scope: `${plan.name} calls`, part: op.name, write: false });
}

/** Without `op` it is all of them. */
export function touchLever({ pacer }: RigState, plan: BackendPlan, op?: Op): void {
  pacer.accesses?.touch({ scope: `${plan.name} calls`, part: op?.name, write: true });
}

/** The name of the list that `calls(op)` gives. */
export const listOfCalls = (plan: BackendPlan, op?: Op): string =>
  op ? `${plan.name} calls of ${op.name}` : `${plan.name} calls`;
