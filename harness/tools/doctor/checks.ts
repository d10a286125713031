/** Turns what a backend lists as its prerequisites into the doctor's checks. */
import BUILT_IN from '../../backends/index.ts';
import type { Backend } from '../../core/declare/backend.ts';
import type { Mode, Settings } from '../../core/settings.ts';
import { createRig } from '../../create-rig.ts';
import { loadAddon, locateAddon } from '../../hardware/addon.ts';
import { openDeviceDriver } from '../../hardware/devices/driver.ts';
import { checkKnown } from '../../hardware/pool/device-lease.ts';
import { checkLocking } from '../../hardware/pool/locks.ts';
import type { Prerequisite, PrerequisiteCheck } from '../../hardware/prerequisite.ts';

export interface DoctorCheck extends PrerequisiteCheck {
  /** The mode that needs it. */
  readonly side: Mode;
  run(settings: Settings): string | Promise<string>;
}

const KIT_CHECKS: Record<Prerequisite & string, PrerequisiteCheck> = {
  addon: {
    part: 'addon',
    run() {
      loadAddon();
      return locateAddon();
    },
  },
  driver: {
    part: 'driver',
    after: ['addon'],
    run(settings) {
      const driver = openDeviceDriver(settings);
      checkKnown(settings.devices ?? [], driver);
      return driver.describe(settings.devices ?? driver.devices);
    },
  },
  locks: { part: 'locks', run: checkLocking },
};

async function trySide(backend: Backend<unknown, unknown, unknown>, mode: Mode): Promise<void> {
  const rig = createRig({ mode });
  try {
    await rig.use(backend);
  } finally {
    await rig.close();
  }
}

/** The fake's check comes first. */
export async function checksOf(name: string): Promise<DoctorCheck[]> {
  const builtIn = BUILT_IN[name as keyof typeof BUILT_IN];
  const { backend } = builtIn;
  const real = (await builtIn.loadPrerequisites()).map((it): DoctorCheck => {
    const check = typeof it === 'string' ? KIT_CHECKS[it] : it;
    const tryRealSide = (): Promise<void> => trySide(backend, 'hardware');
    return { ...check, side: 'hardware', run: (settings) => check.run(settings, tryRealSide) };
  });
  const run = (): Promise<string> => trySide(backend, 'fake').then(() => 'loads');
  return [{ part: 'fake', side: 'fake', run }, ...real];
}
