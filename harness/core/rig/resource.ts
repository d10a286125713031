/** The smallest backend: something that is created, used and destroyed. */
import { UsageError } from '../../support/errors.ts';
import { type BackendPlan, defineBackend, planOf } from '../declare/backend.ts';
import type { StandIn } from '../declare/stand-in.ts';

export interface ResourceHandle {
  readonly kind: string;
  /** Counted from 1 in the order created. */
  readonly id: number;
}

export interface ResourceApi {
  readonly create: () => Promise<ResourceHandle>;
  readonly use: (handle: ResourceHandle) => Promise<void>;
  readonly destroy: (handle: ResourceHandle) => Promise<void>;
}

interface ResourceFaults {
  create: { failed: unknown };
  use: { failed: unknown };
  destroy: { failed: unknown; refused: unknown };
}

export type Resource = StandIn<ResourceApi, ResourceFaults>;

/** A search asks for the same few kinds in every run. */
const plans = new Map<string, BackendPlan>();
const PLAN_CACHE_LIMIT = 1000;

export function resourcePlan(kind: string): BackendPlan {
  let plan = plans.get(kind);
  if (plan === undefined) {
    if (typeof kind !== 'string' || kind === '') {
      throw new UsageError("rig.resource needs a name for its handles, such as 'conn'.");
    }
    plan = planOf(
      defineBackend<ResourceApi, ResourceFaults>({
        name: kind,
        handles: { [kind]: {} },
        ops: {
          create: { opens: kind, faults: { failed: {} } },
          use: { uses: 0, faults: { failed: {} } },
          destroy: { closes: 0, faults: { failed: {}, refused: { leaves: 'live' } } },
        },
      }),
    );
    if (plans.size >= PLAN_CACHE_LIMIT) plans.clear();
    plans.set(kind, plan);
  }
  return plan;
}
