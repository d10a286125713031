/** A quick round of each built-in model. `stuntrig differential` makes the long ones. */
import { expect, test } from 'vitest';
import { compareSides } from 'stuntrig';
import { openDeviceDriver } from '../../harness/hardware/devices/driver.ts';
import { readSettings } from '../../harness/core/settings.ts';
import BUILT_IN from '../../harness/backends/index.ts';
import { locateDawn } from '../../harness/backends/webgpu/real/library.ts';
import { realProcesses } from '../backends/processes/support.ts';
import { needs, type Prerequisite } from '../support/prerequisites.ts';
import { repeats } from '../support/tiers.ts';

test.for<[string, number, Prerequisite[]]>([
  ['transfer', repeats(10, 40), ['addon', 'nixl']],
  ['chips', repeats(5, 20), ['addon', () => openDeviceDriver(readSettings())]],
  ['processes', repeats(15, 60), ['addon', realProcesses]],
  ['sessions', repeats(3, 8), ['posix']],
  ['files', repeats(10, 40), ['posix']],
  ['threads', repeats(3, 12), []],
  ['webgpu', repeats(40, 200), [locateDawn]],
])(
  'the sides of %s agree on %i sequences',
  { timeout: 300_000 },
  async ([name, sequences, prerequisites], { skip, signal }) => {
    needs(skip, ...prerequisites);
    const { calls } = await compareSides(await BUILT_IN[name].loadModel(), { sequences, signal });
    expect(calls).toBeGreaterThan(5 * sequences);
  },
);
