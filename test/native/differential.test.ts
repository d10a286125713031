/** A quick round of each built-in model. `stuntrig differential` makes the long ones. */
import { expect, test } from 'vitest';
import { compareSides } from 'stuntrig';
import { openDeviceDriver } from '../../harness/backends/chip/driver.ts';
import { readSettings } from '../../harness/core/settings.ts';
import { BUILT_IN_MODELS } from '../../harness/onboard/differential/models/index.ts';
import { realProcesses } from '../backends/processes/support.ts';
import { needs, type Prerequisite } from '../support/prerequisites.ts';

test.for<[string, number, Prerequisite[]]>([
  ['transfer', 40, ['addon', 'nixl']],
  ['chips', 20, ['addon', () => openDeviceDriver(readSettings())]],
  ['processes', 60, ['addon', realProcesses]],
  ['sessions', 8, []],
])(
  'the sides of %s agree on %i sequences',
  { timeout: 300_000 },
  async ([name, sequences, prerequisites], { skip, signal }) => {
    needs(skip, ...prerequisites);
    const { calls } = await compareSides(BUILT_IN_MODELS[name]!, { sequences, signal });
    expect(calls).toBeGreaterThan(5 * sequences);
  },
);
