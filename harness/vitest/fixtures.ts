import { test as base, type TestAPI } from 'vitest';
import { chipBackend, type ChipStandIn } from '../backends/chip/index.ts';
import { processesBackend, type ProcessesStandIn } from '../backends/processes/index.ts';
import { sessionBackend, type SessionStandIn } from '../backends/session/index.ts';
import { transferBackend, type TransferStandIn } from '../backends/transfer/index.ts';
import type { Rig } from '../core/rig.ts';
import { type Clock, useClock } from '../explore/virtual-time.ts';
import { type Explore, exploreIn } from './explore.ts';
import { TestRig } from './test-rig.ts';
import { traceFailures } from './traces.ts';

export interface Fixtures {
  /** This test's rig. It closes after the test, and a failed check then fails the test. */
  rig: Rig;
  /** Searches a scenario's schedules and faults. Each run has a rig of its own. */
  explore: Explore;
  /** Puts this test on virtual time. */
  clock: Clock;
  /** The devices that this test has to itself: one, or as many as its `marks` say. */
  devices: readonly number[];
  /** NIXL's transfer agent, in this test's rig. */
  transfer: TransferStandIn;
  /** Chip workers, in this test's rig. */
  chips: ChipStandIn;
  /** A process table, in this test's rig. */
  processes: ProcessesStandIn;
  /** Session runtimes, in this test's rig. */
  sessions: SessionStandIn;
}

/** Vitest's `test` with the kit's fixtures. Extend it further with `test.extend`. */
export const test: TestAPI<Fixtures> = base.extend<Fixtures & { stuntrigTest: TestRig }>({
  stuntrigTest: [
    async ({ task, skip, onTestFinished, onTestFailed }, use) => {
      traceFailures({ task, onTestFinished, onTestFailed });
      const testRig = new TestRig({ task, skip, onTestFinished });
      await testRig.start();
      await use(testRig);
    },
    { auto: true },
  ],
  rig: ({ stuntrigTest }, use) => use(stuntrigTest.rig),
  devices: async ({ rig }, use) => use(await rig.devices()),
  explore: ({ task, skip, signal, onTestFinished, stuntrigTest }, use) =>
    use(exploreIn({ task, skip, signal, onTestFinished }, () => stuntrigTest.rig.station)),
  clock: ({ rig }, use) => use(useClock(rig)),
  transfer: async ({ rig }, use) => use(await rig.use(transferBackend)),
  chips: async ({ rig }, use) => use(await rig.use(chipBackend)),
  processes: async ({ rig }, use) => use(await rig.use(processesBackend)),
  sessions: async ({ rig }, use) => use(await rig.use(sessionBackend)),
});
