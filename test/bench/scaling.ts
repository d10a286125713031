/** Whether a step or a call gets dearer as a run, its cast or its ledger grows. */
import { createRig, type Scenario } from 'stuntrig';
import { compare, printRow, type Work } from './rounds.ts';
import { searching } from './schedules.ts';

const STEPS_PER_ROUND = 300_000;
const CALLS_PER_ROUND = 30_000;

function stepping(actors: number, steps: number): Work {
  const scenario: Scenario = (rig) => {
    const actor = async () => {
      for (let done = 1; done < steps / actors; done++) await rig.step('work');
    };
    return rig.concurrently(Object.fromEntries(names.map((name) => [name, actor])));
  };
  const names = Array.from({ length: actors }, (_, index) => `actor${index}`);
  const search = searching(scenario, STEPS_PER_ROUND / steps);
  return async () => steps * (await search());
}

/** The rig is left open, with its handles. */
async function calling(liveHandles: number): Promise<Work> {
  const { api } = createRig().resource('conn');
  for (let made = 0; made < liveHandles; made++) await api.create();
  return async () => {
    for (let calls = 0; calls < CALLS_PER_ROUND; calls += 3) {
      const conn = await api.create();
      await api.use(conn);
      await api.destroy(conn);
    }
    return CALLS_PER_ROUND;
  };
}

async function row(measure: string, reach: string, subject: Work, baseline: Work): Promise<void> {
  const { costRatio, subjectUs, baselineUs } = await compare(subject, baseline);
  const costs = `${subjectUs.toFixed(2)} against ${baselineUs.toFixed(2)} µs`;
  printRow(measure, costRatio, `at most ${reach}`, costs);
}

export async function run(): Promise<void> {
  await row('A step at 1,000 steps a run, beside 100', '1.5×', stepping(4, 1000), stepping(4, 100));
  await row('A step at 100 actors, beside 10', '3×', stepping(100, 1000), stepping(10, 1000));
  const [many, few] = [await calling(100_000), await calling(10_000)];
  await row('A call with 100,000 live handles, beside 10,000', '1.5×', many, few);
}
