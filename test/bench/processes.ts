/** What a process table adds to one run of a search. */
import { check, processesBackend, type Rig } from 'stuntrig';
import { compare, printRow } from './rounds.ts';

const RUNS = 1000;

function searching(prepare: (rig: Rig) => unknown): () => Promise<number> {
  const scenario = async (rig: Rig): Promise<void> => {
    await prepare(rig);
    rig.choose('coin', [0, 1]);
  };
  return async () => (await check(scenario, { strategy: 'random', runs: RUNS })).runs;
}

export async function run(): Promise<void> {
  const subjects = {
    'A run that opens a process table': (rig: Rig) => rig.use(processesBackend),
    'A run that also intercepts': async (rig: Rig) => (await rig.use(processesBackend)).intercept(),
  };
  for (const [name, prepare] of Object.entries(subjects)) {
    const { costRatio, subjectUs, baselineUs } = await compare(
      searching(prepare),
      searching(() => {}),
    );
    const detail = `${subjectUs.toFixed(0)} µs against ${baselineUs.toFixed(0)} µs`;
    printRow(`${name}, against an empty run`, costRatio, 'none set', detail);
  }
}
