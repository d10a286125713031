import { check, type ExploreOptions, type Rig, type Scenario } from 'stuntrig';
import { expect } from 'vitest';

/** A budget in runs, since the default one also depends on the machine's speed. */
const RUNS = 2000;

export async function failureOf(scenario: Scenario, options: ExploreOptions = {}) {
  const { failure, summary } = await check(scenario, { runs: RUNS, ...options });
  if (failure === undefined) throw new Error(`The search found nothing.\n${summary}`);
  return failure;
}

export async function passes(scenario: Scenario, options: ExploreOptions = {}) {
  const result = await check(scenario, { runs: RUNS, ...options });
  expect(result.failure?.report).toBeUndefined();
  return result;
}

/** Runs `body` beside an actor that does nothing, so that the search has a choice to make. */
export const withRival = (rig: Rig, body: () => unknown) => rig.concurrently({ body, rival() {} });

export const never = () => new Promise<never>(() => {});
