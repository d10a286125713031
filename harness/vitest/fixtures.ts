import { test as base, type TestAPI } from 'vitest';
import BUILT_IN from '../backends/index.ts';
import type { Backend } from '../core/declare/backend.ts';
import type { StandIn } from '../core/declare/stand-in.ts';
import type { Rig } from '../core/rig/rig.ts';
import { type Clock, useClock } from '../explore/shims/use-clock.ts';
import { type Explore, exploreIn, failUnawaited } from './explore.ts';
import { TestRig } from './test-rig.ts';
import { traceFailures } from './traces.ts';

type StandInOf<Entry> = Entry extends { backend: Backend<infer Api, infer Faults, infer Controls> }
  ? StandIn<Api, Faults, Controls>
  : never;

/** Each built-in backend's stand-in, by the backend's name. */
type BackendFixtures = { [Name in keyof typeof BUILT_IN]: StandInOf<(typeof BUILT_IN)[Name]> };

export interface Fixtures extends BackendFixtures {
  /** This test's rig. It closes after the test, and a failed check then fails the test. */
  rig: Rig;
  /** Searches a scenario's schedules and faults. Each run has a rig of its own. */
  explore: Explore;
  /** Puts this test on virtual time. */
  clock: Clock;
  /** The devices that this test has to itself: one, or as many as its `marks` say. */
  devices: readonly number[];
}

type BackendSetups = {
  [Name in keyof BackendFixtures]: (
    context: { rig: Rig },
    use: (standIn: BackendFixtures[Name]) => Promise<void>,
  ) => Promise<void>;
};

const backendSetups = Object.fromEntries(
  Object.entries(BUILT_IN).map(([name, { backend }]) => [
    name,
    async ({ rig }: { rig: Rig }, use: (standIn: unknown) => Promise<void>) =>
      use(await rig.use<unknown, unknown, unknown>(backend)),
  ]),
) as unknown as BackendSetups;

/** Vitest's `test` with the kit's fixtures. Extend it further with `test.extend`. */
export const test: TestAPI<Fixtures> = base.extend<Fixtures & { stuntrigTest: TestRig }>({
  stuntrigTest: [
    async ({ task, skip, signal, onTestFinished, onTestFailed }, use) => {
      traceFailures({ task, onTestFinished, onTestFailed });
      failUnawaited({ task, signal, onTestFinished });
      const testRig = new TestRig({ task, skip, onTestFinished });
      testRig.enter();
      await testRig.start();
      await use(testRig);
    },
    { auto: true },
  ],
  rig: ({ stuntrigTest }, use) => {
    stuntrigTest.enter();
    return use(stuntrigTest.rig);
  },
  devices: async ({ rig }, use) => use(await rig.devices()),
  explore: ({ task, skip, signal, onTestFinished, stuntrigTest }, use) => {
    const explore = exploreIn(
      { task, skip, signal, onTestFinished },
      () => stuntrigTest.rig.machine,
    );
    return use((scenario, options) => explore(scenario, stuntrigTest.withRules(options)));
  },
  clock: ({ rig }, use) => use(useClock(rig)),
  ...backendSetups,
});
