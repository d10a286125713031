/** Schedules a second, beside fast-check's scheduler. */
import fc from 'fast-check';
import { check, type Scenario, transferBackend } from 'stuntrig';
import { compare, printRow, type Work } from './rounds.ts';

const STEPS = 5;

export const searching =
  (scenario: Scenario, runs: number): Work =>
  async () => {
    const result = await check(scenario, { runs });
    if (result.failure) throw new Error(result.failure.report);
    return result.runs;
  };

async function task(step: () => unknown): Promise<void> {
  for (let done = 0; done < STEPS; done++) await step();
}

const plainSteps: Scenario = (rig) => {
  const actor = () => task(() => rig.step('work'));
  return rig.concurrently({ a: actor, b: actor, c: actor });
};

/** NIXL's calls are sync, so each is made in a step of its own. */
const transferSteps =
  (op: 'getNotifs' | 'getLocalMD'): Scenario =>
  async (rig) => {
    const { api, mayFail } = await rig.use(transferBackend);
    mayFail();
    const agent = api.createAgent('a');
    api.createBackend(agent, 'UCX');
    const call = api[op];
    const actor = async () => {
      for (let done = 0; done < STEPS; done++) {
        await rig.step('work');
        call(agent);
      }
    };
    await rig.concurrently({ a: actor, b: actor, c: actor });
    api.destroyAgent(agent);
  };

const resourceSteps: Scenario = async (rig) => {
  const { api, mayFail } = rig.resource('conn');
  mayFail();
  const conn = await api.create();
  const actor = () => task(() => api.use(conn));
  await rig.concurrently({ a: actor, b: actor, c: actor });
  await api.destroy(conn);
};

const peer: Work = async () => {
  const numRuns = 2000;
  const property = fc.asyncProperty(fc.scheduler(), async (scheduler) => {
    const actor = () => task(() => scheduler.schedule(Promise.resolve(), 'work'));
    const all = Promise.all([actor(), actor(), actor()]);
    await scheduler.waitIdle();
    await all;
  });
  await fc.assert(property, { numRuns, seed: 1 });
  return numRuns;
};

export async function run(): Promise<void> {
  const rows = [
    ['3 tasks of 5 steps', plainSteps, '7×'],
    ['the same, with getNotifs on the transfer fake in each', transferSteps('getNotifs'), '3×'],
    ['the same, with getLocalMD', transferSteps('getLocalMD'), '2×'],
    ['the same, each step an async call on a rig.resource', resourceSteps, '2×'],
  ] as const;
  for (const [what, scenario, reach] of rows) {
    const { costRatio, subjectUs, baselineUs } = await compare(searching(scenario, 10_000), peer);
    const rates = `${Math.round(1e6 / subjectUs)} against ${Math.round(1e6 / baselineUs)} a second`;
    printRow(`Schedules beside fast-check, ${what}`, 1 / costRatio, `${reach} or more`, rates);
  }
}
