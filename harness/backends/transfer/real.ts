/** The real side: NVIDIA's NIXL, through the adapter in native/transfer. */
import { messageOf, UsageError } from '../../core/errors.ts';
import type { SideContext } from '../../core/side.ts';
import { openDeviceDriver } from '../chip/driver.ts';
import { loadAddon } from '../common/addon.ts';
import type { Driver } from './driver.ts';
import { locateNixl } from './library.ts';
import { sideOver, type TransferSide } from './side.ts';

/** `setting` is `STUNTRIG_NIXL`. Throws, with the remedy, if the library or the addon is missing. */
export function openRealDriver(setting: string | undefined): { driver: Driver; library: string } {
  const library = locateNixl(setting);
  const NativeDriver = loadAddon()['TransferDriver'] as new (library: string) => Driver;
  try {
    return { driver: new NativeDriver(library), library };
  } catch (cause) {
    throw new UsageError(
      `NIXL does not load: ${messageOf(cause)}\nSet STUNTRIG_NIXL to a working ` +
        'libnixl_capi.so, or unset it and run `npx stuntrig setup --force`.',
      { cause },
    );
  }
}

async function claimDevice(context: SideContext, wanted: number | undefined): Promise<number> {
  if (context.settings.driver !== 'cuda') {
    context.fakeOnly('real VRAM needs an NVIDIA GPU, and STUNTRIG_DRIVER=cuda');
  }
  const devices = await context.devices(openDeviceDriver(context.settings));
  if (wanted === undefined || devices.includes(wanted)) return wanted ?? devices[0]!;
  throw new UsageError(`allocVram: this test has device ${devices.join(', ')}, not ${wanted}.`);
}

export function openReal(context: SideContext): TransferSide {
  const { driver, library } = openRealDriver(context.settings.nixl);
  return sideOver(driver, context, {
    description: `transfer: NIXL over UCX and loopback TCP, from ${library}`,
    claimDevice: (wanted) => claimDevice(context, wanted),
  });
}
