/** What the session fake adds to a rig, beside the smallest stand-in. */
import { createRig, type Rig, sessionBackend } from '../../harness/index.ts';
import { compare, printRow } from './rounds.ts';

const RIGS = 1000;

async function openRigs(use: (rig: Rig) => unknown): Promise<number> {
  for (let made = 0; made < RIGS; made++) {
    const rig = createRig({ mode: 'fake' });
    await use(rig);
    await rig.close();
  }
  return RIGS;
}

export async function run(): Promise<void> {
  const { subjectUs, baselineUs, costRatio } = await compare(
    () => openRigs((rig) => rig.use(sessionBackend)),
    () => openRigs((rig) => rig.resource('conn')),
  );
  printRow(
    'Cost of a rig with the session fake, against one with a resource',
    costRatio,
    'the fake adds well under 200 µs',
    `${subjectUs.toFixed(0)} µs against ${baselineUs.toFixed(0)} µs`,
  );
}
