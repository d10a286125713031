/** What each backend's sides need. A check says what it found, or throws the cause and the remedy. */
import { openDeviceDriver } from '../../backends/chip/driver.ts';
import { chipBackend } from '../../backends/chip/index.ts';
import { loadAddon, locateAddon } from '../../backends/common/addon.ts';
import { describeHost } from '../../backends/session/host-command.ts';
import { processesBackend } from '../../backends/processes/index.ts';
import { sessionBackend } from '../../backends/session/index.ts';
import { transferBackend } from '../../backends/transfer/index.ts';
import { locateNixl } from '../../backends/transfer/library.ts';
import { openRealDriver } from '../../backends/transfer/real.ts';
import type { Backend } from '../../core/backend.ts';
import { UsageError } from '../../core/errors.ts';
import type { Mode, Settings } from '../../core/settings.ts';
import { createRig } from '../../create-rig.ts';
import { checkLocking } from '../locks.ts';
import { checkKnown } from '../pool/tenancy.ts';

export interface Check {
  readonly part: string;
  readonly side: Mode;
  /** The parts without which it cannot even be tried. */
  readonly after?: readonly string[];
  run(settings: Settings): string | Promise<string>;
}

async function open(backend: Backend<unknown, unknown, unknown>, mode: Mode): Promise<void> {
  const rig = createRig({ mode });
  try {
    await rig.use(backend);
  } finally {
    await rig.close();
  }
}

function fake(backend: Backend<unknown, unknown, unknown>): Check {
  return { part: 'fake', side: 'fake', run: () => open(backend, 'fake').then(() => 'loads') };
}

const ADDON: Check = {
  part: 'addon',
  side: 'hardware',
  run: () => {
    loadAddon();
    return locateAddon();
  },
};

/** Opening the library does not yet load UCX. A backend does. */
function startUcx({ nixl }: Settings): string {
  const { driver } = openRealDriver(nixl);
  try {
    const agent = driver.createAgent('doctor');
    const status = agent < 0 ? agent : driver.createBackend(agent, 'UCX');
    if (status >= 0) return 'starts';
    throw new UsageError(
      `NIXL gives status ${status} for it, and says why under NIXL_LOG_LEVEL=DEBUG. ` +
        'To install NIXL afresh, run `npx stuntrig setup --force`.',
    );
  } finally {
    driver.close();
  }
}

function openDriver(settings: Settings): string {
  const driver = openDeviceDriver(settings);
  checkKnown(settings.devices ?? [], driver);
  return driver.describe(settings.devices ?? driver.devices);
}

export const CHECKS: Readonly<Record<string, readonly Check[]>> = {
  transfer: [
    fake(transferBackend),
    ADDON,
    { part: 'NIXL', side: 'hardware', run: ({ nixl }) => locateNixl(nixl) },
    { part: 'UCX', side: 'hardware', after: ['addon', 'NIXL'], run: startUcx },
  ],
  chips: [
    fake(chipBackend),
    ADDON,
    { part: 'driver', side: 'hardware', after: ['addon'], run: openDriver },
    { part: 'locks', side: 'hardware', run: checkLocking },
  ],
  processes: [
    fake(processesBackend),
    ADDON,
    {
      part: 'sandbox',
      side: 'hardware',
      after: ['addon'],
      run: () => open(processesBackend, 'hardware').then(() => 'a private PID namespace'),
    },
  ],
  sessions: [
    fake(sessionBackend),
    { part: 'host', side: 'hardware', run: ({ sessionHost }) => describeHost(sessionHost) },
  ],
};
