/** What the chip fake adds to a rig, and what a real worker costs beside it. */
import { openDeviceDriver } from '../../harness/hardware/devices/driver.ts';
import { messageOf } from '../../harness/support/errors.ts';
import { readSettings } from '../../harness/core/settings.ts';
import { chipBackend, createRig, type Rig, vectorAdd } from '../../harness/index.ts';
import { compare, printRow } from './rounds.ts';

async function inRigs(
  count: number,
  mode: Rig['mode'],
  use: (rig: Rig) => unknown,
): Promise<number> {
  for (let made = 0; made < count; made++) {
    const rig = createRig({ mode });
    await use(rig);
    await rig.close();
  }
  return count;
}

async function addVectors(rig: Rig): Promise<void> {
  const { api, devices } = await rig.use(chipBackend);
  const chip = api.createChip();
  await api.init(chip, devices[0]!);
  await api.register(chip, 0, vectorAdd);
  const buffer = await api.malloc(chip, 1024);
  await api.copyTo(chip, buffer, new Float32Array(256).fill(1));
  await api.run(chip, 0, { buffers: [buffer, buffer, buffer], items: 256 });
  await api.copyFrom(chip, buffer);
  await api.finalize(chip);
}

export async function run(): Promise<void> {
  const opening = await compare(
    () => inRigs(1000, 'fake', (rig) => rig.use(chipBackend)),
    () => inRigs(1000, 'fake', (rig) => rig.resource('conn')),
  );
  printRow(
    'Cost of a rig with the chip fake, against one with a resource',
    opening.costRatio,
    'the fake adds well under 200 µs',
    `${opening.subjectUs.toFixed(0)} µs against ${opening.baselineUs.toFixed(0)} µs`,
  );

  let name: string;
  try {
    ({ name } = openDeviceDriver(readSettings()));
  } catch (error) {
    console.log(`No real chip was measured. ${messageOf(error)}`);
    return;
  }
  const { costRatio, subjectUs, baselineUs } = await compare(
    () => inRigs(10, 'hardware', addVectors),
    () => inRigs(100, 'fake', addVectors),
  );
  printRow(
    `Cost of a vector add in a rig of its own on the ${name} driver, against the fake`,
    costRatio,
    'none',
    `${subjectUs.toFixed(0)} µs against ${baselineUs.toFixed(0)} µs`,
  );
}
